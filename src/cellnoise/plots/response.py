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


def plot_response(result: ResponseTimes, figure: Figure | None) -> Figure:
    """The histogram leaves out the slowest 2% of responses; the curve has them all."""
    figure = style.sized(figure, 7.6, 3.4)
    density, waiting = figure.subplots(1, 2)
    responses = np.sort(result.times[result.times < math.inf])
    time = "time" + (f" ({result.time_unit})" if result.time_unit else "")

    if len(responses):
        _draw_density(density, result, responses)
    else:
        density.text(0.5, 0.5, "no cell responded", ha="center", transform=density.transAxes)
        density.set_xlim(0, result.until)
    style.label(density, f"response {time}", "probability density")

    end = result.until if result.censored else responses[-1] or 1.0
    grid = np.linspace(0, end, 2000)
    fractions = result.survival(grid)
    waiting.plot(grid, np.where(fractions > 0, fractions, math.nan), color=style.BLUE, drawstyle="steps-post")
    if result.censored:
        note = f"{100 * result.censored:.3g}% censored"
        waiting.plot(end, result.censored, "o", color=style.VERMILION, label=note, clip_on=False)
        waiting.legend(frameon=False, fontsize="small")
    if result.censored < 0.1:
        waiting.set(yscale="log", ylim=(0.5 * (result.censored or 1 / len(result.times)), 1.2))
    else:
        waiting.set_ylim(0, 1.03)
    waiting.set_xlim(0, end)
    style.label(waiting, time, "fraction still waiting")
    for axes in (density, waiting):
        axes.locator_params(axis="x", nbins=5)
    title = f"Time until {result.condition}, in {len(result.times):,} cells"
    figure.suptitle(title, fontsize="medium", **style.LITERAL)
    return figure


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
        axes.legend(frameon=False, fontsize="small", handlelength=1.3, columnspacing=1, **above)
    axes.set_xlim(left=0)
