"""The density of the features' eigenvalues."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._checks import positive_array, read_only
from .._model.attention import Model
from .._model.tokens import Tokens
from .continuation import solve_in_batches
from .predict import equation_for
from .refusal import require

_HEIGHT = 1e-9  # above the real axis, relative to x


def spectrum(model: Model, tokens: Tokens, x: ArrayLike) -> Any:
    """Return the density of the eigenvalues of ``A.T @ A / n``, where A holds the features.

    Parameters
    ----------
    model : Attention or LinearRegression
    tokens : Tokens
    x : array_like
        Positive points.

    Returns
    -------
    ndarray or float
        The density, shaped like `x`.

    Notes
    -----
    With a covariance of full rank the density integrates to ``min(1, p / n)``, and the other
    eigenvalues are zero. It leaves out the few outliers that the signal and the mean of f make.
    It is read at a height of ``1e-9 * x`` above the real axis, so outside the spectrum it is
    tiny but not zero.

    Examples
    --------
    The Marchenko-Pastur law at ``c = 1`` has density ``1 / (2π)`` at 2:

    >>> density = al.spectrum(al.LinearRegression(), al.Tokens(100, np.zeros(100)), 2.0)
    >>> print(f"{2 * np.pi * density:.6f}")
    1.000000
    """
    x = positive_array("x", x, "the zero eigenvalues are an atom, and have no density")
    equation = equation_for(model, tokens, x.size)
    unit = equation.geometry.unit
    gamma = -(1 + 1j * _HEIGHT) * x.ravel() / unit
    density = np.empty(x.size)
    for points, G in solve_in_batches(equation, gamma, one_curve=False):
        # A Stieltjes transform maps the upper half-plane to itself; other branches need not.
        sound = G.g11.imag >= -1e-7 * np.abs(G.g11)
        require(sound, equation.take(points), gamma[points], "The density came out negative")
        density[points] = np.maximum(G.g11.imag, 0) / (np.pi * unit)
    return read_only(density.reshape(x.shape))[()]
