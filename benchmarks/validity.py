"""Measure how well `predict` knows when it is wrong, on settings that it was not tuned on."""

import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import attnlib as al
from attnlib._theory.doubt import MEANINGLESS, TOLERATED
from tests.problems import frail_slope, varied

GAMMA = (1e-3, 0.1, 1.0, 10.0)
FIELDS = ("train_error", "test_error", "misclassification")
SEEDS = range(50_000, 52_400)  # the doubt's terms and thresholds were chosen on lower seeds


def outcomes(family: Callable[[int], Any], seed: int) -> np.ndarray:
    """Return the gap, its part beyond sampling error, and the doubt, each [field, ridge]."""
    model, tokens, test = family(seed)
    trials = np.clip(20_000 // tokens.n, 24, 300)
    try:
        with warnings.catch_warnings(action="ignore"):
            result = al.predict(model, tokens, GAMMA, test=test, extrapolate=True)
            run = al.simulate(model, tokens, GAMMA, trials=trials, seed=seed, test=test)
    except (al.ConvergenceError, ValueError):
        return np.zeros((3, len(FIELDS), 0))
    predicted, doubt, mean, stderr = (
        np.array([getattr(one, name) for name in FIELDS])
        for one in (result, result.doubt, run, run.stderr)
    )
    gap, size = np.abs(predicted - mean), np.maximum(mean, 1)
    return np.array([gap / size, (gap - 2 * stderr) / size, doubt / np.maximum(predicted, 1)])


def report(label: str, hits: np.ndarray, among: np.ndarray, target: str) -> None:
    """Print the share of `hits` in `among`. A setting, with all its ridges, is one draw."""
    share, count = hits[among].mean(), among.sum()
    by_setting = (among * (hits - share)).reshape(-1, among.shape[-1] // len(GAMMA), len(GAMMA))
    stderr = np.linalg.norm(by_setting.sum(axis=(0, 2))) / count
    print(f"{label}: {share:.1%} ± {stderr:.1%} of {count:,} ({target})")


if __name__ == "__main__":
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        gap, miss, doubt = np.dstack(list(pool.map(partial(outcomes, varied), SEEDS)))
        _, cubic, its_doubt = np.dstack(list(pool.map(partial(outcomes, frail_slope), SEEDS[:80])))
    print(f"{len(SEEDS)} settings at {len(GAMMA)} ridges: {gap.shape[1]} predictions not refused")
    warned, blank = (doubt > TOLERATED).any(axis=0), doubt > MEANINGLESS
    worst_blank = np.take_along_axis(blank, miss.argmax(axis=0)[None], axis=0)[0]
    report("Misses above 0.03 that warn", warned, miss.max(axis=0) > 0.03, "at least 95%")
    report("Agreements within 0.01 that warn", warned, gap.max(axis=0) < 0.01, "at most 10%")
    report("Misses above 0.25 that are NaN", worst_blank, miss.max(axis=0) > 0.25, "at least 90%")
    report("Agreements within 0.02 with a NaN", blank.any(0), gap.max(axis=0) < 0.02, "at most 1%")
    report(
        "Numbers that lie within their doubt",
        miss <= doubt,
        np.ones_like(blank),
        "beyond sampling error",
    )
    warned = (its_doubt > TOLERATED).any(axis=0)
    report("With a large a3, misses above 0.03 that warn", warned, cubic.max(axis=0) > 0.03, "all")
