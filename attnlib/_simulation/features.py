"""Apply attention to tokens, a tile of K at a time, so that no n×n matrix is held."""

from collections.abc import Callable, Sequence

import numpy as np

from .._checks import Array
from .._model.attention import Attention, Head, Pattern, Weights, feature_counts
from .._model.masks import sees
from .._model.nonlinearities import Function, nonlinearity
from .runner import stop_if_abandoned

TILE = 512


def apply_heads(heads: Sequence[Head], X: Array, queries: Array | None = None) -> Array:
    """Return the heads' outputs side by side, a token a row. `X` supplies the keys and values.

    Without `queries`, X attends to itself under each head's mask. A query sees all of X.
    """
    tokens, counts = X if queries is None else queries, feature_counts(heads, X.shape[1])
    features = np.zeros((len(tokens), sum(counts)), X.dtype)
    with np.errstate(all="ignore"):  # overflow is reported below, once and with a remedy
        for head, output in zip(heads, np.hsplit(features, np.cumsum(counts)[:-1]), strict=True):
            if isinstance(head, Pattern):
                if queries is not None:
                    raise ValueError("A Pattern has no row for fresh queries; pass test='context'.")
                head._require_length(len(X))
                output += head.shares.astype(X.dtype, copy=False) @ _affine(X, head.value, None)
                continue
            if not head._silent:
                _add_attention(output, head, X, queries)
                output /= X.shape[1] ** 0.5
            if head.skip:
                output += head.skip * _affine(tokens, head.value, head.value_bias)
    if not np.isfinite(features).all():
        raise ValueError(
            f"f overflowed or gave NaN on these scores in {X.dtype}; bound it (as "
            "'truncated_exp' does), or scale down the weights or the tokens."
        )
    return features


def _add_attention(output: Array, head: Attention, X: Array, queries: Array | None) -> None:
    """Add ``Σ_i f(score_ij) v_i`` to row j of `output`."""
    n, own = len(X), queries is None
    tokens = X if queries is None else queries
    f, normalised = nonlinearity(head.f)
    keys, project = _factor_scores(head.weights, X)
    values = _affine(X, head.value, head.value_bias)
    mirrored = own and not normalised and _is_symmetric(head.weights)
    # Entry-wise work goes tile by tile, within the cache. Softmax needs all keys at once.
    width, positions = n if normalised else TILE, np.arange(n)
    buffer, mixed = np.empty(TILE * width, X.dtype), np.empty(TILE * values.shape[1], X.dtype)

    def seen_by(rows: slice, columns: slice) -> Array:
        if own:
            return sees(head.mask, positions[rows], positions[columns], n)
        return np.ones((1, len(positions[columns])), dtype=bool)

    for start in range(0, len(tokens), TILE):
        rows = slice(start, start + TILE)
        projected = project(tokens[rows])
        for first in range(0, start + 1 if mirrored else n, width):
            stop_if_abandoned()
            columns = slice(first, first + width)
            seen = needed = seen_by(rows, columns)
            if both_ways := mirrored and first < start:  # the transposed tile comes free
                back = seen_by(columns, rows)
                needed = seen if seen.all() else seen | back.T
            if not len(used := np.flatnonzero(needed.any(axis=0))):
                continue
            part = slice(used[0], used[-1] + 1)  # a softmax skips the keys that no query sees
            scores, needed = _times(projected, keys[columns][part].T, buffer), needed[:, part]
            K = _softmax(scores, needed, n) if normalised else _entrywise(f, scores, needed)
            output[rows] += _times(_masked(K, seen[:, part]), values[columns][part], mixed)
            if both_ways and back.any():
                output[columns][part] += _times(_masked(K.T, back[part]), values[rows], mixed)


def _masked(K: Array, seen: Array) -> Array:
    return K if seen.all() else np.where(seen, K, 0)


def _entrywise(f: Function, scores: Array, needed: Array) -> Array:
    if not needed.all():  # a self-score is of order √p, where f may be slow or overflow
        np.copyto(scores, 1, where=~needed)
    return f(scores, out=scores) if isinstance(f, np.ufunc) else f(scores)


def _softmax(scores: Array, seen: Array, n: int) -> Array:
    if not seen.all():  # -inf would give NaN to a query with no keys
        np.copyto(scores, np.finfo(scores.dtype).min, where=~seen)
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores *= n / scores.sum(axis=1, keepdims=True)
    return scores


def attending(heads: Sequence[Head]) -> list[Attention]:
    return [head for head in heads if isinstance(head, Attention) and not head._silent]


def score_scale(heads: Sequence[Head], X: Array) -> float:
    """Return the largest standard deviation of a head's scores, among the first few tokens."""
    factors = [_factor_scores(head.weights, X[:128:2]) for head in attending(heads)]
    return max((np.std(project(X[1:128:2]) @ keys.T) for keys, project in factors), default=0)


def _times(left: Array, right: Array, buffer: Array) -> Array:
    """Multiply into `buffer`; fresh memory for each tile would cost page faults."""
    shape = len(left), right.shape[1]
    return np.matmul(left, right, out=buffer[: shape[0] * shape[1]].reshape(shape))


def _affine(rows: Array, matrix: Array | None, bias: Array | None) -> Array:
    mapped = rows if matrix is None else rows @ matrix.astype(rows.dtype, copy=False)
    return mapped if bias is None else mapped + bias.astype(rows.dtype)


def _factor_scores(W: Weights | Array | None, X: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Return keys, and a map from tokens to queries, whose inner products are the scores."""
    scale = float(X.shape[1]) ** -0.5
    if W is None:
        return X, lambda rows: scale * rows
    if not isinstance(W, Weights):
        transposed = (scale * W.T).astype(X.dtype)
        return X, lambda rows: rows @ transposed
    key, query = W.key.astype(X.dtype), W.query.astype(X.dtype)

    def low_rank(rows: Array) -> Array:
        return scale * _affine(rows, query, W.query_bias)

    if W.identity == 0:
        return _affine(X, key, W.key_bias), low_rank
    if W.key_bias is not None:
        keys = np.hstack([X, _affine(X, key, W.key_bias)])
        return keys, lambda rows: np.hstack([scale * W.identity * rows, low_rank(rows)])

    def project(rows: Array) -> Array:
        queries = np.dot(low_rank(rows), key.T)  # matmul would bypass BLAS when the rank is one
        queries += scale * W.identity * rows
        return queries

    return X, project


def _is_symmetric(W: Weights | Array | None) -> bool:
    """Tell whether a score stays the same when its two tokens trade places."""
    if not isinstance(W, Weights):
        return W is None or bool(np.array_equal(W, W.T))
    # A bias is one more row of its factor. In a basis of their span, the product is small.
    biases = [np.zeros(W.key.shape[1]) if b is None else b for b in (W.key_bias, W.query_bias)]
    key, query = np.hsplit(np.linalg.qr(np.block([[W.key, W.query], biases]), mode="r"), 2)
    core = key @ query.T
    return bool(np.linalg.norm(core - core.T) <= 1e-14 * np.linalg.norm(core))
