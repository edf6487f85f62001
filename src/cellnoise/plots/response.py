"""Response times: their distribution, beside the fraction of cells that are still waiting."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.plots import style
from cellnoise.runtime.checks import Floats
from cellnoise.variability.response_result import ResponseTimes

_MARKS = {"mode": (style.GREEN, ":"), "median": (style.INK, "--"), "mean": (style.VERMILION, "-")}
_CELLS_FOR_A_LOG_AXIS = 50


def plot_response(result: ResponseTimes, figure: Figure | None) -> Figure:
    """The histogram leaves out the slowest 2% of responses; the curve has them all."""
    figure = style.sized(figure, 7.6, 3.4)
    density, waiting = figure.subplots(1, 2)
    responses = np.sort(result.times[result.times < math.inf])
    time = style.with_unit("time", result.time_unit)

    if len(responses):
        _draw_density(density, result, responses)
    else:
        density.text(0.5, 0.5, "no cell responded", ha="center", transform=density.transAxes)
        density.set_xlim(0, result.until)
    style.label(density, f"response {time}", "probability density")

    end = result.until if result.censored else 1.02 * responses[-1] or 1.0
    grid = np.linspace(0, end, 2000)
    waiting.plot(grid, result.survival(grid), color=style.BLUE, drawstyle="steps-post")
    if result.censored:
        note = f"{100 * result.censored:.3g}% censored"
        waiting.plot(end, result.censored, "o", color=style.VERMILION, label=note, clip_on=False)
        style.legend(waiting)
    if result.censored < 0.1 and len(result.times) >= _CELLS_FOR_A_LOG_AXIS:
        waiting.set(yscale="log", ylim=(0.5 * (result.censored or 1 / len(result.times)), 1.2))
    else:
        waiting.set_ylim(0, 1.03)
    waiting.set_xlim(0, end)
    style.label(waiting, time, "fraction still waiting")
    for axes in (density, waiting):
        axes.locator_params(axis="x", nbins=5)
    cells = f"{len(result.times):,} cell{'s' * (len(result.times) > 1)}"
    return style.title(figure, f"Time until {result.condition}, in {cells}")


def _draw_density(axes: Axes, result: ResponseTimes, responses: Floats) -> None:
    """As a share of all the cells, the censored ones included."""
    end = float(np.quantile(responses, 0.98, method="higher")) or 1.0
    counts, edges = np.histogram(responses, min(max(math.isqrt(len(responses)), 10), 70), (0, end))
    axes.stairs(counts / len(result.times) / edges[1], edges, fill=True, color=style.BLUE, alpha=0.45)
    marks = {name: value for name in _MARKS if not math.isnan(value := getattr(result, name))}
    for name, value in marks.items():
        color, dashes = _MARKS[name]
        axes.axvline(
            value, color=color, linestyle=dashes, linewidth=1.2, label=f"{name} {float(f'{value:.4g}'):g}"
        )
    if marks:
        above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
        style.legend(axes, handlelength=1.3, columnspacing=1, **above)
    axes.set_xlim(left=0)
