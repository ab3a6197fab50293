"""Estimate how far a prediction may be from simulation, and warn when that is too far.

The theory drops whatever vanishes as n, p and the weights' rank grow. Each term below is one such
thing: the small quantity that controls it, times how much the fit leans on it. The terms' forms
and weights were fitted to simulations, and benchmarks/validity.py measures them on others.
An error above 1 is judged relative to its size.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._checks import Array, ConvergenceError, ValidityWarning, ratio, warn
from .._model.nonlinearities import nonlinearity
from .._results import FIELDS
from .bands import one_token_directions, slope_scatter
from .linearise import DENSITY, XI
from .pattern import PatternProblem
from .problem import Problem

TOLERATED, MEANINGLESS = 0.03, 0.35
TYPICAL_FIT = np.array([[0.5], [0.7], [0.25], [0.25]])
# A cause, its size at each ridge, and its weights in the two errors and the misclassification.
Term = tuple[str, Array, tuple[float, float, float]]


@np.errstate(all="ignore")
def doubts(problem: Problem, fields: Array) -> dict[str, Array]:
    """Return each cause and its remedy, with the miss that it may bring to each field and ridge."""
    squares: list[dict[str, Array]] = [{} for _ in problem.heads]
    for h, found in enumerate(squares):
        for cause, size, weights in _terms(problem, h, fields):
            miss = np.outer([*weights, weights[0]], size)  # dof misses as the training error does
            found[cause] = found.get(cause, 0) + np.where(np.isnan(miss), np.inf, miss) ** 2
    totals = [np.add.reduce([*found.values()]) for found in squares]
    worst = np.argmax(totals, axis=0)  # that head decides
    return {
        f"{cause} That is for head {h}." if h else cause: np.where(worst == h, square, 0) ** 0.5
        for h, found in enumerate(squares)
        for cause, square in found.items()
    }


def dropped_terms(
    build: Callable[[Array], Problem], gamma: Array, fields: Array
) -> dict[str, Array]:
    """Judge the leading order's `fields`, by a rough solution with all terms at a few ridges."""
    few = np.unique(np.quantile(gamma, np.linspace(0, 1, 4), method="nearest"))
    cause = "The terms that vanish as p grows still matter here. Drop finite_size=False."
    try:
        whole = build(few)
        gaps = np.abs(whole.errors(few) - fields[:, (gamma == few[:, None]).argmax(axis=1)])
    except (ConvergenceError, ValueError):
        return {cause: np.full(fields.shape, np.inf)}
    gaps = np.array([np.interp(np.log(gamma), np.log(few), gap) for gap in gaps])
    causes = doubts(whole, fields) | {cause: gaps / np.maximum(fields, 1)}
    measured = causes[cause].max() > TOLERATED  # so it is named before any estimate
    return {cause: np.hypot.reduce([*causes.values()])} if measured else causes


def pattern_doubts(problem: PatternProblem, fields: Array) -> dict[str, Array]:
    """The pattern equation needs many directions, in the values' noise or else in the fit."""
    (train, test, _, dof), Sigma = fields, problem.law.Sigma
    directions = np.maximum(problem.n * dof, ratio(np.trace(Sigma) ** 2, np.sum(Sigma**2)))
    fitted, fresh = (np.sqrt(np.abs(np.minimum(x, 1) * (1 - train))) / 2 for x in (train, test))
    spare = problem.n + len(Sigma) - 2 * problem.n * dof  # tokens and features that are not spent
    steep = np.maximum(test - 1, 0) / np.maximum(test, 1) / np.maximum(spare, 1)
    miss = ratio(np.array([fitted, fresh, fresh, fitted]), directions)
    miss[1] += steep
    return {"The values have few dimensions for this ridge. Raise gamma, or widen them.": miss}


def judged(causes: dict[str, Array], fields: Array, gamma: Array | None, blanked: bool) -> Array:
    """Return the whole relative miss, and warn if it is large. `blanked` fields will be NaN."""
    total = np.hypot.reduce(list(causes.values()))
    if total.size and total.max() > TOLERATED:
        field, ridge = worst = np.unravel_index(total.argmax(), total.shape)
        what = "A typical fit" if gamma is None else f"{FIELDS[field]} at gamma={gamma[ridge]:.3g}"
        size = f"{total[worst] * max(fields[worst], 1):.2f}"
        size = size if total[worst] < 1 else "more than its own size"
        message = f"{what} may be off by {size}. {max(causes, key=lambda c: causes[c][worst])}"
        if blanked and total[worst] > MEANINGLESS:
            message += " Numbers so doubtful are NaN, unless you pass extrapolate=True."
        warn(f"{message} Use simulate to check.", ValidityWarning)
    return total


def _terms(problem: Problem, h: int, fields: Array) -> Iterator[Term]:
    tokens, types, linear = problem.tokens, problem.types, problem.heads[h]
    n, p, rank = tokens.n, tokens.p, max(problem.scores[h].effective_rank, 1)
    head, new_context = problem.attention[h], types.context.any()

    # How much the fit leans on fine detail.
    train, test, wrong, dof = fields
    gain = np.minimum(test, 1) * (1 - train)  # no error moves much while it is near 0 or 1
    overfit, excess = np.maximum(test - train, 0) / np.maximum(test, 1), np.maximum(test - 1, 0)
    moved = np.minimum(10 * np.abs(test - 1), 1)  # from a probe that outputs 0
    edge, saturated = np.abs(wrong - 0.5), excess / (1 + excess)

    # What a column of K is made of, as shares of its squared size.
    def column(entries: Array) -> Array:
        return types.n @ (linear.phi * entries) / p

    a0, average = linear.f.a[..., 0], types.shares / 2
    whole = column(linear.f.variance + 1e-12 * a0**2) + linear.d**2 + linear.own.variance / p
    parts = column(linear.f.variance), column(linear.f.rest), column(a0**2), linear.own.variance / p
    attended, nonlinear, mean, own = ratio(np.array(parts), whole) @ average

    # The means' squared length beside the noise's, and that of their distance from their centre.
    noise = tokens.scales**2 * [noise.variances.sum() for noise in tokens._noises]
    means = np.array([tokens.means, tokens.means - tokens.shares @ tokens.means])
    offset, signal = np.sum(means**2, axis=2) / noise @ tokens.shares
    rescale = "centre the tokens" if offset > 2 * signal else "scale {} the weights"

    if linear.normalised:  # a query's squared shares sum to one over the number of its keys
        few = average @ column(a0**2 + linear.f.variance) * p / n**2
    else:  # so, near enough, do a column's fourth powers over its squared square
        values = nonlinearity(head.f).function(linear.m[..., None] + linear.tau[..., None] * XI)
        fourth = np.where(linear.phi > 0, (values - values @ DENSITY[:, None]) ** 4 @ DENSITY, 0)
        few = np.fmin(average @ ratio(column(fourth) / p, whole**2), 1)
    leaning = f"Each query leans on about {1 / np.clip(few, 1 / n, 1):.0f} of the {n} keys, which "
    leaning += f"is few for this ridge. Raise gamma or n, or {rescale.format('down')}."
    if not (new_context or isinstance(head.mask, str)):
        leaning += " Fresh queries ignore the mask, which test='context' keeps."
    if linear.normalised:
        yield leaning, np.sqrt(few * nonlinear * n / p / rank) * excess * overfit, (0, 8.9, 0)
        yield leaning, few * np.sqrt(min(offset, 1) * nonlinear) * overfit * dof, (4.6, 48, 0.62)
        yield leaning, few * dof**3, (0.75, 0, 0)  # keys that no query chooses (chapter 18)
        yield leaning, np.sqrt(few * wrong) * min(signal, 1), (2.5, 3.7, 0)
    else:
        yield leaning, few * np.sqrt(excess), (0.61, 0.6, 0)
        yield leaning, few * edge * np.sqrt(overfit), (0.49, 0, 0.7)

    cause = f"n={n} tokens are few for this ridge. Raise n or gamma."
    yield cause, np.sqrt(dof * train) / n, (1.1, 0.61, 0.43)

    # Once the fit has used the linear part's directions, it meets noise that is not Gaussian.
    cause = f"p={p} dimensions are few for this ridge. Raise p or gamma."
    if rank < p / 2:
        cause = f"The weights and cov have an effective rank of only {rank:.1f}. Raise it or gamma."
    beyond = np.maximum(dof - rank / n, 0) / rank
    yield cause, beyond * attended * np.sqrt(nonlinear * train) * (p / rank) ** 0.25, (4.9, 4.8, 0)
    yield cause, beyond * attended * n / rank, (0.0029, 0.0061, 0.0061)
    yield cause, beyond * nonlinear**0.25 * n / rank * np.sqrt(excess) * new_context, (0, 0.39, 0)
    yield cause, np.sqrt(attended * few * p / rank) * saturated / rank, (0, 7.3, 0)

    # Where few keys count, or f's slope is frail, that is what makes a shift of the scores matter.
    shifted = f"Large means or biases shift the scores. Raise p, or {rescale.format('down')}."
    frail = "f's slope differs between tokens, as when a1 is small beside a3. Raise a1 or p."
    one_token = one_token_directions(types, [linear])[0].max()
    if not linear.normalised:
        scatter = slope_scatter(types, linear, rank) * types.length_scatter
        yield frail, np.sqrt(scatter * few * wrong * np.maximum(1 - test, 0)), (3.2, 4.7, 4.7)
        cause = frail if scatter > 0.005 and offset < 0.1 else shifted
        yield cause, one_token * nonlinear * np.sqrt(few * gain), (0.51, 2.7, 0.97)
    cause = leaning if few > 0.05 else shifted
    yield cause, signal * nonlinear * gain * np.sqrt(min(few, 0.05) / (1 + mean / p)), (16, 38, 37)
    yield shifted, np.sqrt(offset * min(p * nonlinear, 1) * overfit), (0.037, 0.06, 0)
    yield shifted, one_token * np.sqrt(nonlinear * gain), (0.098, 0.086, 0.12)

    cause = f"A mean has {offset:.1%} of its noise's squared length, which is much for an "
    cause += "overfitted probe in a new context. Raise gamma."
    yield cause, offset / (1 + offset) * overfit**1.5 * moved**0.5 * new_context, (0, 2.1, 0)
    yield cause, np.sqrt(offset) * overfit * new_context, (0, 0.22, 0.089)

    cause = "Queries with different keys add up their mean weight differently. Raise gamma or p."
    uneven, spent = (len(types.blocks.shares) > 1) * mean / p, np.minimum(dof * n / min(n, p), 1)
    yield cause, uneven * overfit * spent**2, (0, 13, 0)
    yield cause, np.sqrt(uneven * gain), (0.21, 0.29, 0.12)

    # A named mask leaves little pattern within its blocks, and the terms above cover that.
    cause = "The mask leaves too few keys for its pattern to pass for noise. Widen it."
    pattern = column((1 - linear.phi) * a0**2) * (not isinstance(head.mask, str))
    yield cause, average @ ratio(pattern, pattern + whole) * dof**0.5, (0.25, 0.5, 0.1)

    cause = f"All queries attend almost alike, so the outputs are tiny; {rescale.format('up')}."
    yield cause, edge * min(mean, 1) * (1 - attended) ** 4 * (1 - moved), (0, 0, 0.36)

    cause = "A token's weight on itself is large, and varies much. Mask the diagonal."
    yield cause, own * np.sqrt(saturated), (0.91, 4.7, 0.55)
    yield cause, own * np.sqrt(overfit), (0.2, 0.23, 0.29)
