"""Find the ridge that gives a probe a chosen number of degrees of freedom."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import elementwise

from .._checks import Array, positive_array, read_only
from .._model.attention import Model
from .._model.tokens import Tokens
from .continuation import solve_in_batches
from .dyson import Equation
from .limit import isotropic_equation
from .predict import equation_for
from .response import degrees_of_freedom

_DEEPEST = 1e-15  # the smallest ridge tried, relative to the large eigenvalues


def gamma_for_dof(model: Model, tokens: Tokens, dof: ArrayLike) -> Any:
    """Return the ridge at which `predict` gives `dof` degrees of freedom per token.

    Attention rescales its features, and with them the meaning of gamma. Equal `dof` compares
    two models at equal flexibility.

    Parameters
    ----------
    model : Attention or LinearRegression
    tokens : Tokens
    dof : array_like
        Strictly between 0 and ``min(1, p / n)``.

    Returns
    -------
    ndarray or float
        Shaped like `dof`.

    Examples
    --------
    >>> head, tokens = al.Attention("tanh"), al.Tokens(400, np.zeros(100))
    >>> gamma = al.gamma_for_dof(head, tokens, 0.1)
    >>> print(f"{al.predict(head, tokens, gamma).dof:.6f}")
    0.100000
    """
    dof = _checked(dof)
    equation = equation_for(model, tokens, dof.size)
    return read_only(_invert(equation, dof.ravel(), one_curve=True).reshape(dof.shape))[()]


def limit_gamma_for_dof(
    *, c: ArrayLike, dof: ArrayLike, a1: ArrayLike, nu: ArrayLike, skip: ArrayLike = 0.0
) -> Any:
    """Return the ridge at which `limit` gives `dof` degrees of freedom per token.

    Parameters
    ----------
    c, a1, nu, skip : array_like
        As for `limit`. The signal and the weights do not change `dof`.
    dof : array_like
        Strictly between 0 and ``min(1, c)``.

    Returns
    -------
    ndarray or float
        Shaped like the broadcast of the arguments.

    Examples
    --------
    >>> print(f"{al.limit_gamma_for_dof(c=1, dof=0.5, a1=0, nu=0, skip=1):.6f}")
    0.500000
    """
    dof = _checked(dof)
    equation, shape = isotropic_equation(c, a1, nu, skip, dof=dof.shape)
    gamma = _invert(equation, np.broadcast_to(dof, shape).ravel(), one_curve=False)
    return read_only(gamma.reshape(shape))[()]


def _checked(dof: ArrayLike) -> Array:
    return positive_array("dof", dof, "it counts degrees of freedom per token")


def _invert(equation: Equation, dof: Array, *, one_curve: bool) -> Array:
    typical = equation.typical_eigenvalue()
    most = np.minimum(1, equation.c * np.mean(equation.geometry.variances > 0)) * (typical > 0)
    _require_reachable(dof < most, dof, most)

    def excess(level: Array, index: Array) -> Array:
        chosen, reached = equation.take(index.ravel().astype(int)), np.empty(level.size)
        for points, G in solve_in_batches(chosen, np.exp(level.ravel()), one_curve=one_curve):
            reached[points] = degrees_of_freedom(chosen.take(points).self_energy(G)[0], G)
        return reached.reshape(level.shape) - dof[index.astype(int)]

    index, start = (np.arange(len(dof)),), np.log(typical)
    floor = start + np.log(_DEEPEST)
    bracket = elementwise.bracket_root(excess, start - 4, start, xmin=floor, args=index, maxiter=12)
    _require_reachable(bracket.success, dof, most)
    root = elementwise.find_root(excess, bracket.bracket, args=index, tolerances={"xatol": 1e-10})
    _require_reachable(root.success, dof, most)
    return np.exp(root.x) * equation.geometry.unit


def _require_reachable(reachable: Array, dof: Array, most: Array) -> None:
    if not reachable.all():
        point = np.argmin(reachable)
        raise ValueError(
            f"No ridge gives dof={dof[point]:.9g}; choose a value clearly below "
            f"{most[point]:.9g}, the rank of the features per token."
        )
