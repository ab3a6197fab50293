"""Turn a name, a callable or a sympy expression into a function of arrays."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from .._checks import Array, one_of

Function = Callable[[Array], Array]
SOFTMAX = "softmax"

_NAMED: dict[str, Function] = {
    "identity": np.positive,
    "tanh": np.tanh,
    "erf": special.erf,
    "sign": np.sign,
    "relu": lambda t: np.maximum(t, 0),
    "cos": np.cos,
    "sin": np.sin,
    "exp": np.exp,
    "truncated_exp": lambda t: np.exp(np.minimum(t, 2)),
    "zero": np.zeros_like,
}
NONLINEARITIES = (*_NAMED, SOFTMAX)


def is_softmax(f: object) -> bool:
    return isinstance(f, str) and f == SOFTMAX


def entrywise(f: Any) -> Function:
    """Return `f` as a function that maps each entry of an array on its own."""
    if isinstance(f, str):
        one_of("f", f, NONLINEARITIES)
        if f == SOFTMAX:
            raise ValueError(
                "f='softmax' is not entry-wise, so it has no Hermite expansion; for scores of "
                "unit variance use its equivalent, lambda t: np.exp(t - 0.5)."
            )
        return _NAMED[f]
    sympy = sys.modules.get("sympy")  # whoever holds an expression has imported sympy
    if sympy is not None and isinstance(f, sympy.Expr):
        f = _lambdified(f.expr if isinstance(f, sympy.Lambda) else f)
    if not callable(f):
        raise TypeError(
            f"f must be a name such as 'tanh', a NumPy callable or a sympy expression, not {f!r}."
        )
    _check_entrywise(f)
    return lambda t: np.asarray(f(t), dtype=t.dtype)


@functools.lru_cache(maxsize=64)
def _lambdified(expression: Any) -> Function:
    import sympy

    symbols = sorted(expression.free_symbols, key=str)
    if len(symbols) > 1:
        raise ValueError(f"f must have one free symbol, not {symbols}; fix the others with .subs.")
    function = sympy.lambdify(symbols or [sympy.Dummy()], expression, ["scipy", "numpy"])
    return lambda t: function(t) + np.zeros_like(t)  # a constant must fill the array too


def _check_entrywise(f: Function) -> None:
    sample = np.array([[-1.3, 0.4, 0.9], [0.2, -0.6, 1.7]])
    remedy = "build it from NumPy functions (np.tanh, np.where), or wrap it in np.vectorize"
    try:
        with np.errstate(all="ignore"):
            whole = np.asarray(f(sample.copy()))
            apart = [np.asarray(f(np.array([entry]))).ravel() for entry in sample.flat]
    except Exception as error:
        raise TypeError(f"f failed on an array ({error}); {remedy}.") from error
    if whole.shape != sample.shape:
        raise TypeError(f"f must return an array shaped like its argument; {remedy}.")
    if whole.dtype.kind not in "biuf":
        raise TypeError(f"f must return real numbers, not {whole.dtype}; {remedy}.")
    if not np.allclose(whole.ravel(), np.concatenate(apart), equal_nan=True):
        raise ValueError(
            "f must map each entry on its own, and the same way each time; "
            "for a softmax pass f='softmax'."
        )
