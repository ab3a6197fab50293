"""Read the tables and labels that people have."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, finite_array


def token_rows(name: str, X: ArrayLike, y_name: str, count: int) -> Array:
    """Return `X` as a float64 array with one row for each of `count` labels."""
    if hasattr(X, "toarray"):
        raise TypeError(f"{name} is sparse; pass {name}.toarray().")
    rows = finite_array(name, X)
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(f"{name} must have shape (n, p), a token a row, not {rows.shape}.")
    if len(rows) != count:
        transposed = rows.shape[1] == count
        remedy = f"it looks transposed, so pass {name}.T" if transposed else "give one label a row"
        raise ValueError(f"{name} has {len(rows)} rows but {y_name} has {count} labels; {remedy}.")
    return rows


def label_vector(name: str, y: ArrayLike) -> Array:
    labels = np.asarray(y, dtype=object)  # or NumPy would spell a NaN among strings as "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), one label a token, not {labels.shape}.")
    if any(_is_missing(label) for label in labels):
        raise ValueError(f"{name} has missing labels (NaN or None); drop those tokens.")
    return labels


def _is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def two_classes(labels: Array) -> Array:
    """Return the two values in `labels`; the last stands for +1."""
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise TypeError("y mixes labels that cannot be sorted; give them all one type.") from error
    if len(classes) != 2:
        remedy = "keep two, or merge them as in y == value" if len(classes) > 2 else "add another"
        raise ValueError(f"y must have two classes, but has {len(classes)}; {remedy}.")
    return classes


def signs(name: str, labels: Array, classes: Array) -> Array:
    positive = labels == classes[1]
    if not (positive | (labels == classes[0])).all():
        raise ValueError(f"{name} has labels that y lacks; use only {classes.tolist()}.")
    return np.where(positive, 1.0, -1.0)


def labelled_rows(X: ArrayLike, y: ArrayLike) -> tuple[Array, Array, Array]:
    """Return the tokens as rows, their labels as -1 or +1, and the two original labels."""
    labels = label_vector("y", y)
    rows = token_rows("X", X, "y", len(labels))
    classes = two_classes(labels)
    return rows, signs("y", labels, classes), classes
