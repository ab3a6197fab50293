"""The ways into the theory. Each checks its arguments, solves a `Problem`, and shapes a result."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import (
    Array,
    Frozen,
    finite_array,
    positive_array,
    read_only,
    ridge,
    true_or_false,
    warn_if_scores_are_tiny,
)
from .._model.attention import Model
from .._model.context import Context
from .._model.tokens import Mixture, Tokens
from .._results import Result
from .curves import bracket, interpolated, nodes_for, ridge_for
from .doubt import MEANINGLESS, TYPICAL_FIT, doubts, dropped_terms, judged, pattern_doubts
from .pattern import PatternProblem
from .problem import Problem

_HEIGHT = 1e-9  # the closest approach to the spectrum, relative to |γ|


def predict(
    model: Model,
    tokens: Tokens | Mixture | Context,
    gamma: ArrayLike,
    *,
    test: Any = "queries",
    finite_size: bool = True,
    extrapolate: bool = False,
    intercept: bool = False,
) -> Result:
    """Predict the errors of a ridge probe on `model`'s features, with no simulation.

    Parameters
    ----------
    model : Attention, Pattern, MultiHead or LinearRegression
    tokens : Tokens, Mixture or Context
        A `Context` goes with heads that are each a `Pattern`, and the others with `Attention`.
    gamma : array_like
        The ridge, positive.
    test : {"queries", "context"} or (model, Context)
        Fresh queries see every fitted key and not themselves, whatever the mask. A fresh context
        is a new sequence of n tokens, which attends to itself under the model's mask.
        A `Context` is tested on itself with fresh noise, or on another under its own patterns.
    finite_size : bool
        False drops the terms that vanish as p grows, such as the mean of f that the mask takes
        off the diagonal, and the signal's shift of the scores. That gives the formula of chapters
        6 to 12, and like `limit` it returns the formula's value however far off that is. It needs
        their problem: `Tokens`, fresh queries, and one head with the default mask and no biases
        or values. Every other problem keeps those terms always.
    extrapolate : bool
        Whether to return a number even where its doubt makes it meaningless, in place of NaN.
    intercept : bool
        Whether the probe also fits a constant, which is not penalised, as scikit-learn's `Ridge`
        does. It adds one degree of freedom.

    Returns
    -------
    Result
        Each field shaped like `gamma`, with the estimated miss of each in `doubt`.

    Warns
    -----
    ValidityWarning
        If the prediction may miss `simulate` by 0.03 or more, or by 3% of an error above 1.
    UserWarning
        Before it starts, if it will take far longer than `simulate`.

    Raises
    ------
    ConvergenceError
        If a point far outside the supported domain cannot be solved accurately.
    MemoryError
        At once, if the equation would not fit in memory.

    Notes
    -----
    The equation rests on Gaussian equivalence, and is checked against `simulate`, not proved.
    A long list of ridges is interpolated from a few dozen, to about seven digits. A prediction of
    more than two seconds shows a progress bar in a terminal or notebook, unless the environment
    sets ``TQDM_DISABLE``.

    Examples
    --------
    >>> mu = np.eye(512)[0]
    >>> head = al.Attention("tanh", al.Weights(mu, mu, identity=1))
    >>> al.predict(head, al.Tokens(2048, mu), [0.01, 1.0]).train_error.round(2)
    array([0.38, 0.41])

    Three unequal classes, and two causal heads:

    >>> tokens = al.Mixture(1024, 1.4 * np.eye(3, 256), shares=[5, 3, 2])
    >>> layer = al.MultiHead([al.Attention(f, mask="causal") for f in ("tanh", "relu")])
    >>> print(f"{al.predict(layer, tokens, 1.0).misclassification:.2f}")
    0.33
    """
    gamma, extrapolate = ridge(gamma), true_or_false("extrapolate", extrapolate)
    ridges = gamma.ravel()
    problem: Problem | PatternProblem
    if isinstance(tokens, Context):
        problem, leading = PatternProblem(model, tokens, test, intercept), False
        fields = interpolated(problem.errors, ridges, len(ridges))(ridges)
        causes = pattern_doubts(problem, fields)
    else:
        build = partial(Problem, model, tokens, test=test, intercept=intercept)
        problem = build(ridges[: nodes_for(ridges)], finite_size=finite_size)
        fields = interpolated(problem.errors, ridges, len(ridges))(ridges)
        leading = not problem.types.finite_size and len(ridges) > 0
        rough = partial(build, refined=False)
        causes = dropped_terms(rough, ridges, fields) if leading else doubts(problem, fields)
        if fields.size and fields[0].min() > 0.99:
            warn_if_scores_are_tiny(max(scores.tau for scores in problem.scores))
    asked = np.array([True, True, problem.classes, True])[:, None]
    causes = {cause: np.where(asked, miss, 0) for cause, miss in causes.items()}
    blanked, size = not (leading or extrapolate), np.maximum(fields, 1)
    doubt = judged(causes, fields, ridges, blanked)
    fields = np.where(blanked & (doubt > MEANINGLESS), np.nan, fields)

    def result(rows: Array) -> Result:
        train, test, wrong, dof = rows
        wrong = wrong if problem.classes else None
        return Result._of([problem.unit * train, problem.unit * test, wrong, dof], gamma)

    prediction = result(fields)
    prediction._store(doubt=result(doubt * size))
    return prediction


@dataclass(frozen=True, eq=False, kw_only=True)
class Resolvent(Frozen):
    """The deterministic equivalent of ``Q = (A.T @ A / n + gamma * I)⁻¹``, at each gamma.

    Attributes
    ----------
    trace
        ``tr Q / n``.
    labels
        ``y @ Q @ y / n``, summed over the outputs if there are several.
    G : ndarray
        The solution of the Dyson equation. For the problem of chapters 6 to 12 (see `predict`)
        its last axes are chapter 6's 3×3 matrix, averaged over the tokens. For H heads in any other
        problem they are ``(types, 1 + 2H, 1 + 2H)``. The types run through the components (+mu,
        then -mu, for `Tokens`), within each through its bands of the mean score, and within those
        through the blocks of positions. Heads that differ only in their values count as one.
    """

    trace: Any
    labels: Any
    G: Any

    def __post_init__(self) -> None:
        self._store(**{name: np.array(value)[()] for name, value in vars(self).items()})


def resolvent(
    model: Model, tokens: Tokens | Mixture, gamma: ArrayLike, *, finite_size: bool = True
) -> Resolvent:
    """Return the deterministic equivalent of the resolvent of `model`'s features.

    Parameters
    ----------
    model : Attention, MultiHead or LinearRegression
    tokens : Tokens or Mixture
    gamma : array_like
        Real or complex, and not minus an eigenvalue of ``A.T @ A / n``.
    finite_size : bool
        As for `predict`.

    Returns
    -------
    Resolvent
        Real if `gamma` is.

    Examples
    --------
    For regression at ``c = 1``, the trace g solves ``1 / g = gamma + 1 / (1 + g)``:

    >>> Q = al.resolvent(al.LinearRegression(), al.Tokens(100, np.zeros(100)), 0.5)
    >>> print(f"{Q.trace:.6f}", Q.G.shape)
    1.000000 (3, 3)
    """
    given = finite_array("gamma", gamma, complex)
    if not given.all():
        raise ValueError("gamma must not be 0, where Q may not exist; use gamma=1e-8.")
    ridges, real, imaginary = given.real.ravel(), given.real.ravel(), given.imag.ravel()
    # The solver stays below the axis, since Q(conj γ) = conj Q(γ).
    if (real < 0).any() or imaginary.any():
        ridges = real - 1j * np.maximum(abs(imaginary), _HEIGHT * abs(real))
    trace, labels, G = _judged_problem(model, tokens, ridges, finite_size).resolvent(ridges)
    inside = (imaginary == 0) & (trace.imag > 1e-5 * np.maximum(abs(trace), 1 / abs(ridges)))
    if inside.any():
        raise ValueError(
            f"gamma={real[inside][0]:g} is on the spectrum; give it an imaginary part, or use "
            "spectrum for the density there."
        )

    def shaped(field: Array) -> Array:
        turned = field.real - 1j * np.einsum("r,r...->r...", np.sign(imaginary), field.imag)
        field = turned if np.iscomplexobj(gamma) else field.real
        return field.reshape(given.shape + field.shape[1:])

    return Resolvent(trace=shaped(trace), labels=shaped(labels), G=shaped(G))


def spectrum(
    model: Model, tokens: Tokens | Mixture, x: ArrayLike, *, finite_size: bool = True
) -> Any:
    """Return the density of the eigenvalues of ``A.T @ A / n``, where A holds the features.

    Parameters
    ----------
    model : Attention, MultiHead or LinearRegression
    tokens : Tokens or Mixture
    x : array_like
        Positive points.
    finite_size : bool
        As for `predict`.

    Returns
    -------
    ndarray or float
        The density, shaped like `x`.

    Notes
    -----
    With a covariance of full rank the density integrates to ``min(1, features / n)``. The other
    eigenvalues are zero. It leaves out the few outliers that the signal and the mean of f make.
    It is read at a height of ``1e-9 * x`` above the real axis, so outside the spectrum it is
    tiny but not zero, and at an edge it is a few times 1e-5 of its size inside.

    Examples
    --------
    The Marchenko-Pastur law at ``c = 1`` has density ``1 / (2π)`` at 2:

    >>> density = al.spectrum(al.LinearRegression(), al.Tokens(100, np.zeros(100)), 2.0)
    >>> print(f"{2 * np.pi * density:.6f}")
    1.000000
    """
    x = positive_array("x", x, "the zero eigenvalues are an atom, and have no density")
    ridges = -(1 + 1j * _HEIGHT) * x.ravel()
    trace, _, _ = _judged_problem(model, tokens, ridges, finite_size).resolvent(ridges)
    return read_only((np.maximum(trace.imag, 0) / np.pi).reshape(x.shape))[()]


def gamma_for_dof(
    model: Model,
    tokens: Tokens | Mixture | Context,
    dof: ArrayLike,
    *,
    finite_size: bool = True,
    intercept: bool = False,
) -> Any:
    """Return the ridge at which `predict` gives `dof` degrees of freedom per token.

    Attention rescales its features, and with them the meaning of gamma. Equal `dof` compares
    two models at equal flexibility.

    Parameters
    ----------
    model, tokens
        As for `predict`.
    dof : array_like
        Strictly between 0 and ``min(1, features / n)``; one head without a value has p features.
    finite_size, intercept : bool
        As for `predict`.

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
    dof = positive_array("dof", dof, "it counts degrees of freedom per token")
    problem: Problem | PatternProblem
    if isinstance(tokens, Context):
        problem = PatternProblem(model, tokens, "context", intercept)
    else:
        ridges = np.ones(min(10 * dof.size, 50))
        problem = _judged_problem(model, tokens, ridges, finite_size, intercept)
    spare = dof - intercept / tokens.n
    positive_array("dof - 1 / n", spare, "the intercept alone has 1 / n")
    typical = problem.typical_eigenvalue() * np.ravel(dof / spare)
    low, high = bracket(dof.ravel(), lambda at, _: problem.dof(at), typical)
    curve = interpolated(problem.dof, np.exp(np.r_[low, high]), 8 * dof.size)
    gamma = ridge_for(dof.ravel(), lambda at, _: curve(at), low, high)
    return read_only(gamma.reshape(dof.shape))[()]


def _judged_problem(
    model: Model, tokens: Tokens | Mixture, gamma: Array, finite_size: bool, intercept: bool = False
) -> Problem:
    problem = Problem(model, tokens, gamma, finite_size=finite_size, intercept=intercept)
    judged(doubts(problem, TYPICAL_FIT), TYPICAL_FIT, None, blanked=False)
    return problem
