"""A model's mean switching times."""

import math

from matplotlib.figure import Figure

from cellnoise.plots import style
from cellnoise.stationary.switching import SwitchingTimes

_MOST_SWITCHES = 20


def plot_switching(result: SwitchingTimes, figure: Figure | None) -> Figure:
    """A point for each switch. The axis is logarithmic, since the times can differ by many decades."""
    table = result.to_dataset().isel(switch=slice(_MOST_SWITCHES))
    times = table["time"].values
    figure = style.sized(figure, 6.5, 1.3 + 0.65 * len(times))
    axes = figure.add_subplot()
    for row, time in enumerate(times):
        if 0 < time < math.inf:
            axes.plot(time, row, "o", color=style.BLUE)
            axes.annotate(f"{time:.4g}", (time, row), (7, 0), textcoords="offset points", va="center")
        else:
            words = "some cells never arrive" if time else "cells start there"
            axes.text(0.03, row, words, va="center", transform=axes.get_yaxis_transform())
    names = [
        f"from {style.shortened(start, 32)}\nto {style.shortened(target, 32)}"
        for start, target in zip(table["start"].values, table["target"].values, strict=True)
    ]
    axes.set_yticks(range(len(times)), names, **style.LITERAL)
    axes.set_ylim(len(times) - 0.5, -0.5)
    if drawn := [time for time in times if 0 < time < math.inf]:
        reach = max(max(drawn) / min(drawn), 100) ** 0.2
        style.log_x(axes, min(drawn) / reach, max(drawn) * reach)
    else:
        axes.set_xticks([])
    style.label(axes, style.with_unit("mean time", result.time_unit))
    return style.title(figure, "Mean first-passage times" + style.first(len(times), len(result.switches)))
