"""Hermite coefficients of a nonlinearity, by a quadrature that finds its kinks and jumps."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import ArrayLike
from scipy import special

from .._checks import Array, finite_array, read_only, whole_number
from .._model.nonlinearities import Function, nonlinearity

_MAX_ORDER = 10_000
_SHARES, _SHARE_WEIGHTS = special.roots_sh_legendre(128)  # a rule for averages over (0, 1)

_REACH = 38.0  # the Gaussian density underflows beyond this
_BULK = 12.0  # beyond this only a fast-growing f counts
_OFFSET = 0.0137  # keeps round numbers off the grid, where sin(t)/t and its like are 0/0
_TOLERANCE = 1e-13
_MAX_HALVINGS = 52
_MAX_PANELS = 200_000

_TEST_POINTS = chebyshev.chebpts2(17)
_LAST_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_TEST_POINTS, 16))[-3:].T
_NODES, _WEIGHTS = legendre.leggauss(16)


@dataclass(frozen=True, eq=False, kw_only=True)
class HermiteExpansion:
    """The expansion of f in the orthonormal Hermite polynomials.

    Attributes
    ----------
    a0, a1, a2 : float
        ``E f(ξ)``, ``E ξ f(ξ)`` and ``E (ξ² - 1) f(ξ) / √2``, for a standard normal ξ.
    nu : float
        The variance of ``f(ξ)``: the sum of all squared coefficients but the first.
    coefficients : ndarray, shape (order + 1,)
        The coefficients from `a0` on.
    """

    a0: float
    a1: float
    a2: float
    nu: float
    coefficients: Array


def hermite(f: Any, *, order: int = 2) -> HermiteExpansion:
    """Expand `f` in the Hermite polynomials that are orthonormal under a standard normal.

    Parameters
    ----------
    f : str, callable or sympy expression
        As for `Attention`, except ``"softmax"``.
    order : int
        The last coefficient to return.

    Returns
    -------
    HermiteExpansion

    Raises
    ------
    ValueError
        If `f` is not finite, or not square-integrable against the Gaussian.

    Notes
    -----
    The quadrature finds kinks and jumps by itself and is accurate to 1e-8 of the size of `f`.
    It can overlook a feature narrower than 0.025, the largest gap between its first samples.

    Examples
    --------
    >>> tanh = al.hermite("tanh")
    >>> print(f"{tanh.a1:.6f} {tanh.nu:.6f}")
    0.605706 0.394294
    """
    order = whole_number("order", order, 0)
    if order > _MAX_ORDER:
        raise ValueError(f"order must be at most {_MAX_ORDER}, not {order}.")
    function, normalised = nonlinearity(f)
    if normalised:
        raise ValueError(
            "f='softmax' is not entry-wise, so it has no Hermite expansion; for scores of "
            "unit variance use its equivalent, lambda t: np.exp(t - 0.5)."
        )
    coefficients, rest = expand(function, max(order, 2))
    (a0, a1, a2), kept = coefficients[:3].tolist(), read_only(coefficients[: order + 1])
    return HermiteExpansion(a0=a0, a1=a1, a2=a2, nu=a1**2 + float(rest), coefficients=kept)


class Expansion(NamedTuple):
    """Hermite coefficients along the last axis of `a`, and the variance beyond the linear term."""

    a: Array
    rest: Array

    @property
    def variance(self) -> Array:
        return self.a[..., 1] ** 2 + self.rest

    def times(self, factor: ArrayLike) -> "Expansion":
        return Expansion(self.a * np.expand_dims(factor, -1), self.rest * np.square(factor))


def expand(
    f: Function, order: int, m: ArrayLike = 0.0, tau: ArrayLike = 1.0, wanted: ArrayLike = True
) -> Expansion:
    """Expand ``ξ -> f(m + τ ξ)`` for each m and τ that is `wanted`, and give zeros for the rest."""
    m, tau, wanted = np.broadcast_arrays(m, tau, wanted)
    a, rest = np.zeros((*m.shape, order + 1)), np.zeros(m.shape)
    if (constant := wanted & (tau == 0)).any():
        a[constant, 0] = finite_array("f of a constant score", f(m[constant]))
    left = wanted & (tau > 0)
    while left.any():  # laws of a like place and width share one quadrature rule
        widest = np.argmax(tau * left)
        center, width = m.flat[widest], tau.flat[widest]
        alike = left & (tau > width / 2) & (np.abs(m - center) < 2 * tau + np.spacing(abs(center)))
        laws, index = np.unique((m[alike] - center + 1j * tau[alike]) / width, return_inverse=True)
        rule = _adapted_rule(lambda t: f(center + width * t), order)  # noqa: B023
        shared = _project(*rule, order, laws.real[:, None], laws.imag[:, None])
        a[alike], rest[alike], left = shared.a[index], shared.rest[index], left & ~alike
    return Expansion(a, rest)


def _project(
    t: Array, weights: Array, values: Array, order: int, m: Array, tau: Array
) -> Expansion:
    xi = (t - m) / tau
    root, weights = _root_density(xi), weights / tau
    damped = values * root
    weighted = weights * damped
    # Polynomial times _root_density stays bounded at every order; the polynomial alone overflows.
    previous, current = np.zeros_like(xi), root
    a = np.empty((len(xi), order + 1))
    for k in range(order + 1):
        a[:, k] = np.vecdot(weighted, current)
        previous, current = current, (xi * current - np.sqrt(k) * previous) / np.sqrt(k + 1)
    # What symmetry makes zero should be zero, and print the same on every machine.
    rounding = 1e-13 * np.sqrt(np.vecdot(weighted, damped))
    a[np.abs(a) <= rounding[:, None]] = 0.0
    rest = np.vecdot(weights, (damped - (a[:, :1] + a[:, 1:2] * xi) * root) ** 2)
    return Expansion(a, np.where(rest > rounding**2, rest, 0.0))


def mehler_sum(f: Expansion, g: Expansion, rho: ArrayLike, *, same: bool = False) -> Array:
    """Return ``Σ f.a[k] g.a[k] ρᵏ`` over k ≥ 2: the covariance of their nonlinear parts.

    That is Mehler's formula (chapter 4), for standard normals of correlation ρ. `same` says that
    f and g expand one function, which matters if it oscillates too fast for any term to show.
    """
    rho, k = np.asarray(rho).round(14), np.arange(2, f.a.shape[-1])
    a, b, half = f.a[..., 2:], g.a[..., 2:], len(k) // 2
    # A jump leaves a few percent of the variance beyond the last term, which counts when |ρ| is
    # near 1. Parseval gives that tail's size, and the series' second half its sign and decay.
    tail = np.sqrt(np.abs((f.rest - np.vecdot(a, a)) * (g.rest - np.vecdot(b, b))))
    late = np.linalg.norm(a[..., half:], axis=-1) * np.linalg.norm(b[..., half:], axis=-1)
    with np.errstate(all="ignore"):
        parity = np.vecdot((a * b)[..., half:], np.sign(rho)[..., None] ** k[half:]) / late
        power = np.log1p(late / tail) / np.log(k[-1] / k[half - 1])
        degrees = k[-1] * _SHARES ** (-1 / power[..., None])  # beyond each lies that share of it
        weight = np.abs(rho)[..., None] ** degrees @ _SHARE_WEIGHTS
        beyond = np.where(tail > 0, tail * weight * np.where(late > 0, parity, same), 0)
    return np.vecdot(a * b, rho[..., None] ** k) + beyond


def _root_density(t: Array) -> Array:
    return np.exp(-(t**2) / 4) / (2 * np.pi) ** 0.25


def _damped(f: Function, t: Array) -> Array:
    with np.errstate(all="ignore"):
        values = f(t.copy()) * _root_density(t)
        finite = np.isfinite(values**2)
    if not finite.all():
        raise ValueError(
            f"f is not finite, or overflows, {np.abs(t[~finite]).min():.3g} standard deviations "
            "from zero. It must be finite and square-integrable; clip it or scale the weights down."
        )
    return values


def _adapted_rule(f: Function, order: int) -> tuple[Array, Array, Array]:
    """Return nodes t, weights, and ``f(t)``, for Hermite orders up to `order`.

    SciPy's adaptive rules never sample the ends of a panel, so they can miss a jump that lies close
    to one. Here a panel is tested at Chebyshev points, which include both ends.
    """
    count = max(300, int(16 * np.sqrt(order)))
    radius = _REACH / count
    centers = _OFFSET - _REACH + radius * (2 * np.arange(count) + 1)
    values = _damped(f, centers[:, None] + radius * _TEST_POINTS)
    size = np.sqrt(2 * radius * np.sum(values**2) / len(_TEST_POINTS))
    if np.abs(values[[0, -1]]).max() > 1e-7 * size:
        raise ValueError(
            "f grows too fast to be square-integrable against a Gaussian; "
            "truncate it, as 'truncated_exp' does."
        )
    nodes, weights = [], []
    for _ in range(_MAX_HALVINGS):
        roughness = np.abs(values @ _LAST_COEFFICIENTS).max(axis=1)
        height = np.abs(values).max(axis=1)
        # The bound covers the integral of f and that of its square.
        smooth = radius * roughness * (size + height) <= _TOLERANCE * size**2
        nodes.append((centers[smooth, None] + radius * _NODES).ravel())
        weights.append(np.tile(radius * _WEIGHTS, smooth.sum()))
        if smooth.all():
            t = np.concatenate(nodes)
            damped = _damped(f, t)
            matters = (np.abs(t) < _BULK) | (np.abs(damped) > 1e-14 * size)
            t, damped = t[matters], damped[matters]
            return t, np.concatenate(weights)[matters], damped / _root_density(t)
        radius /= 2
        centers = np.concatenate([centers[~smooth] - radius, centers[~smooth] + radius])
        if len(centers) > _MAX_PANELS or radius < np.spacing(np.abs(centers).max()):
            break
        values = _damped(f, centers[:, None] + radius * _TEST_POINTS)
    raise ValueError(
        f"f is not square-integrable, or too rough to integrate, near {centers[0]:.3g} standard "
        "deviations from zero; remove the singularity, for instance with np.clip."
    )
