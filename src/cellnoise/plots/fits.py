"""A fitted model over the data."""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cellnoise.fitting.result import Fit, FittedSample
from cellnoise.plots import style

_COLUMNS = 4
_NOTABLE = 0.02  # the share of cells in an open bin that is worth writing out


def plot_fit(result: Fit, figure: Figure | None) -> Figure:
    """A panel for each histogram, and one for all ON fractions."""
    fractions = {name: sample for name, sample in result.samples.items() if sample.kind == "on"}
    histograms = {name: sample for name, sample in result.samples.items() if sample.kind != "on"}
    figure, panels = style.panels(figure, len(histograms) + bool(fractions), _COLUMNS, 2.8, 2.5)
    for axes, (name, sample) in zip(panels, histograms.items(), strict=False):
        if axes is not panels[0]:
            axes.sharex(panels[0])
        _histogram(axes, sample, result.species)
        style.heading(axes, "\n".join([f"{name}: {sample.misplaced:.1%} misplaced", *_beyond(sample)]))
    if histograms and all(s.kind == "fluorescence" and s.edges[0] > 0 for s in histograms.values()):
        _log_axis(panels[0], histograms.values())
    if fractions:
        _fractions(panels[-1], fractions)
    style.legend(figure, *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return style.title(figure, f"The fit is {result.quality}")


def _histogram(axes: Axes, sample: FittedSample, species: str) -> None:
    """All but the open bins, which have no width to draw. Counts do start at zero."""
    cells, is_counts = sample.observed.sum(), sample.kind == "counts"
    edges = np.append(-0.5, sample.edges) if is_counts else sample.edges
    shown = slice(0 if is_counts else 1, -1)
    widths = np.diff(edges if is_counts else np.log10(edges))
    axes.stairs(
        sample.observed[shown] / cells / widths, edges, fill=True, color=style.GREY, alpha=0.5, label="data"
    )
    axes.stairs(
        sample.expected[shown] / cells / widths, edges, baseline=None, color=style.VERMILION, label="model"
    )
    if is_counts:
        axes.xaxis.set_major_locator(style.whole_ticks())
        style.label(axes, f"{species} (molecules)", "probability")
    else:
        style.label(axes, "fluorescence", "density per decade")


def _beyond(sample: FittedSample) -> list[str]:
    """The open bins in words."""
    seen, fitted = np.array([sample.observed, sample.expected]) / sample.observed.sum()
    ends = {"above": -1} if sample.kind == "counts" else {"below": 0, "above": -1}
    return [
        f"{seen[at]:.0%} {side} the range (model {fitted[at]:.0%})"
        for side, at in ends.items()
        if max(seen[at], fitted[at]) > _NOTABLE
    ]


def _log_axis(axes: Axes, samples: Collection[FittedSample]) -> None:
    """It leaves out the few events just above zero, which would stretch it over empty decades."""
    low = min(s.edges[np.argmax(s.observed[1:].cumsum() > 0.01 * s.observed.sum())] for s in samples) / 1.5
    style.log_x(axes, low, 1.1 * max(s.edges[-1] for s in samples))


def _fractions(axes: Axes, samples: dict[str, FittedSample]) -> None:
    cells = np.array([sample.observed.sum() for sample in samples.values()])
    seen, fitted = np.array([(s.observed[1], s.expected[1]) for s in samples.values()]).T / cells
    places = np.arange(len(samples))
    axes.errorbar(
        places, seen, 1.96 * np.sqrt(seen * (1 - seen) / cells), fmt="o", color=style.INK, label="data"
    )
    axes.plot(places, fitted, "_", color=style.VERMILION, markersize=22, markeredgewidth=2, label="model")
    axes.set_xticks(places, [style.shortened(name, 18) for name in samples], **style.LITERAL)
    if sum(map(len, samples)) > 24:
        for text in axes.get_xticklabels():
            text.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(samples) - 0.5), ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.label(axes, y="cells ON")
