"""Sweep the solver over its domain against 60-digit arithmetic, and find float32's floor."""

import warnings

import numpy as np

import attnlib as al
from tests.domain import one_point, random_points
from tests.exact import exact_limit


def relative_error(point: dict[str, np.ndarray]) -> float:
    result, exact = al.limit(**point), exact_limit(**point)
    return max(
        abs(getattr(result, name) - value) / (value + 1e-300) for name, value in exact.items()
    )


def inside_the_domain(count: int = 100_000, checked: int = 500) -> None:
    points = random_points(count, seed=0)
    result = al.limit(**points)  # raises if any point fails, or leaves its branch
    finite = all(np.isfinite(field).all() for field in vars(result).values())
    worst = max(relative_error(one_point(points, index)) for index in range(checked))
    print(f"{count} points solved, all finite: {finite}. Worst of {checked} by mpmath: {worst:.0e}")


def outside_the_domain(count: int = 300) -> None:
    points, errors = random_points(count, seed=1, stretch=2), []
    for index in range(count):
        try:
            errors.append(relative_error(one_point(points, index)))
        except al.ConvergenceError:
            continue
    print(
        f"Bounds squared: {count - len(errors)} of {count} refused; worst other: {max(errors):.0e}"
    )


def float32_floor() -> None:
    ratios = 10.0 ** np.arange(-4, -17, -2)
    print("float32's worst relative error in train_error, at gamma / largest eigenvalue =", *ratios)
    for label, n, cov in (
        ("p < n", 512, np.ones(256)),
        ("p > n", 128, np.ones(256)),
        ("p = n", 256, np.ones(256)),
        ("singular cov", 512, np.cov(np.random.default_rng(0).standard_normal((256, 128)))),
    ):
        head, tokens = al.Attention("tanh"), al.Tokens(n, np.zeros(256), cov)
        gamma = ratios * np.linalg.norm(al.features(head, al.sample(tokens, seed=0)[0]), 2) ** 2 / n
        single, double = (
            al.simulate(
                head, tokens, gamma, trials=8, seed=0, n_test=0, dtype=dtype
            ).samples.train_error
            for dtype in (np.float32, np.float64)
        )
        print(
            f"  {label:13}", *(f"{error:.0e}" for error in np.abs(single / double - 1).max(axis=0))
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", al.PrecisionWarning)
    inside_the_domain()
    outside_the_domain()
    float32_floor()
