"""The book's figure style, and helpers that draw a claim and read it back for checking.

Theory is a line, and simulation is points with bars of two standard errors. The colours are
``BLUE``, ``RED``, ``GREEN``, ``PINK``, ``ORANGE``, ``SKY``, ``BLACK`` and ``GREY``. Needs the
``plot`` extra. Importing this module changes no setting; `use_style` does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._checks import Array, finite_array, missing_extra

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import to_hex
    from matplotlib.container import ErrorbarContainer
except ImportError as error:
    raise missing_extra("matplotlib", "plot") from error

__all__ = [
    "BLACK",
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "RED",
    "SKY",
    "Series",
    "assert_agreement",
    "claim",
    "histogram",
    "line_of",
    "panels",
    "points_of",
    "simulation",
    "theory",
    "use_style",
]

BLUE, RED, GREEN, PINK = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#222222", "#999999"
_BAR_LENGTH = 2  # standard errors
# Each colour has its own dash and marker, for readers who cannot tell two colours apart.
_LOOKS = {
    BLUE: ("-", "o"),
    RED: ((0, (5, 1.5)), "s"),
    GREEN: ((0, (5, 1.2, 1, 1.2)), "^"),
    PINK: ((0, (1, 1)), "D"),
    ORANGE: ((0, (10, 2)), "v"),
    SKY: ((0, (3, 1, 1, 1, 1, 1)), "P"),
    BLACK: ((0, (2.5, 2)), "X"),
    GREY: ((0, (1, 2.5)), "<"),
}


@dataclass(frozen=True, eq=False)
class Series:
    """The data behind something drawn: `x`, `y` and, for points, `stderr`."""

    x: Array
    y: Array
    stderr: Array | None = None


def use_style() -> None:
    """Switch matplotlib to the book's colour-blind-safe style."""
    plt.style.use(Path(__file__).with_name("book.mplstyle"))


def panels(count: int = 1, *, height: float = 3.4, **options: Any) -> Any:
    """Return one Axes, or `count` of them in a row, in a figure as wide as the page."""
    return plt.subplots(1, count, figsize=(6.4 if count == 1 else 7.6, height), **options)[1]


def theory(ax: Axes, x: ArrayLike, y: ArrayLike, label: str, **style: Any) -> None:
    """Draw a prediction as a line, with the dash of its colour unless `style` gives another.

    A `label` that starts with ``_`` stays out of the legend.
    """
    x, y = _columns(x=x, y=y)
    (line,) = ax.plot(x, y, label=label, gid=label, **style)
    if not {"linestyle", "ls", "dashes"} & set(style):
        line.set_linestyle(_look_of(line)[0])


def simulation(
    ax: Axes, x: ArrayLike, mean: ArrayLike, stderr: ArrayLike, label: str, **style: Any
) -> None:
    """Draw simulated means as points, with bars of two standard errors.

    If `theory` has drawn a line with this `label`, they share its colour and legend entry.
    """
    x, mean, stderr = _columns(x=x, mean=mean, stderr=stderr)
    partner = next((line for line in ax.lines if line.get_gid() == label), None)
    defaults: dict[str, Any] = {"marker": "o", "linestyle": "none", "elinewidth": 1, "capsize": 2}
    if partner is not None:
        defaults["color"] = partner.get_color()
    shown = label if partner is None else f"_{label}"
    bars = ax.errorbar(x, mean, _BAR_LENGTH * stderr, label=shown, **(defaults | style))
    bars.lines[0].set_gid(f"points {label}")
    if "marker" not in style:
        bars.lines[0].set_marker(_look_of(bars.lines[0])[1])


def histogram(
    ax: Axes, values: ArrayLike, bins: Any, label: str, *, total: int | None = None, **style: Any
) -> Series:
    """Draw a density histogram, and return its bin centres and heights.

    Counts are divided by `total`, by default the number of values, so that values outside the
    bins (an atom at zero, say) keep their share of the mass.
    """
    values = finite_array("values", values)
    counts, edges = np.histogram(values, bins)
    heights = counts / ((total or values.size) * np.diff(edges))
    style = {"fill": True, "color": "0.8", **style}
    ax.stairs(heights, edges, label=label, **style)
    return Series((edges[1:] + edges[:-1]) / 2, heights)


def line_of(ax: Axes, label: str) -> Series:
    """Read back the line that `theory` drew with this label."""
    for line in ax.lines:
        if line.get_gid() == label:
            return Series(*np.asarray(line.get_xydata()).T)
    raise ValueError(f"ax has no line with the label {label!r}; draw it with theory().")


def points_of(ax: Axes, label: str) -> Series:
    """Read back the points that `simulation` drew with this label."""
    for bars in ax.containers:
        if isinstance(bars, ErrorbarContainer) and bars.lines[0].get_gid() == f"points {label}":
            x, y = np.asarray(bars.lines[0].get_xydata()).T
            lengths = np.ptp(np.array(bars.lines[2][0].get_segments())[..., 1], axis=1)
            return Series(x, y, lengths / (2 * _BAR_LENGTH))
    raise ValueError(f"ax has no points with the label {label!r}; draw them with simulation().")


def assert_agreement(ax: Axes, label: str, *, sigmas: float = 4, bias: ArrayLike = 0) -> None:
    """Assert that the points drawn with `label` lie on the line drawn with it.

    A point beyond either end of the line fails, since nothing was predicted there.

    Parameters
    ----------
    ax, label
        Where `theory` and `simulation` drew them.
    sigmas : float
        How many standard errors a point may miss by.
    bias : array_like
        A further allowance, for a line that is a limit and points at finite size.

    Examples
    --------
    >>> ax = panels()
    >>> theory(ax, [0, 2], [0, 2], "y = x")
    >>> simulation(ax, [1], [1.1], [0.1], "y = x")
    >>> assert_agreement(ax, "y = x")
    >>> plt.close()
    """
    line, points = line_of(ax, label), points_of(ax, label)
    inside = np.clip(points.x, line.x.min(), line.x.max())
    if (beyond := ~np.isclose(points.x, inside, rtol=1e-9, atol=0)).any():
        raise AssertionError(
            f"{label!r} has a point at x = {points.x[beyond][0]:.6g}, but its line runs only from "
            f"{line.x.min():.6g} to {line.x.max():.6g}; extend the line."
        )
    position, order = ax.xaxis.get_transform().transform, np.argsort(line.x)
    expected = np.interp(position(points.x), position(line.x[order]), line.y[order])
    gap, allowed = np.abs(points.y - expected), sigmas * np.asarray(points.stderr) + bias
    worst = np.argmax(gap - allowed)
    if not (gap <= allowed).all():
        raise AssertionError(
            f"{label!r} misses its line by {gap[worst]:.3g} at x = {points.x[worst]:.3g}, "
            f"where {allowed[worst]:.3g} is allowed."
        )


@contextmanager
def claim(statement: str) -> Iterator[None]:
    """Wrap the assertions behind a `statement` of the text, so that a failure quotes it.

    Examples
    --------
    >>> with claim("the error is 0.41"):
    ...     assert round(0.384, 2) == 0.41
    Traceback (most recent call last):
    AssertionError: The text expects this: the error is 0.41. That holds only for the printed \
values, so if you changed a parameter, skip this cell.
    """
    try:
        yield
    except (AssertionError, LookupError, ValueError) as error:  # other sizes give other shapes
        raise AssertionError(
            f"The text expects this: {statement.rstrip('.')}. That holds only for the printed "
            "values, so if you changed a parameter, skip this cell."
        ) from error


def _look_of(line: Any) -> tuple[Any, str]:
    return _LOOKS.get(to_hex(line.get_color()).upper(), _LOOKS[BLUE])


def _columns(**columns: ArrayLike) -> list[Array]:
    arrays = [np.atleast_1d(finite_array(name, value)) for name, value in columns.items()]
    if any(array.shape != (arrays[0].size,) for array in arrays):
        shapes = ", ".join(f"{name} {np.shape(value)}" for name, value in columns.items())
        raise ValueError(f"Pass vectors of one length, not {shapes}.")
    return arrays
