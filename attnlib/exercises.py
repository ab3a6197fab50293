"""Tell a student whether the answer to a coding exercise is right, and hint at why not."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["check"]


def check(
    answer: Any,
    expected: ArrayLike,
    *,
    hint: str,
    mistakes: Mapping[str, ArrayLike] | None = None,
    rtol: float = 1e-6,
    atol: float = 1e-12,
) -> None:
    """Print ``Correct.`` if `answer` is close to `expected`, or raise AssertionError with a hint.

    Parameters
    ----------
    answer
        What the student's code returned.
    expected : array_like
    hint : str
        What to try when the answer is wrong.
    mistakes : dict, optional
        More pointed hints, each mapped to the wrong value that calls for it.
    rtol, atol : float
        As for `numpy.allclose`.

    Examples
    --------
    >>> check(0.5, 1 / 2, hint="Divide by n.")
    Correct.
    >>> check(2, 1 / 2, hint="Divide by n.", mistakes={"That is n / p.": 2})
    Traceback (most recent call last):
    AssertionError: Not yet: your answer is 2. That is n / p.
    """
    target = np.asarray(expected, dtype=complex)
    if answer is None:
        raise AssertionError("Not yet: your function returned None. Does it end with `return`?")
    try:
        value = np.asarray(answer, dtype=complex)
    except (TypeError, ValueError):
        raise AssertionError(f"Not yet: expected numbers, but got {answer!r:.80}. {hint}") from None

    def matches(other: ArrayLike) -> bool:
        return np.shape(other) == value.shape and np.allclose(value, other, rtol, atol)

    if matches(target):
        print("Correct.")
        return
    advice = next((text for text, wrong in (mistakes or {}).items() if matches(wrong)), hint)
    if value.shape != target.shape:
        found = f"your answer has shape {value.shape}, not {target.shape}"
    else:
        shown = np.array2string(np.real_if_close(value), precision=4, threshold=6)
        found = f"your answer is {shown.rstrip('.')}"
    raise AssertionError(f"Not yet: {found}. {advice}")
