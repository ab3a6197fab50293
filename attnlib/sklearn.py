"""Attention as a scikit-learn transformer. Needs the `sklearn` extra."""

from dataclasses import fields, replace
from typing import Any, Self

from numpy.typing import ArrayLike

from ._checks import Array, missing_extra, one_of
from ._model.attention import Attention, Model, MultiHead, feature_counts, heads_of
from ._model.data import require_same_columns, token_rows, warn_of_other_index
from ._simulation.features import apply_heads

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise missing_extra("scikit-learn", "sklearn") from error

__all__ = ["AttentionFeatures"]


class AttentionFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The features that attention makes of tokens, with the training rows as its context.

    `fit_transform` lets the rows attend to each other under the model's mask, in the order
    given. `transform` treats each row as a fresh query, which sees every training row and not
    itself. Followed by ``Ridge(alpha=n * gamma, fit_intercept=False)``, where n counts the
    training rows, this is the experiment of `attnlib.measure`, for any target that Ridge takes.

    Parameters
    ----------
    model : Attention, MultiHead or LinearRegression
        A search may vary it whole, or by a field of every head, such as ``model__skip``.

    Attributes
    ----------
    context_ : ndarray, shape (n, p)
        A copy of the training rows, which supply the keys and the values.
    n_features_in_ : int
    feature_names_in_ : ndarray
        Only if `X` had text for column names.

    Notes
    -----
    ``fit(X).transform(X)`` differs from ``fit_transform(X)``, since each query then meets its own
    copy among the keys, and no mask. So a pipeline's score on its training rows is not the
    training error; for that, apply its last step to ``fit_transform(X)``.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from attnlib.sklearn import AttentionFeatures
    >>> head, tokens = al.Attention("tanh"), al.Tokens(200, np.full(50, 0.3))
    >>> (X, y), (X_test, y_test) = al.sample(tokens, seed=0), al.sample(tokens, seed=1)
    >>> ridge = Ridge(alpha=len(X) * 0.1, fit_intercept=False)
    >>> outputs = make_pipeline(AttentionFeatures(head), ridge).fit(X, y).predict(X_test)
    >>> measured = al.measure(head, X, y, 0.1, X_test=X_test, y_test=y_test)
    >>> bool(np.isclose(np.mean((y_test - outputs) ** 2), measured.test_error))
    True
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A model is frozen, so ``model__name`` replaces it by a changed copy."""
        changes = {key[7:]: params.pop(key) for key in list(params) if key.startswith("model__")}
        super().set_params(**params)
        if changes:
            self.model = _changed(self.model, changes)
        return self

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Keep the rows of `X` as the context. The features do not depend on `y`."""
        rows = self._rows(X, reset=True)
        warn_of_other_index(X, y)
        self._heads = heads_of(self.model, rows.shape[1])
        self._n_features_out = sum(feature_counts(self._heads, rows.shape[1]))
        self.context_, self._like_X = rows, X.head(0) if hasattr(X, "head") else rows[:0]
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Keep the rows of `X` as the context, and return their features under the mask."""
        self.fit(X, y)
        return apply_heads(self._heads, self.context_)

    def transform(self, X: ArrayLike) -> Array:
        """Return the features of the rows of `X`, each a fresh query against the context."""
        check_is_fitted(self, "context_")
        rows = self._rows(X, reset=False)
        require_same_columns("X_new", X if hasattr(X, "columns") else rows, self._like_X)
        return apply_heads(self._heads, self.context_, rows)

    def _rows(self, X: ArrayLike, *, reset: bool) -> Array:
        try:
            validate_data(self, X, reset=reset)
        except (TypeError, ValueError):
            if hasattr(X, "columns"):
                token_rows("X", X)  # names the column at fault, if one is
            raise
        return token_rows("X", X)


def _changed(model: Model, changes: dict[str, Any]) -> Model:
    if isinstance(model, MultiHead):
        return MultiHead([_changed(head, changes) for head in model.heads])
    for name in changes:
        one_of("field of model", name, [field.name for field in fields(Attention)])
    return replace(model, **changes) if isinstance(model, Attention) else model
