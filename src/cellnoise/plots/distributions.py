"""A distribution's marginals, or the joint distribution of two species, as probabilities or as −ln P."""

import math
from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.plots import style
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution

_MOST_PANELS, _COLUMNS = 12, 3
_TABLE_BINS = 400
_HIDDEN, _HIDDEN_IN_LANDSCAPE = 1e-4, 1e-9  # of each mode, at either end


def plot_distribution(
    dist: Distribution, species: str | Collection[str] | None, landscape: bool, figure: Figure | None
) -> Figure:
    """Modes of unknown weight are drawn one by one, each adding up to 1."""
    names = dist.species[:_MOST_PANELS] if species is None else checks.names("species", species)
    if not 0 < len(names) <= _MOST_PANELS:
        raise CellNoiseError(f"name from 1 to {_MOST_PANELS} species to draw, got {len(names)}")
    parts = {"": dist} if dist.basin_weights_known else {f"modes[{i}]": m for i, m in enumerate(dist.modes)}
    is_joint = len(names) == 2 and dist.basin_weights_known
    figure, panels = style.panels(figure, len(names) + is_joint, _COLUMNS, 3.4, 2.7)
    hidden = _HIDDEN_IN_LANDSCAPE if landscape else _HIDDEN
    edges = [_edges(dist, name, hidden) for name in names]
    for axes, name, bins in zip(panels[is_joint:], names, edges, strict=True):
        for (label, part), colour in zip(parts.items(), style.colours(len(parts)), strict=True):
            heights = _heights(part, [name], [bins])
            if landscape:
                axes.plot((bins[1:] + bins[:-1]) / 2, _depths(heights), ".-", ms=2, color=colour, label=label)
            else:
                axes.stairs(heights, bins, fill=True, color=colour, alpha=0.6, label=label)
        axes.set_xlim(bins[0], bins[-1])
        axes.xaxis.set_major_locator(style.whole_ticks(rows.is_whole(dist.values(name))))
        style.label(axes, name, _quantity(dist, [name], landscape))
    if is_joint:
        _draw_joint(figure, panels[0], dist, names, edges, landscape)
    title = f"Distribution by {dist.method}"
    if not dist.basin_weights_known:
        style.legend(panels[0])
        title += ": each mode alone, weights unknown"
    if species is None:
        title += style.first(len(names), len(dist.species), "species")
    return style.title(figure, title)


def _draw_joint(
    figure: Figure,
    axes: Axes,
    dist: Distribution,
    names: tuple[str, ...],
    edges: list[Floats],
    landscape: bool,
) -> None:
    heights = _heights(dist, names, edges).T
    if landscape:
        depths = _depths(heights)
        # Deep enough to show every mode's basin, and no deeper.
        limit = np.nanmin(depths) + 20 - math.log(dist.mode_weights[dist.mode_weights > 0].min())
        top = min(float(np.nanmax(depths)), limit)
        mesh = axes.pcolormesh(*edges, depths, cmap="viridis", vmax=top, rasterized=True)
    else:
        mesh = axes.pcolormesh(*edges, heights, cmap="Blues", vmin=0, rasterized=True)
    style.label(axes, *names)
    style.heading(axes, _quantity(dist, names, landscape))
    bar = figure.colorbar(mesh, ax=axes, extend="max" if landscape else "neither")
    bar.ax.tick_params(labelsize="small")
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=True):
        axis.set_major_locator(style.whole_ticks(rows.is_whole(dist.values(name))))


def _edges(dist: Distribution, name: str, hidden: float) -> Floats:
    """Bins that show every mode, however rare, and leave out the far tails."""
    low = min(mode.quantile(name, hidden) for mode in dist.modes)
    high = max(mode.quantile(name, 1 - hidden) for mode in dist.modes)
    count = int(np.clip(2 * len(dist.states) ** (1 / 3), 30, 120)) if dist.is_sample else _TABLE_BINS
    values = dist.values(name)
    if not rows.is_whole(values):
        return np.histogram_bin_edges([low, high], min(count, 100))
    step = int(np.gcd.reduce((values - low).astype(np.int64))) or 1  # as in a scaled table
    width = step * math.ceil(((high - low) / step + 1) / count)
    return np.arange(low, high + width + step / 2, width) - step / 2


def _heights(dist: Distribution, names: Collection[str], edges: list[Floats]) -> Floats:
    """Probability for each count, or for each unit of a value that is not whole."""
    columns = [dist.values(name) for name in names]
    shown = np.all([(c >= e[0]) & (c <= e[-1]) for c, e in zip(columns, edges, strict=True)], axis=0)
    table = rows.histogram([column[shown] for column in columns], edges, dist.probabilities[shown])
    return table / math.prod(float(axis[1] - axis[0]) for axis in edges)


def _depths(heights: Floats) -> Floats:
    return np.asarray(-np.log(np.where(heights > 0, heights, np.nan)))


def _quantity(dist: Distribution, names: Collection[str], landscape: bool) -> str:
    if landscape:
        return "−ln P"
    return "probability" if all(rows.is_whole(dist.values(name)) for name in names) else "probability density"
