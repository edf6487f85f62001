"""Histograms of flow channels, and the division into OFF and ON."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.estimation.histograms import Histogram
from cellnoise.measurements.channel import Channel, describe_counts
from cellnoise.measurements.flow import FlowSample
from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.plots.style import BLUE, GREY, INK, LITERAL, VERMILION, label, sized
from cellnoise.runtime.errors import CellNoiseError

_COLUMNS, _MOST_PANELS = 4, 48


def plot_flow(result: FlowSample | Channel | MeasuredOnFraction, figure: Figure | None) -> Figure:
    """A panel for each channel, or one for an ON fraction."""
    if isinstance(result, MeasuredOnFraction):
        return _plot_on_fraction(result, figure)
    if isinstance(result, Channel):
        channels, title = [result], describe_counts(result.counts)
    else:
        channels = [result.channel(name) for name in result.channels[:_MOST_PANELS]]
        title = f"{result.source}: {len(result):,} events, {result.gated_out:,} more gated out"
        title += f"; the first {_MOST_PANELS} channels" * (len(result.channels) > _MOST_PANELS)
    columns = min(len(channels), _COLUMNS)
    rows = math.ceil(len(channels) / columns)
    figure = sized(figure, max(3 * columns, 7), 2.3 * rows + 0.6)
    figure.suptitle(title, fontsize="medium", **LITERAL)
    for at, channel in enumerate(channels):
        axes = figure.add_subplot(rows, columns, at + 1)
        label(axes, channel.name, "share per decade" * (at % columns == 0))
        try:
            _draw(axes, channel.log_histogram(), math.inf)
        except CellNoiseError:
            axes.text(0.5, 0.5, "too few different values", ha="center", color=GREY, transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
    return figure


def _plot_on_fraction(result: MeasuredOnFraction, figure: Figure | None) -> Figure:
    figure = sized(figure, 7, 4.2)
    axes = figure.add_subplot()
    _draw(axes, result.histogram, math.inf if result.unimodal else result.threshold)
    if result.mixture:
        x = np.linspace(result.histogram.edges[0], result.histogram.edges[-1], 400)
        axes.plot(10**x, result.mixture.densities(x), color=INK, linewidth=0.7, linestyle=":")
        axes.plot(10**x, result.mixture.pdf(x), color=INK, linewidth=1.2, label="mixture")
    if not result.unimodal:
        axes.axvline(
            result.threshold, color=VERMILION, linestyle="--", label=f"threshold {result.threshold:.4g}"
        )
    if result.mixture or not result.unimodal:
        axes.legend(frameon=False, fontsize="small")
    label(axes, f"{result.channel}\n{describe_counts(result.counts)}", "share of cells per decade")
    axes.xaxis.label.set_fontsize("small")
    figure.suptitle(f"{result.channel}: {result.verdict}", **LITERAL)
    return figure


def _draw(axes: Axes, data: Histogram, threshold: float) -> None:
    """The events within range, and in words those beyond it."""
    on = 10**data.centres > threshold
    for part, colour in ((~on, GREY if on.any() else BLUE), (on, BLUE)):
        axes.stairs(data.density * part, 10**data.edges, fill=True, color=colour, alpha=0.6, linewidth=0)
    axes.set_xscale("log")
    axes.tick_params(which="minor", labelbottom=np.ptp(data.edges) < 0.5, labelsize="x-small")
    below, above = data.counts[[0, -1]] / data.total
    if below >= 0.001:
        axes.set_title(f"← {below:.1%} below", loc="left", fontsize="small", color=INK)
    if above >= 0.001:
        axes.set_title(f"{above:.1%} above →", loc="right", fontsize="small", color=INK)
