"""The ridge probe, for every ridge from one decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._checks import Array

# A Gram matrix squares the condition number; when rounding grows by more, pay for an SVD.
_LARGEST_AMPLIFICATION = 1e9
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Probe:
    """Fitted probes, with the ridge along the last axis."""

    weights: Array
    train_error: Array
    dof: Array
    condition: float  # of the regularised Gram matrix, at the smallest ridge


def fit_probe(features: Array, y: Array, gamma: Array) -> Probe:
    """Minimise ``|y - features @ w|² / n + gamma |w|²``, always in float64."""
    n, p = features.shape
    if n <= p:
        probe = _fit_in_token_space(features, y, gamma)
        amplification = probe.condition
    else:
        probe = _fit_in_feature_space(features, y, gamma)
        amplification = probe.condition / max(probe.train_error.min(initial=1), 1e-30)
    if amplification > _LARGEST_AMPLIFICATION:
        return _fit_by_svd(features.astype(np.float64), y, gamma)
    return probe


def _fit_in_token_space(features: Array, y: Array, gamma: Array) -> Probe:
    n = len(y)
    eigenvalues, vectors = _gram_eigenpairs(features.T, n)
    dual = vectors @ ((vectors.T @ y)[:, None] / (eigenvalues + gamma))
    # The residual is γ Q y. Subtracting the fit from y would lose it when it is tiny.
    train_error = np.mean((gamma * dual) ** 2, axis=0)
    return _probe(_product(features.T, dual) / n, train_error, eigenvalues, gamma, n)


def _fit_in_feature_space(features: Array, y: Array, gamma: Array) -> Probe:
    n = len(y)
    eigenvalues, vectors = _gram_eigenpairs(features, n)
    target = vectors.T @ np.einsum("np,n->p", features, y) / n
    weights = target[:, None] / (eigenvalues + gamma)
    train_error = 1 - np.sum(weights**2 * (eigenvalues + 2 * gamma), axis=0)
    return _probe(vectors @ weights, train_error, eigenvalues, gamma, n)


def _gram_eigenpairs(tall: Array, n: int) -> tuple[Array, Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        gram = np.asarray(sum(block.T @ block for block in _blocks(tall)))
    if not np.isfinite(gram).all():
        raise ValueError("The features overflow; bound f, or scale down the weights or the tokens.")
    eigenvalues, vectors = np.linalg.eigh(gram)
    return np.maximum(eigenvalues / n, 0)[:, None], vectors


def _blocks(matrix: Array) -> Iterator[Array]:
    """Yield the rows in float64, a block at a time: a whole copy would double the peak memory."""
    for start in range(0, len(matrix), _BLOCK):
        yield matrix[start : start + _BLOCK].astype(np.float64, copy=False)


def _product(matrix: Array, columns: Array) -> Array:
    return np.concatenate([block @ columns for block in _blocks(matrix)])


def _fit_by_svd(A: Array, y: Array, gamma: Array) -> Probe:
    n = len(y)
    left, singular, right = np.linalg.svd(A, full_matrices=False)
    eigenvalues, overlap = singular[:, None] ** 2 / n, left.T @ y
    dual = overlap[:, None] / (eigenvalues + gamma)
    unreachable = np.sum((y - left @ overlap) ** 2) if len(singular) < n else 0.0
    train_error = (unreachable + np.sum((gamma * dual) ** 2, axis=0)) / n
    return _probe(right.T @ (singular[:, None] * dual) / n, train_error, eigenvalues, gamma, n)


def _probe(weights: Array, train_error: Array, eigenvalues: Array, gamma: Array, n: int) -> Probe:
    dof = np.sum(eigenvalues / (eigenvalues + gamma), axis=0) / n
    condition = eigenvalues.max() / (eigenvalues.min() + gamma.min(initial=np.inf))
    return Probe(weights, train_error, dof, float(condition))


def held_out_errors(probe: Probe, features: Array, y: Array) -> tuple[Array, Array]:
    """Return the squared error and the misclassification on fresh tokens."""
    margin = y[:, None] * _product(features, probe.weights)
    return np.mean((1 - margin) ** 2, axis=0), np.mean((1 - np.sign(margin)) / 2, axis=0)
