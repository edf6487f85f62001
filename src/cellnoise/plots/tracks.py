"""Tracks over time, with their divisions, beside the distribution of their values."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cellnoise.measurements.tracks import Tracks
from cellnoise.plots import style

_MOST_DRAWN = 300


def plot_tracks(tracks: Tracks, figure: Figure | None) -> Figure:
    figure = style.sized(figure, 7.2, 3.8)
    axes, side = figure.subplots(1, 2, sharey=True, width_ratios=(5, 1))
    shown = np.unique(np.linspace(0, tracks.pieces - 1, _MOST_DRAWN).round().astype(int))
    points, offsets = np.column_stack([tracks.time, tracks.value]), tracks.offsets
    lines = {piece: points[offsets[piece] : offsets[piece + 1]] for piece in shown}
    axes.add_collection(LineCollection(list(lines.values()), colors=style.GREY, linewidths=0.5, alpha=0.4))
    longest = shown[np.argsort(-tracks.lengths[shown], kind="stable")]
    for piece, colour in zip(longest, style.colours(5), strict=False):
        axes.plot(*lines[piece].T, color=colour, linewidth=1.2)
    axes.plot(*points[offsets[shown[tracks.lengths[shown] == 1]]].T, ".", color=style.GREY, markersize=2)
    ends = points[offsets[shown[tracks.divided[shown]] + 1] - 1]
    if len(ends):
        axes.plot(*ends.T, "o", color=style.INK, markerfacecolor="white", markersize=3.5, label="division")
        style.legend(figure, loc="outside lower right")

    positive = tracks.value[tracks.value > 0]
    hidden = len(tracks.value) - len(positive)
    logarithmic = hidden < 0.5 * len(positive) and positive.max() > 20 * positive.min()
    if logarithmic:
        axes.set_yscale("log", nonpositive="mask")
    bins = np.geomspace(positive.min(), positive.max(), 61).tolist() if logarithmic else 60
    side.hist(tracks.value, bins, orientation="horizontal", color=style.GREY)
    style.label(axes, f"time ({tracks.time_unit})", tracks.columns["value"])
    style.label(side, "points")
    sample = f"; {len(shown)} of {tracks.pieces:,} pieces drawn" * (len(shown) < tracks.pieces)
    sample += f"; {hidden:,} values at or below 0 not shown" * bool(logarithmic and hidden)
    return style.title(figure, f"{len(tracks):,} tracks{sample}")
