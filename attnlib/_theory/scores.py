"""The law of the attention scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import Array, read_only
from .._model.attention import Model, MultiHead, Weights, attention_of
from .._model.noise import Noise
from .._model.tokens import Mixture, Tokens, as_mixture
from .subspaces import factored


@dataclass(frozen=True, kw_only=True)
class ScoreStatistics:
    """How the scores ``x_i @ W @ x_j / sqrt(p)`` of noise tokens are distributed.

    Attributes
    ----------
    tau : float
        Their standard deviation.
    rho : float
        The correlation of the scores (i, j) and (j, i).
    effective_rank : float
        ``(Σ s²)² / Σ s⁴`` over the singular values s of ``Σ^½ W Σ^½``. The larger it is, the
        closer the scores are to Gaussian.
    self_score : float
        ``tr(Σ W) / p``: a token's mean score against itself, divided by ``sqrt(p)``.
    """

    tau: Any
    rho: Any
    effective_rank: Any
    self_score: Any


def score_statistics(model: Model, tokens: Tokens | Mixture) -> ScoreStatistics:
    """Return the scale, symmetry and effective rank of a head's scores on `tokens`.

    Parameters
    ----------
    model : Attention or MultiHead
        Only its weights matter, without their biases.
    tokens : Tokens or Mixture
        Only its covariance matters. For a mixture that is the average over the components.

    Returns
    -------
    ScoreStatistics
        All zero if every score vanishes. For a `MultiHead` each field has an entry a head.

    Examples
    --------
    >>> al.score_statistics(al.Attention("tanh"), al.Tokens(100, np.zeros(50)))
    ScoreStatistics(tau=1.0, rho=1.0, effective_rank=50.0, self_score=1.0)
    """
    mixture = as_mixture(tokens)
    heads = attention_of(model, mixture.p)
    each = [statistics_of(factored(head.weights, mixture.p), mixture) for head in heads]
    if not isinstance(model, MultiHead):
        return each[0]
    columns = {name: read_only(np.array([vars(x)[name] for x in each])) for name in vars(each[0])}
    return ScoreStatistics(**columns)


def statistics_of(W: Weights, tokens: Mixture) -> ScoreStatistics:
    shares, noise, p = tokens.shares * tokens.scales**2, tokens._noises[0], tokens.p
    if len(tokens._noises) > 1:
        noise = Noise.of(np.tensordot(shares / shares.sum(), tokens.cov, 1), p)
    # In the noise's axes M = Σ^½ W Σ^½ is diag(d) + key @ query.T, and M Mᵀ has that form too.
    root = np.sqrt(shares.sum() * noise.variances)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        d = W.identity * root**2
        key, query = (
            root * (w if noise.axes is None else noise.axes.T @ w) for w in (W.key, W.query)
        )
        left = np.hstack([d * query + key @ (query.T @ query), key])
        right = np.hstack([key, d * query])
        mean, mean_square = _trace_moments(d, key, query, p)
        variance, fourth = _trace_moments(d**2, left, right, p)
    if not np.isfinite(fourth):
        raise ValueError("The scores overflow; scale down the weights or cov.")
    if variance <= 1e-14 * np.mean(d**2):
        return ScoreStatistics(tau=0.0, rho=0.0, effective_rank=0.0, self_score=0.0)
    rho = float(np.clip(mean_square / variance, -1, 1))
    rank = p * variance**2 / fourth if fourth else 0.0
    return ScoreStatistics(tau=variance**0.5, rho=rho, effective_rank=rank, self_score=mean)


def _trace_moments(d: Array, left: Array, right: Array, p: float) -> tuple[float, float]:
    """Return tr(M)/p and tr(M²)/p for ``M = diag(d) + left @ right.T``, without forming M."""
    core = right.T @ left
    first = np.mean(d) + np.trace(core) / p
    second = np.mean(d**2) + (2 * np.sum(d * left * right) + np.sum(core * core.T)) / p
    return float(first), float(second)
