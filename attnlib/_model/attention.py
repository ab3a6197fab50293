"""The feature maps: attention, its weights, and linear regression."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._checks import Array, finite_array, finite_number, one_of
from .._memory import require_memory
from .nonlinearities import entrywise, is_softmax
from .tokens import Tokens


@dataclass(frozen=True, eq=False)
class Weights:
    """Attention weights ``W = identity * I + key @ query.T``, kept as factors.

    Parameters
    ----------
    key, query : array_like, shape (p,) or (p, k)
        The low-rank part. Both are stored with shape (p, k).
    identity : float
        1 for the paper's model, 0 for a pretrained head.

    Examples
    --------
    >>> al.Weights([1, 0], [0, 2], identity=1).dense()
    array([[1., 2.],
           [0., 1.]])
    """

    key: Any
    query: Any
    _: KW_ONLY
    identity: float

    def __post_init__(self) -> None:
        for name in ("key", "query"):
            factor = finite_array(name, getattr(self, name))
            if factor.ndim not in (1, 2) or len(factor) == 0:
                raise ValueError(f"{name} must have shape (p,) or (p, k), not {factor.shape}.")
            object.__setattr__(self, name, factor[:, None] if factor.ndim == 1 else factor)
        if self.key.shape != self.query.shape:
            raise ValueError(
                f"key and query must have one shape, not {self.key.shape} and {self.query.shape}."
            )
        object.__setattr__(self, "identity", finite_number("identity", self.identity))

    @property
    def p(self) -> int:
        """The dimension of the tokens that these weights act on."""
        return len(self.key)

    def dense(self) -> Array:
        """Return W as a (p, p) array."""
        require_memory(24 * self.p**2, f"A dense W with p={self.p}", "keep it as Weights")
        return self.identity * np.eye(self.p) + self.key @ self.query.T

    def scaled(self, factor: float) -> "Weights":
        """Return the weights ``factor * W``: a softmax at temperature ``1 / factor``."""
        factor = finite_number("factor", factor)
        return Weights(factor * self.key, self.query, identity=factor * self.identity)


@dataclass(frozen=True, eq=False)
class Attention:
    """One head, ``K[i, j] = f(x_i @ W @ x_j / sqrt(p)) / sqrt(p)``, for key i and query j.

    Parameters
    ----------
    f : str, callable or sympy expression
        A name in `NONLINEARITIES`, a function that maps an array entry by entry, or an
        expression in one symbol. It is applied as given, without centring.
        ``"truncated_exp"`` is ``exp(min(t, 2))``. ``"softmax"`` normalises each query's
        weights over its keys and multiplies them by ``n / sqrt(p)``.
    weights : Weights or array_like of shape (p, p), optional
        W. By default the identity.
    skip : float
        A residual connection: ``skip * I`` is added to K.
    mask : {"diagonal", "none", "causal"}
        Query j sees the keys ``i != j``, all keys, or the keys ``i < j``.
        The theory covers only the first.

    Examples
    --------
    >>> mu = np.eye(64)[0]
    >>> head = al.Attention("tanh", al.Weights(mu, mu, identity=1))
    >>> head.weights.p, head.mask
    (64, 'diagonal')
    """

    f: Any
    weights: Any = None
    _: KW_ONLY
    skip: float = 0.0
    mask: str = "diagonal"

    def __post_init__(self) -> None:
        if not is_softmax(self.f):
            entrywise(self.f)
        one_of("mask", self.mask, ("diagonal", "none", "causal"))
        object.__setattr__(self, "skip", finite_number("skip", self.skip))
        if self.weights is not None and not isinstance(self.weights, Weights):
            dense = finite_array("weights", self.weights)
            if dense.ndim != 2 or dense.shape[0] != dense.shape[1]:
                raise ValueError(
                    f"weights must be a (p, p) array, not of shape {dense.shape}; "
                    "for factors pass Weights(key, query, identity=...)."
                )
            object.__setattr__(self, "weights", dense)


@dataclass(frozen=True)
class LinearRegression:
    """Ridge regression on the tokens themselves, with no intercept: ``K = I``.

    Examples
    --------
    >>> tokens = al.Tokens(n=400, mu=np.eye(100)[0])
    >>> print(f"{al.predict(al.LinearRegression(), tokens, 1e-8).train_error:.3f}")
    0.375
    """


Model = Attention | LinearRegression


def as_attention(model: Model, p: int) -> Attention:
    """Return `model` as a head, checked against tokens of dimension `p`."""
    if isinstance(model, LinearRegression):
        return Attention("zero", skip=1.0)
    if not isinstance(model, Attention):
        raise TypeError(f"model must be Attention(...) or LinearRegression(), not {model!r:.60}.")
    if model.weights is not None:
        size = model.weights.p if isinstance(model.weights, Weights) else len(model.weights)
        if size != p:
            raise ValueError(f"The weights have p={size} but the tokens p={p}; make them agree.")
    return model


def head_for(model: Model, tokens: Tokens) -> Attention:
    if not isinstance(tokens, Tokens):
        raise TypeError(
            f"tokens must be Tokens(n, mu), not {type(tokens).__name__}; "
            "for data use measure(model, X, y, gamma) or Tokens.fit(X, y)."
        )
    return as_attention(model, tokens.p)
