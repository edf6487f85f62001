"""The fixed points of the rate equations: their amounts, and how stable they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.kinetics.fixed_points import FixedPoint
from cellnoise.plots import style
from cellnoise.runtime.checks import Floats

_MOST_SPECIES, _MOST_POINTS = 30, 12
_MARKERS = {"stable": "o", "saddle": "X", "unstable": "^", "marginal": "s"}


def plot_fixed_points(points: Sequence[FixedPoint], figure: Figure | None) -> Figure:
    """A row for each species, and a line down through the amounts of each point. Stable ones are filled."""
    names = list(points[0].state)[:_MOST_SPECIES] if points else []
    shown = points[:_MOST_POINTS]
    figure = style.sized(figure, 7, max(1.3 + 0.32 * len(names), 1.2 + 0.25 * len(shown), 2.8))
    axes = figure.add_subplot()
    if not points:
        axes.set_axis_off()
        return style.title(figure, "No fixed point was found")
    amounts = np.array([[point[name] for name in names] for point in shown])
    for point, row, colour in zip(shown, amounts, style.colours(len(shown)), strict=True):
        look: dict[str, Any] = {"color": colour, "markerfacecolor": colour if point.stable else "white"}
        look |= {"marker": _MARKERS[point.kind], "linestyle": "-" if point.stable else ":", "clip_on": False}
        kind = point.kind + ", one of a continuum" * (not point.isolated)
        axes.plot(row, range(len(names)), linewidth=0.8, label=kind, **look)
    _amount_axis(axes, amounts)
    axes.set_yticks(range(len(names)), [style.shortened(name, 32) for name in names], **style.LITERAL)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="y", color="#EEEEEE")
    style.label(axes, "amount")
    style.legend(axes, **style.BESIDE)
    cuts = style.first(len(shown), len(points), "points") + style.first(
        len(names), len(points[0].state), "species"
    )
    return style.title(figure, f"Fixed points of the rate equations{cuts}")


def _amount_axis(axes: Axes, amounts: Floats) -> None:
    """A wide range is logarithmic, with a linear stretch for amounts at or near zero."""
    largest = amounts.max()
    smallest = amounts[amounts > 1e-8 * largest].min(initial=largest)
    if largest <= 30 * smallest:
        axes.set_xlim(0, 1.05 * largest or 1)
    elif smallest == amounts.min():
        style.log_x(axes, smallest / 1.5, 1.5 * largest)
    else:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(smallest)))
        axes.set_xlim(0, 1.5 * largest)
