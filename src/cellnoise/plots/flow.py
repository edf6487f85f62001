"""Histograms of flow channels, and the division into OFF and ON."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.estimation.histograms import Histogram
from cellnoise.measurements.channel import Channel, describe_counts
from cellnoise.measurements.flow import FlowSample
from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.measurements.on_fraction_series import series_of
from cellnoise.plots import style
from cellnoise.runtime.errors import CellNoiseError

_COLUMNS, _MOST_PANELS = 4, 48


def plot_flow(sample: FlowSample, figure: Figure | None) -> Figure:
    """A panel for each channel."""
    channels = [sample.channel(name) for name in sample.channels[:_MOST_PANELS]]
    title = f"{sample.source}: {len(sample):,} events"
    title += f", {sample.gated_out:,} more gated out" * bool(sample.gated_out)
    return _plot_channels(
        channels, title + style.first(len(channels), len(sample.channels), "channels"), figure
    )


def plot_channel(channel: Channel, figure: Figure | None) -> Figure:
    return _plot_channels([channel], describe_counts(channel.counts), figure)


def _plot_channels(channels: list[Channel], title: str, figure: Figure | None) -> Figure:
    figure, panels = style.panels(figure, len(channels), _COLUMNS, 3, 2.3)
    for axes, channel in zip(panels, channels, strict=True):
        style.label(axes, channel.name, "share per decade")
        try:
            _draw(axes, channel.log_histogram(), math.inf)
        except CellNoiseError:
            axes.text(
                0.5, 0.5, "too few different values", ha="center", color=style.GREY, transform=axes.transAxes
            )
            axes.set(xticks=[], yticks=[])
    return style.title(figure, title)


def plot_on_fraction(result: MeasuredOnFraction, figure: Figure | None) -> Figure:
    figure = style.sized(figure, 7, 4.2)
    axes = figure.add_subplot()
    _draw(axes, result.histogram, math.inf if result.unimodal else result.threshold)
    if result.mixture:
        x = np.linspace(result.histogram.edges[0], result.histogram.edges[-1], 400)
        axes.plot(10**x, result.mixture.densities(x), color=style.INK, linewidth=0.7, linestyle=":")
        axes.plot(10**x, result.mixture.pdf(x), color=style.INK, linewidth=1.2, label="mixture")
    if not result.unimodal:
        axes.axvline(
            result.threshold, color=style.VERMILION, linestyle="--", label=f"threshold {result.threshold:.4g}"
        )
    if result.mixture or not result.unimodal:
        style.legend(axes)
    style.label(axes, f"{result.channel}\n{describe_counts(result.counts)}", "share of cells per decade")
    axes.xaxis.label.set_fontsize("small")
    return style.title(figure, f"{result.channel}: {result.verdict}")


def plot_on_fractions(table: xr.Dataset, figure: Figure | None) -> Figure:
    """A panel for each sample, all on one scale."""
    series = series_of(table)
    shown = list(series.items())[:_MOST_PANELS]
    figure, panels = style.panels(figure, len(shown), _COLUMNS, 3, 2.3)
    edges = np.concatenate([result.histogram.edges for _, result in shown])
    for axes, (name, result) in zip(panels, shown, strict=True):
        _draw(axes, result.histogram, math.inf if result.unimodal else result.threshold)
        style.log_x(axes, 10 ** edges.min(), 10 ** edges.max())
        if not result.unimodal:
            axes.axvline(result.threshold, color=style.VERMILION, linestyle="--")
        verdict = "one population" if result.unimodal else f"{result.fraction:.1%} ON"
        style.label(axes, f"{style.shortened(name, 28)}\n{verdict}", "share per decade")
    return style.title(figure, shown[0][1].channel + style.first(len(shown), len(series), "files"))


def _draw(axes: Axes, data: Histogram, threshold: float) -> None:
    """The events within range, and in words those beyond it."""
    on = 10**data.centres > threshold
    for part, colour in ((~on, style.GREY if on.any() else style.BLUE), (on, style.BLUE)):
        axes.stairs(data.density * part, 10**data.edges, fill=True, color=colour, alpha=0.6, linewidth=0)
    margin = 0.03 * np.ptp(data.edges)
    style.log_x(axes, 10 ** (data.edges[0] - margin), 10 ** (data.edges[-1] + margin))
    below, above = data.counts[[0, -1]] / data.total
    if below >= 0.001:
        axes.set_title(f"← {below:.1%} below", loc="left", fontsize="small", color=style.INK)
    if above >= 0.001:
        axes.set_title(f"{above:.1%} above →", loc="right", fontsize="small", color=style.INK)
