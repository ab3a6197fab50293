"""The feature maps: attention, its weights, and linear regression."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, Frozen, finite_array, finite_number, one_of, shaped
from .context import Context
from .masks import checked_mask
from .nonlinearities import nonlinearity

TESTS = ("queries", "context")


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Frozen):
    """Attention weights ``W = identity * I + key @ query.T``, kept as factors.

    Parameters
    ----------
    key, query : array_like, shape (p,) or (p, k)
        The low-rank part. Both are stored with shape (p, k).
    identity : float
        1 for the paper's model, 0 for a pretrained head.
    key_bias, query_bias : array_like, shape (k,), optional
        With them the score of key x and query x' is ``identity * x @ x'`` plus
        ``(x @ key + key_bias) @ (x' @ query + query_bias)``, all over ``sqrt(p)``.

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
    key_bias: Any = None
    query_bias: Any = None

    def __post_init__(self) -> None:
        key, query = _columns("key", self.key, "k"), _columns("query", self.query, "k")
        if key.shape != query.shape:
            raise ValueError(f"Give key and query one shape, not {key.shape} and {query.shape}.")
        self._store(
            key=key,
            query=query,
            identity=finite_number("identity", self.identity),
            key_bias=_bias("key_bias", self.key_bias, key),
            query_bias=_bias("query_bias", self.query_bias, query),
        )

    @property
    def p(self) -> int:
        """The dimension of the tokens that these weights act on."""
        return len(self.key)

    def dense(self) -> Array:
        """Return W as a (p, p) array, without the biases."""
        return self.identity * np.eye(self.p) + self.key @ self.query.T

    def scaled(self, factor: float) -> "Weights":
        """Multiply every score by `factor`: a softmax at temperature ``1 / factor``."""
        factor = finite_number("factor", factor)
        bias = None if self.key_bias is None else factor * self.key_bias
        return replace(self, key=factor * self.key, identity=factor * self.identity, key_bias=bias)


@dataclass(frozen=True, eq=False, repr=False)
class Attention(Frozen):
    """One head, ``K[i, j] = f(x_i @ W @ x_j / sqrt(p)) / sqrt(p)``, for key i and query j.

    Parameters
    ----------
    f : str, callable or sympy expression
        A name in `NONLINEARITIES`, a function that maps an array entry by entry, or an
        expression in one symbol. It is applied as given, without centring.
        ``"truncated_exp"`` is ``exp(min(t, 2))``. ``"softmax"`` normalises each query's
        weights over its keys and multiplies them by ``n / sqrt(p)``.
    weights : Weights or array_like of shape (p, p), optional
        The matrix W; by default the identity.
    skip : float
        A residual connection: ``skip * I`` is added to K.
    mask : {"diagonal", "none", "causal", "causal_inclusive"}, callable or array_like
        Query j sees the keys ``i != j``, all keys, the keys ``i < j``, or the keys ``i <= j``
        as in a real decoder. Or ``mask(query, key)`` takes arrays of positions from 0, and is true
        where the query sees the key. An (n, n) boolean array has a query in each row.
    value : array_like, shape (p, d), optional
    value_bias : array_like, shape (d,), optional
        The head mixes ``x @ value + value_bias``, in its skip too. By default it mixes x.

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
    mask: Any = "diagonal"
    value: Any = None
    value_bias: Any = None

    def __post_init__(self) -> None:
        nonlinearity(self.f)
        value = None if self.value is None else _columns("value", self.value, "d")
        if value is not None and not value.any():
            raise ValueError("value is zero, so the head reads nothing; give it some entries.")
        self._store(
            skip=finite_number("skip", self.skip),
            mask=checked_mask(self.mask),
            value=value,
            value_bias=_bias("value_bias", self.value_bias, value),
        )
        if self.weights is not None and not isinstance(self.weights, Weights):
            remedy = "for factors pass Weights(key, query, identity=...)"
            self._store(weights=shaped("weights", self.weights, ("p", "p"), remedy=remedy))

    @property
    def _silent(self) -> bool:
        return isinstance(self.f, str) and self.f == "zero"


@dataclass(frozen=True, eq=False, repr=False)
class Pattern(Frozen):
    """A head whose attention is given. Its features are ``shares @ X @ value``.

    Parameters
    ----------
    shares : array_like, shape (n, n)
        A query in each row, as transformers returns it. The rows need not add up to 1.
    value : array_like, shape (p, d), optional
        By default the head mixes the tokens themselves.

    Examples
    --------
    >>> previous_token = al.Pattern(np.eye(3, k=-1))
    >>> al.features(previous_token, [[5.0], [6.0], [7.0]]).ravel()
    array([0., 5., 6.])
    """

    shares: Any
    _: KW_ONLY
    value: Any = None

    def __post_init__(self) -> None:
        remedy = "from a batch pick one, as in attentions[layer][0, head]"
        shares = shaped("shares", self.shares, ("n", "n"), remedy=remedy)
        value = None if self.value is None else _columns("value", self.value, "d")
        self._store(shares=shares, value=value)

    def _require_length(self, n: int) -> None:
        if len(self.shares) != n:
            raise ValueError(f"shares is for {len(self.shares)} tokens, not {n}; make them agree.")


@dataclass(frozen=True)
class LinearRegression:
    """Ridge regression on the tokens themselves: ``K = I``.

    Examples
    --------
    >>> tokens = al.Tokens(n=400, mu=np.eye(100)[0])
    >>> print(f"{al.predict(al.LinearRegression(), tokens, 1e-8).train_error:.3f}")
    0.375
    """


@dataclass(frozen=True, eq=False, repr=False)
class MultiHead:
    """Several heads on the same tokens. The probe sees their outputs side by side.

    Parameters
    ----------
    heads : sequence of Attention, Pattern, LinearRegression or MultiHead
        Stored as one flat tuple. `LinearRegression` passes the tokens through, as a residual
        stream does.

    Examples
    --------
    >>> layer = al.MultiHead([al.Attention("tanh"), al.Attention("relu", value=np.eye(5, 2))])
    >>> al.features(layer, np.eye(3, 5)).shape
    (3, 7)
    """

    heads: Any

    def __post_init__(self) -> None:
        given = list(self.heads) if isinstance(self.heads, Iterable) else []
        if not given or not all(isinstance(head, Model) for head in given):
            raise TypeError(
                f"heads must be a list of one or more Attention(...), not {self.heads!r:.60}."
            )
        parts = [head.heads if isinstance(head, MultiHead) else [head] for head in given]
        object.__setattr__(self, "heads", tuple(head for part in parts for head in part))

    def __repr__(self) -> str:
        more = [f"... {len(self.heads) - 2} more"] if len(self.heads) > 2 else []
        return "MultiHead([\n    " + ",\n    ".join([*map(repr, self.heads[:2]), *more]) + "\n])"


Head = Attention | Pattern
Model = Head | LinearRegression | MultiHead


def heads_of(model: Model, p: int) -> tuple[Head, ...]:
    """Return `model` as heads, checked against tokens of dimension `p`."""
    if isinstance(model, MultiHead):
        return tuple(heads_of(head, p)[0] for head in model.heads)
    if isinstance(model, LinearRegression):
        return (Attention("zero", skip=1.0),)
    if not isinstance(model, Head):
        raise TypeError(
            "model must be Attention(...), Pattern(...), MultiHead([...]) or LinearRegression(), "
            f"not {model!r:.60}."
        )
    W = getattr(model, "weights", None)
    for subject, rows in (("The weights have", getattr(W, "key", W)), ("value has", model.value)):
        if rows is not None and len(rows) != p:
            raise ValueError(f"{subject} p={len(rows)} but the tokens p={p}; make them agree.")
    bias = getattr(model, "value_bias", None)
    if model.value is None and bias is not None and len(bias) != p:
        raise ValueError(f"Without a value, value_bias must have the tokens' length, p={p}.")
    return (model,)


def attention_of(model: Model, p: int) -> tuple[Attention, ...]:
    """Return `model` as heads that compute their own attention."""
    heads = heads_of(model, p)
    if any(isinstance(head, Pattern) for head in heads):
        raise TypeError("A Pattern in model has no scores, and needs tokens in order: a Context.")
    return tuple(head for head in heads if isinstance(head, Attention))


def patterns_of(model: Model, context: Context) -> list[Pattern]:
    """Return `model` as patterns on `context`, each with its value matrix."""
    patterns = []
    for head in heads_of(model, context.p):
        if isinstance(head, Attention):
            if not head._silent or head.value_bias is not None:
                raise TypeError(
                    "The theory of a Context takes the attention as given; pass a Pattern as "
                    "model in place of Attention, or use simulate."
                )
            head = Pattern(head.skip * np.eye(context.n), value=head.value)
        head._require_length(context.n)
        patterns.append(replace(head, value=np.eye(context.p)) if head.value is None else head)
    return patterns


def fresh_context(model: Model, context: Context, test: Any) -> tuple[Model, Context]:
    """Return the model and the context that `test` names: its own, or by default these."""
    if isinstance(test, str):
        one_of("test", test, TESTS)
        return model, context
    if not (isinstance(test, tuple) and len(test) == 2 and isinstance(test[1], Context)):
        raise TypeError(f"test must be a pair (model, Context), not {test!r:.60}.")
    shapes = [
        (feature_counts(heads_of(one, law.p), law.p), law._targets.shape[1])
        for one, law in ((model, context), test)
    ]
    if shapes[0] != shapes[1]:
        raise ValueError(
            f"test must have the heads' widths and the outputs {shapes[0]}, not {shapes[1]}."
        )
    return test


def feature_counts(heads: Iterable[Head], p: int) -> list[int]:
    return [p if head.value is None else head.value.shape[1] for head in heads]


def _columns(name: str, value: ArrayLike, width: str) -> Array:
    matrix = finite_array(name, value)
    if matrix.ndim not in (1, 2) or len(matrix) == 0:
        raise ValueError(f"{name} must have shape (p,) or (p, {width}), not {matrix.shape}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _bias(name: str, value: ArrayLike | None, matrix: Array | None) -> Array | None:
    if value is None:
        return None
    bias = np.atleast_1d(finite_array(name, value))
    length = len(bias) if matrix is None else matrix.shape[1]
    if bias.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), one a column, not {bias.shape}.")
    return bias
