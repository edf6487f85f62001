"""A fitted model over the data."""

import math
from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from cellnoise.fitting.result import Fit, FittedSample
from cellnoise.plots.style import GREY, INK, LITERAL, VERMILION, label, sized

_COLUMNS = 4


def plot_fit(result: Fit, figure: Figure | None) -> Figure:
    """A panel for each histogram, and one for all ON fractions."""
    fractions = {name: sample for name, sample in result.samples.items() if sample.kind == "on"}
    histograms = {name: sample for name, sample in result.samples.items() if sample.kind != "on"}
    count = len(histograms) + bool(fractions)
    rows = math.ceil(count / _COLUMNS)
    columns = math.ceil(count / rows)
    figure = sized(figure, max(2.8 * columns, 5.5), max(2.3 * rows + 0.4, 3.4))
    panels: list[Axes] = []
    for name, sample in histograms.items():
        panels.append(figure.add_subplot(rows, columns, len(panels) + 1, sharex=next(iter(panels), None)))
        _histogram(panels[-1], sample, result.species)
        panels[-1].set_title(f"{name}: {sample.misplaced:.1%} misplaced", fontsize="medium", **LITERAL)
    if panels and all(s.kind == "fluorescence" and s.edges[0] > 0 for s in histograms.values()):
        _log_axis(panels[0], histograms.values())
    if fractions:
        panels.append(figure.add_subplot(rows, columns, count))
        _fractions(panels[-1], fractions)
    panels[0].legend(frameon=False, fontsize="small")
    figure.suptitle(f"The fit is {result.quality}")
    return figure


def _histogram(axes: Axes, sample: FittedSample, species: str) -> None:
    """Open bins have no width to draw, so their share is written out. Counts do start at zero."""
    cells, is_counts = sample.observed.sum(), sample.kind == "counts"
    edges = np.append(-0.5, sample.edges) if is_counts else sample.edges
    shown = slice(0 if is_counts else 1, -1)
    widths = np.diff(edges if is_counts else np.log10(edges))
    axes.stairs(
        sample.observed[shown] / cells / widths, edges, fill=True, color=GREY, alpha=0.5, label="data"
    )
    axes.stairs(sample.expected[shown] / cells / widths, edges, baseline=None, color=VERMILION, label="model")
    for at, place, side, word in [(-1, 0.99, "right", "above"), (0, 0.01, "left", "below")][: 2 - is_counts]:
        seen, fitted = sample.observed[at] / cells, sample.expected[at] / cells
        if max(seen, fitted) > 0.02:
            text = f"{seen:.0%} {word}\n(model {fitted:.0%})"
            axes.text(place, 0.5, text, ha=side, fontsize="x-small", transform=axes.transAxes)
    label(
        axes,
        *((f"{species} (molecules)", "probability") if is_counts else ("fluorescence", "density per decade")),
    )


def _log_axis(axes: Axes, samples: Collection[FittedSample]) -> None:
    """It leaves out the few events just above zero, which would stretch it over empty decades."""
    low = min(s.edges[np.argmax(s.observed[1:].cumsum() > 0.01 * s.observed.sum())] for s in samples) / 1.5
    high = 1.1 * max(s.edges[-1] for s in samples)
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if high < 50 * low:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
        axes.xaxis.set_major_formatter("{x:g}")


def _fractions(axes: Axes, samples: dict[str, FittedSample]) -> None:
    cells = np.array([sample.observed.sum() for sample in samples.values()])
    seen, fitted = np.array([(s.observed[1], s.expected[1]) for s in samples.values()]).T / cells
    places = np.arange(len(samples))
    axes.errorbar(places, seen, 1.96 * np.sqrt(seen * (1 - seen) / cells), fmt="o", color=INK, label="data")
    axes.plot(places, fitted, "_", color=VERMILION, markersize=22, markeredgewidth=2, label="model")
    axes.set_xticks(places, list(samples), **LITERAL)
    if sum(map(len, samples)) > 24:
        for text in axes.get_xticklabels():
            text.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(samples) - 0.5), ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    label(axes, y="cells ON")
