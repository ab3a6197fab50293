"""The ridge probe, for every ridge from one decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._checks import Array

# A Gram matrix squares the condition number; when rounding grows by more, pay for an SVD.
_LARGEST_AMPLIFICATION = 1e9
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Probe:
    """Fitted probes, with the ridge along the last axis."""

    weights: Array  # (features, outputs, ridges)
    train_error: Array
    dof: Array
    condition: float  # of the regularised Gram matrix, at the smallest ridge
    constant: Array | float = 0.0


def fit_probe(features: Array, Y: Array, gamma: Array, intercept: bool = False) -> Probe:
    """Minimise ``|Y - features @ w - constant|² / n + gamma |w|²``, in float64."""
    n, p = features.shape
    if intercept:  # the best constant makes the mean residual zero
        centre, level = features.mean(axis=0, dtype=np.float64), Y.mean(axis=0)
        probe = fit_probe(features - centre, Y - level, gamma)
        constant = level[:, None] - np.tensordot(centre, probe.weights, 1)
        return replace(probe, dof=probe.dof + 1 / n, constant=constant)
    if n <= p:
        probe = _fit_in_token_space(features, Y, gamma)
        amplification = probe.condition
    else:
        probe = _fit_in_feature_space(features, Y, gamma)
        smallest = probe.train_error.clip(1e-30).min(initial=np.inf)
        amplification = probe.condition * np.sum(Y**2) / n / smallest
    if amplification > _LARGEST_AMPLIFICATION:
        return _fit_by_svd(features.astype(np.float64), Y, gamma)
    return probe


def _fit_in_token_space(features: Array, Y: Array, gamma: Array) -> Probe:
    n = len(Y)
    eigenvalues, vectors = _gram_eigenpairs(features.T, n)
    dual = _product(vectors, (vectors.T @ Y)[..., None] / (eigenvalues + gamma))
    # The residual is γ Q Y. Subtracting the fit from Y would lose it when it is tiny.
    train_error = _total((gamma * dual) ** 2) / n
    return _probe(_product(features.T, dual) / n, train_error, eigenvalues, gamma, n)


def _fit_in_feature_space(features: Array, Y: Array, gamma: Array) -> Probe:
    n = len(Y)
    eigenvalues, vectors = _gram_eigenpairs(features, n)
    overlap = sum(A.T @ y for A, y in zip(_blocks(features), _blocks(Y), strict=True))
    weights = (vectors.T @ overlap / n)[..., None] / (eigenvalues + gamma)
    train_error = np.sum(Y**2) / n - _total(weights**2 * (eigenvalues + 2 * gamma))
    return _probe(_product(vectors, weights), train_error, eigenvalues, gamma, n)


def _gram_eigenpairs(tall: Array, n: int) -> tuple[Array, Array]:
    with np.errstate(over="ignore", invalid="ignore"):
        gram = np.asarray(sum(block.T @ block for block in _blocks(tall)))
    if not np.isfinite(gram).all():
        raise ValueError("The features overflow; bound f, or scale down the weights or the tokens.")
    eigenvalues, vectors = np.linalg.eigh(gram)
    return np.maximum(eigenvalues / n, 0)[:, None, None], vectors


def _blocks(matrix: Array) -> Iterator[Array]:
    """Yield the rows in float64, a block at a time: a whole copy would double the peak memory."""
    for start in range(0, len(matrix), _BLOCK):
        yield matrix[start : start + _BLOCK].astype(np.float64, copy=False)


def _product(matrix: Array, stack: Array) -> Array:
    return np.concatenate([np.tensordot(block, stack, 1) for block in _blocks(matrix)])


def _total(stack: Array) -> Array:
    """Sum over everything but the ridge."""
    return stack.sum(axis=(0, 1))


def _fit_by_svd(A: Array, Y: Array, gamma: Array) -> Probe:
    n = len(Y)
    left, singular, right = np.linalg.svd(A, full_matrices=False)
    eigenvalues, overlap = singular[:, None, None] ** 2 / n, left.T @ Y
    dual = overlap[..., None] / (eigenvalues + gamma)
    unreachable = np.sum((Y - left @ overlap) ** 2) if len(singular) < n else 0.0
    train_error = (unreachable + _total((gamma * dual) ** 2)) / n
    return _probe(_product(right.T * singular, dual) / n, train_error, eigenvalues, gamma, n)


def _probe(weights: Array, train_error: Array, eigenvalues: Array, gamma: Array, n: int) -> Probe:
    dof = _total(eigenvalues / (eigenvalues + gamma)) / n
    condition = eigenvalues.max() / (eigenvalues.min() + gamma.min(initial=np.inf))
    return Probe(weights, train_error, dof, float(condition))


def held_out_errors(probe: Probe, features: Array, Y: Array) -> tuple[Array, Array]:
    """Return the squared error and the misclassification on fresh tokens."""
    outputs, targets = _product(features, probe.weights) + probe.constant, Y[..., None]
    if Y.shape[1] == 1:
        correct = (1 + np.sign(targets * outputs)) / 2
    else:  # a tie is settled by lot
        largest = outputs == outputs.max(axis=1, keepdims=True)
        correct = targets * largest / largest.sum(axis=1, keepdims=True)
    return _total((targets - outputs) ** 2) / len(Y), (len(Y) - _total(correct)) / len(Y)
