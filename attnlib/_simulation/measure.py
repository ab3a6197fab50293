"""The errors on given data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import (
    Array,
    PrecisionWarning,
    ValidityWarning,
    one_of,
    require_memory,
    ridge,
    true_or_false,
    warn,
    warn_if_scores_are_tiny,
)
from .._model.attention import TESTS, Head, Model, feature_counts, heads_of
from .._model.data import (
    class_targets,
    classes_in_data,
    is_fractional,
    labelled_rows,
    require_same_columns,
    token_rows,
)
from .._results import Result
from .features import TILE, apply_heads, attending, score_scale
from .probe import fit_probe, held_out_errors

# Rounding in the features moves the errors by up to about eps * √condition, relative.
_LARGEST_RELATIVE_ROUNDING = 1e-3
_LARGEST_CHANGE_OF_LENGTH = 0.1
# The fields of a Result, the fit's condition number, and τ if it fitted nothing.
Outcome = tuple[list[Array | None], float, float]


def measure(
    model: Model,
    X: ArrayLike,
    y: ArrayLike,
    gamma: ArrayLike,
    *,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    test: str = "queries",
    intercept: bool = False,
) -> Result:
    """Fit the ridge probe on `model`'s features of your data, and return its errors.

    Parameters
    ----------
    model : Attention, Pattern, MultiHead or LinearRegression
    X : array_like, shape (n, p)
        A token a row, as in scikit-learn. It is never centred, and is read as float64.
    y : array_like, shape (n,)
        The classes, paired with the rows by position. With two the target is ±1, and +1 for the
        one that sorts last. With more it is one-hot, the squared errors are summed over the
        outputs, and the largest output names the class; a tie among k is right 1/k of the time.
        If `y` has fractional values they are real targets, and it may have shape (n, k).
    gamma : array_like
        The ridge, positive.
    X_test, y_test : array_like, optional
        Fresh tokens and their labels.
    test : {"queries", "context"}
        With "queries", each fresh token attends to all of `X` and not to itself, whatever the
        mask. With "context", `X_test` is one new sequence, and the probe is applied to
        ``features(model, X_test)``. Give it the length of `X`: features are sums over the keys
        (a softmax's weights add up to the sequence's own length), so those of a longer
        sequence are larger than the ones that the probe was fitted to.
    intercept : bool
        Whether the probe also fits a constant, which is not penalised, as scikit-learn's `Ridge`
        does. It adds one degree of freedom.

    Returns
    -------
    Result
        Shaped like `gamma`. Without `X_test`, `test_error` and `misclassification` are None.

    Warns
    -----
    ValidityWarning
        If a new sequence's length differs from n by more than a tenth.
    UserWarning
        If a frame and its labels have different indexes, a column looks like a row number, or
        one of many classes holds a single token.

    Examples
    --------
    >>> result = al.measure(al.LinearRegression(), [[1], [-1]], ["up", "down"], gamma=1.0)
    >>> print(result.train_error, result.dof, result.test_error)
    0.25 0.25 None
    """
    gamma, real = ridge(gamma), is_fractional(y)
    rows, labels = labelled_rows(X, y, real=real)
    classes = None if real else classes_in_data(labels)
    Y = labels if classes is None else class_targets("y", labels, classes)
    (n, p), heads = rows.shape, heads_of(model, rows.shape[1])
    experiment = Experiment(heads, heads, gamma, test, intercept, not real)
    if (X_test is None) != (y_test is None):
        raise ValueError("Give both X_test and y_test, or neither.")
    fresh, n_test = None, 0
    if X_test is not None:
        test_rows, labels = labelled_rows(X_test, y_test, "_test", real)
        require_same_columns("X_test", X_test, X)
        Y_test = labels if classes is None else class_targets("y_test", labels, classes)
        if Y_test.shape[1] != Y.shape[1]:
            raise ValueError(f"y_test must have {Y.shape[1]} columns, as y has.")
        fresh, n_test = (test_rows, Y_test), len(test_rows)
    experiment.warn_if_lengths_differ(n, n_test)
    needed = experiment.peak_bytes(n, p, n_test, Y.shape[1], rows.dtype)
    request = f"X of shape {rows.shape} with {Y.shape[1]:,} outputs"
    require_memory(needed, request, "use fewer tokens or values of gamma")
    return Result._of(checked_fields([experiment.run((rows, Y), fresh)], rows.dtype)[0], gamma)


def features(model: Model, X: ArrayLike, *, queries: ArrayLike | None = None) -> Array:
    """Return the features that `model` makes of the tokens `X`: the book's A, transposed.

    Parameters
    ----------
    model : Attention, Pattern, MultiHead or LinearRegression
    X : array_like, shape (n, p)
        A token a row.
    queries : array_like, shape (m, p), optional
        Return their features instead. Each attends to all of `X` and not to itself, whatever
        the mask.

    Returns
    -------
    ndarray, shape (n, d) or (m, d)
        A token's features a row. Each head gives p of them, or as many as its `value` has
        columns.

    Examples
    --------
    >>> head, X = al.Attention("sign"), [[1.0], [2.0], [-4.0]]
    >>> al.features(head, X).ravel(), al.features(head, X, queries=[[-3.0]]).ravel()
    (array([ 6.,  5., -3.]), array([-7.]))
    """
    rows, fresh = token_rows("X", X), None
    if queries is not None:
        fresh = token_rows("queries", queries)
        require_same_columns("queries", queries, X)
    return apply_heads(heads_of(model, rows.shape[1]), rows, fresh)


@dataclass(frozen=True, eq=False)
class Experiment:
    """What to fit and how to test it. `measure` runs it once, and `simulate` once a trial."""

    heads: Sequence[Head]
    fresh_heads: Sequence[Head]
    gamma: Array
    test: str
    intercept: bool
    classes: bool

    def __post_init__(self) -> None:
        one_of("test", self.test, TESTS)
        true_or_false("intercept", self.intercept)

    def run(self, fitted: tuple[Array, Array], fresh: tuple[Array, Array] | None = None) -> Outcome:
        """Fit the probe on some tokens and their targets, and test it on others."""
        (X, Y), test_error, wrong = fitted, None, None
        probe = fit_probe(apply_heads(self.heads, X), Y, self.gamma.ravel(), self.intercept)
        if fresh is not None:
            tokens = (fresh[0],) if self.test == "context" else (X, fresh[0])
            A = apply_heads(self.fresh_heads, *tokens)
            test_error, wrong = held_out_errors(probe, A, fresh[1])
        idle = (probe.train_error > 0.99 * Y.var(axis=0).sum()).all()
        fields = [probe.train_error, test_error, wrong if self.classes else None, probe.dof]
        return fields, probe.condition, score_scale(self.heads, X) if idle else 0

    def peak_bytes(self, n: int, p: int, n_test: int, outputs: int, dtype: np.dtype[Any]) -> int:
        """Estimate the peak memory of `run`, with room for the SVD that it sometimes needs."""
        d, probes = sum(feature_counts(self.heads, p)), outputs * self.gamma.size
        tokens = dtype.itemsize * ((2 * p + d) * (n + n_test) + 3 * TILE * n)
        return tokens + 8 * (3 * n * d + 6 * min(n, d) ** 2 + 4 * probes * (max(n, n_test) + d))

    def warn_if_lengths_differ(self, n: int, n_test: int) -> None:
        differ = n_test and abs(n_test / n - 1) > _LARGEST_CHANGE_OF_LENGTH
        if differ and self.test == "context" and attending(self.heads):
            warn(
                f"The new sequence has {n_test:,} tokens and the fitted one {n:,}. Features grow "
                "with the length, so the test errors include that change of scale; use equal "
                "lengths, or test='queries'.",
                ValidityWarning,
            )


def checked_fields(outcomes: Sequence[Outcome], dtype: np.dtype[Any]) -> Sequence[Any]:
    """Return the fields of each run, after warning once of what spoils any of them."""
    fields, conditions, scales = zip(*outcomes, strict=True)
    floor = (float(np.finfo(dtype).eps) / _LARGEST_RELATIVE_ROUNDING) ** 2
    if max(conditions) * floor > 1:
        remedy = "use dtype=np.float64 or raise gamma" if dtype == np.float32 else "raise gamma"
        warn(
            f"gamma is below the floor of {dtype}, which is {floor:.0e} times the "
            f"features' largest eigenvalue, so rounding may show in the third digit; {remedy}.",
            PrecisionWarning,
        )
    warn_if_scores_are_tiny(max(scales))
    return fields
