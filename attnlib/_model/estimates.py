"""Estimate the classes' means and covariances without taking sampling noise for signal.

Noise adds to the squared size of any difference between estimates. Each difference keeps its
direction and sheds that excess, and one that noise alone could explain is dropped. Sizes are
measured with each column in units of its own spread, so that no large column hides the others.
"""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtri

from .._checks import Array, ratio

_CHANCE = 0.001  # that pure noise passes for a difference
_FOLDS = 10


def moments(groups: list[Array]) -> tuple[Array, Array]:
    """Return the mean and covariance of each group of rows."""
    counts = np.array([len(group) for group in groups])
    means = np.array([group.mean(axis=0) for group in groups])
    noises = [group - mean for group, mean in zip(groups, means, strict=True)]
    spread = np.sqrt(sum(np.sum(noise**2, axis=0) for noise in noises) / np.sum(counts - 1))
    unit = np.where(spread > 0, spread, np.maximum(np.ptp(means, axis=0) * 1e-8, 1e-150))
    covs = _covariances([noise / unit for noise in noises], counts)
    return _means(means / unit, covs, counts) * unit, covs * np.outer(unit, unit)


def _kept(observed: float, noise: float, freedom: float) -> float:
    """Return the factor for a difference whose squared size is `observed`.

    Noise alone would give it `noise` on average, as a χ² with that much `freedom`.
    """
    significant = observed > noise * chdtri(freedom, _CHANCE) / freedom
    return float(np.sqrt(1 - noise / observed)) if significant else 0.0


def _rank(cov: Array) -> float:
    return float(np.trace(cov) ** 2 / np.sum(cov**2))


def _means(means: Array, covs: Array, counts: Array) -> Array:
    shares, variances = counts / counts.sum(), np.trace(covs, axis1=1, axis2=2) / counts
    centre, pooled = shares @ means, np.tensordot(shares, covs, 1)
    # Mix the classes into m - 1 contrasts, on each of which noise has a squared length of 1.
    centring = np.eye(len(counts)) - shares
    sizes, axes = np.linalg.eigh(centring * variances @ centring.T)
    mixing = axes[:, 1:] * np.sqrt(sizes[1:])
    left, singular, right = np.linalg.svd(np.linalg.pinv(mixing) @ (means - centre), False)
    observed, contrasts = np.sum(singular**2), len(counts) - 1
    signal = np.maximum(singular**2 - 1, 0)
    kept = _kept(observed, contrasts, contrasts * _rank(pooled))
    signal *= ratio(kept**2 * observed, signal.sum())
    return centre + mixing @ (left * np.sqrt(signal)) @ right


def _covariances(noises: list[Array], counts: Array) -> Array:
    """Treat apart what the classes share, their overall sizes, and their shapes."""
    shares, lengths = counts / counts.sum(), [np.sum(noise**2, axis=1) for noise in noises]
    sizes = np.array([length.sum() for length in lengths]) / (counts - 1)
    shapes = np.array([noise.T @ noise / np.sum(noise**2) for noise in noises])
    # The squared size of a shape's sampling error, from the scatter of the rows that it averages.
    fourth = np.array([np.sum(length**2) / length.sum() ** 2 for length in lengths])
    errors = np.maximum(fourth - np.sum(shapes**2, axis=(1, 2)) / counts, 0) / (1 - 1 / counts) ** 2
    size, shape, contrasts = shares @ sizes, np.tensordot(shares, shapes, 1), len(counts) - 1

    scatter = np.var(np.concatenate([length / length.mean() for length in lengths])) * size**2
    gaps = sizes - size
    sizes = size + _kept(counts @ gaps**2, contrasts * scatter, contrasts) * gaps
    entries, apart = _rank(shape) ** 2 / 2, shares @ np.sum((shapes - shape) ** 2, axis=(1, 2))
    own = _kept(apart, shares * (1 - shares) @ errors, min(contrasts * entries, counts.sum()))
    shared = _held_out(np.concatenate([x / np.sqrt(np.mean(x**2)) for x in noises]))
    return sizes[:, None, None] * ((1 - own) * shared + own * shapes)


def _held_out(rows: Array) -> Array:
    """Return the rows' covariance, of trace 1, with eigenvalues measured on rows held out.

    A sample's own eigenvalues are too spread out. Exact dependences among the columns survive this.
    """
    gram, variances = rows.T @ rows, np.zeros(rows.shape[1])
    for fold in (rows[i::_FOLDS] for i in range(_FOLDS)):
        variances += np.sum((fold @ np.linalg.eigh(gram - fold.T @ fold)[1]) ** 2, axis=0)
    axes = np.linalg.eigh(gram)[1]
    return axes * isotonic_regression(variances).x @ axes.T / variances.sum()
