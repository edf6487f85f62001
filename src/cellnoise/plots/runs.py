"""Simulated runs: each variable over time, beside its distribution at the last time; or their summary."""

import math
from collections.abc import Collection
from itertools import islice
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cellnoise.plots import style
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, unknown

_DEFAULT_PANELS = 12
_MOST_PANELS = 60

_ROWS = 6
_BAND = (5, 95)
_CELLS_FOR_A_BAND = (20, 20_000)  # fewer have no such percentiles, and more do not move them visibly
_TIMES_DRAWN = 2000
_MOST_VALUES = 2**25  # of one variable; runs on disk can be larger than memory
_STATISTICS = ["mean", "sd", "min", "max"]
_MOST_BINS = 50
_BINNED = (0.5, 99.5)  # percentiles; further out, bars too low to see would squeeze all else into a corner
_CELL_COLOURS = (style.ORANGE, style.GREEN, style.PURPLE)


def plot_runs(
    runs: xr.Dataset, species: str | Collection[str] | None, cells: int, figure: Figure | None
) -> Figure:
    """A panel for each variable, with the fluctuating rates last."""
    names, traced = _chosen(runs, species), checks.whole_number("cells", cells, at_most=1000)
    shown = _over_rows_and_time(runs[names])
    times, unit = shown["time"].values, shown["time"].attrs.get("units")
    total = runs.sizes.get("cell", 1) if "cell" in shown.dims else runs.attrs.get("cells", 0)
    title = "Summary of " * ("cell" not in shown.dims) + (
        f"{total:,} cell{'s' * (total > 1)}" if total else "cells"
    )
    title += f" of {runs.attrs['model']}" if "model" in runs.attrs else ""
    if len(times) > 1:
        figure = _plot_over_time(shown, traced, figure)
    else:
        figure = _plot_one_time(shown, figure)
        title += f" at time {times[-1]:g} {unit or ''}".rstrip()
    if "cell" in shown.dims and shown.sizes["cell"] < total:
        title += f"; the first {shown.sizes['cell']:,} are drawn"
    if species is None and len(names) < len(runs.data_vars):
        title += f" ({len(names)} of {len(runs.data_vars):,} variables; choose others by species)"
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        style.legend(figure, handles, labels, loc="outside lower center", ncols=3)
    return style.title(figure, title)


def _plot_over_time(runs: xr.Dataset, traced: int, figure: Figure | None) -> Figure:
    widths = [4.0, 1.2] if runs.sizes.get("cell", 1) > 1 else [5.0]
    columns = math.ceil(len(runs) / _ROWS)
    rows = math.ceil(len(runs) / columns)
    figure = style.sized(figure, columns * (sum(widths) + 1), rows * (1.35 if rows > 1 else 2.6) + 0.9)
    grid = figure.add_gridspec(rows, columns * len(widths), width_ratios=widths * columns)
    times, unit = runs["time"].values, runs["time"].attrs.get("units")
    for place, (name, variable) in enumerate(runs.items()):
        column, row = divmod(place, rows)
        lowest, values, colour = row == rows - 1 or place == len(runs) - 1, variable.values, _colour(variable)
        axes = figure.add_subplot(grid[row, column * len(widths)])
        if "cell" in runs.dims:
            _draw_trajectories(axes, times, values, traced, colour)
        else:
            _draw_summary(axes, times, values, colour)
        axes.set_xlim(times[0], times[-1])
        axes.locator_params(axis="x", nbins=5)
        axes.yaxis.set_major_locator(style.whole_ticks(values.dtype.kind != "f"))
        style.label(axes, style.with_unit("time", unit) * lowest, str(name))
        axes.tick_params(labelbottom=lowest)
        if len(widths) > 1:
            side = figure.add_subplot(grid[row, 2 * column + 1], sharey=axes)
            _draw_histogram(side, values[:, -1], colour, "horizontal")
            style.label(side, "final fraction\nof cells" * lowest)
            side.tick_params(labelleft=False)
    figure.align_ylabels()
    return figure


def _plot_one_time(runs: xr.Dataset, figure: Figure | None) -> Figure:
    has_cells = "cell" in runs.dims
    figure, panels = style.panels(figure, len(runs), 3, 3.4, 2.2 if has_cells else 1.1)
    for axes, (name, variable) in zip(panels, runs.items(), strict=True):
        if has_cells:
            _draw_histogram(axes, variable.values[:, -1], _colour(variable), "vertical")
        else:
            mean, low, high, least, most = _spread(variable.values[:, -1])
            axes.plot([least, most], [0, 0], "|:", color=style.GREY, label="min and max")
            axes.barh(0, high - low, left=low, color=_colour(variable), alpha=0.18, label="mean ± SD")
            axes.plot(mean, 0, "o", color=style.INK, label="mean")
            axes.set(yticks=[], ylim=(-1.2, 1.2))
            axes.spines["left"].set_visible(False)
        style.label(axes, str(name), "fraction of cells" * has_cells)
    return figure


def bin_edges(values: NDArray[Any]) -> Floats:
    """Edges for a histogram. For counts, every bin holds equally many whole numbers."""
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind != "f":
        width = math.ceil((high - low + 1) / min(_MOST_BINS, max(math.sqrt(values.size), 15)))
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if math.isclose(low, high):
        half = abs(low) / 100 or 0.5
        return np.array([low - half, high + half])
    return np.linspace(low, high, min(_MOST_BINS, math.ceil(math.sqrt(values.size))) + 1)


def _over_rows_and_time(runs: xr.Dataset) -> xr.Dataset:
    """The rows are cells or statistics. A dimension that a selection has dropped is put back."""
    rows = next((name for name in ("statistic", "statistic.summary") if name in runs.coords), "cell")
    if "time" not in runs.coords or set(runs.dims) - {rows, "time"} or 0 in runs.sizes.values():
        raise CellNoiseError(f"expected runs over cell and time, got the sizes {dict(runs.sizes)}")
    if rows != "cell" and runs[rows].values.tolist() != _STATISTICS:
        raise CellNoiseError(f"a summary is drawn whole; keep its {', '.join(_STATISTICS)}, in this order")
    if "cell" in runs.dims:
        runs = runs.isel(cell=slice(max(_MOST_VALUES // runs["time"].size, 1)))
    runs = runs.expand_dims([dim for dim in (rows, "time") if dim not in runs.dims])
    if any(variable.ndim < 2 for variable in runs.values()):
        (runs,) = xr.broadcast(runs)
    return runs.transpose(rows, "time")


def _colour(variable: xr.DataArray) -> str:
    return style.VERMILION if _is_rate(variable) else style.BLUE


def _is_rate(variable: xr.DataArray) -> bool:
    return variable.attrs.get("kind") == "parameter"


def _changes(variable: xr.DataArray) -> bool:
    """Judged by as many cells as are drawn. An SD of 0 is left out of a summary."""
    cells = _MOST_VALUES // variable.sizes.get("time", 1) + 1
    seen = variable.isel(cell=slice(cells), statistic=slice(2, None), missing_dims="ignore").values
    return not seen.size or bool(seen.min() != seen.max())


def _chosen(runs: xr.Dataset, species: str | Collection[str] | None) -> list[str]:
    known = [str(name) for name in runs.data_vars]
    if species is None:
        rates = [name for name in known if _is_rate(runs[name])][: _MOST_PANELS // 2]
        others = [name for name in known if not _is_rate(runs[name])]
        room = max(_DEFAULT_PANELS - len(rates), _DEFAULT_PANELS // 2)
        if len(others) > room:  # SBML models have many rules that only work out a constant
            others = list(islice((name for name in others if _changes(runs[name])), room)) or others[:room]
        names = others + rates
    else:
        names = list(checks.names("species", species))
    for name in names:
        if name not in known:
            raise CellNoiseError(unknown("recorded variable", name, known))
    if not 1 <= len(names) <= _MOST_PANELS:
        raise CellNoiseError(f"a figure shows from 1 to {_MOST_PANELS} variables, got {len(names)}")
    return names


def _draw_trajectories(axes: Axes, times: Floats, values: NDArray[Any], traced: int, colour: str) -> None:
    cells, counts = len(values), values.dtype.kind != "f"
    steps = "steps-post" if counts and len(times) <= _TIMES_DRAWN else "default"
    if cells == 1:
        axes.plot(*_outline(times, values[0]), color=colour, linewidth=0.9, drawstyle=steps)
    else:
        for cell, path in enumerate(values[:traced]):
            look: dict[str, Any] = {"color": _CELL_COLOURS[cell % len(_CELL_COLOURS)], "drawstyle": steps}
            axes.plot(*_outline(times, path), linewidth=0.7, label=None if cell else "single cells", **look)
        with np.errstate(invalid="ignore"):  # a rule may be infinite
            axes.plot(*_outline(times, values.mean(axis=0)), color=style.INK, linewidth=1.6, label="mean")
            if cells >= _CELLS_FOR_A_BAND[0]:
                _draw_band(axes, times, values[:: math.ceil(cells / _CELLS_FOR_A_BAND[1])], colour)


def _draw_summary(axes: Axes, times: Floats, statistics: Floats, colour: str) -> None:
    at = _thinned(len(times))
    mean, low, high, least, most = _spread(statistics)
    axes.plot(*_outline(times, mean), color=style.INK, linewidth=1.6, label="mean")
    axes.fill_between(times[at], low[at], high[at], color=colour, alpha=0.18, linewidth=0, label="mean ± SD")
    for extreme, name in ((least, "min and max"), (most, None)):
        axes.plot(*_outline(times, extreme), ":", color=style.GREY, linewidth=0.9, label=name)


def _spread(statistics: Floats) -> tuple[Floats, ...]:
    """The mean, the ends of its band, and the extremes. The band stops where there are no more cells."""
    mean, sd, least, most = statistics
    with np.errstate(invalid="ignore"):  # a rule may be infinite
        return mean, np.maximum(mean - sd, least), np.minimum(mean + sd, most), least, most


def _thinned(times: int) -> NDArray[Any]:
    """The places of as many times as a band needs."""
    return np.unique(np.append(np.arange(0, times, math.ceil(times / _TIMES_DRAWN)), times - 1))


def _draw_band(axes: Axes, times: Floats, values: NDArray[Any], colour: str) -> None:
    at = _thinned(len(times))
    low, high = np.percentile(values[:, at], _BAND, axis=0, method="inverted_cdf")
    name = f"{_BAND[0]}th to {_BAND[1]}th percentile"
    axes.fill_between(times[at], low, high, color=colour, alpha=0.18, linewidth=0, label=name)


def _outline(times: Floats, path: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """A path cut down to what a page can show, keeping each stretch's extremes so that no spike is lost."""
    if len(times) <= _TIMES_DRAWN:
        return times, path
    starts = np.unique(np.searchsorted(times, np.linspace(times[0], times[-1], _TIMES_DRAWN)))
    extremes = np.column_stack([np.fmin.reduceat(path, starts), np.fmax.reduceat(path, starts)])
    return times[starts].repeat(2), extremes.ravel()


def _draw_histogram(
    axes: Axes, values: NDArray[Any], colour: str, orientation: Literal["vertical", "horizontal"]
) -> None:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return
    low, high = np.percentile(finite, _BINNED, method="inverted_cdf")
    edges = bin_edges(finite[(finite >= low) & (finite <= high)])
    fractions = np.histogram(finite, edges)[0] / values.size
    axes.stairs(fractions, edges, orientation=orientation, fill=True, color=colour, alpha=0.6, linewidth=0)
    if orientation == "vertical" and values.dtype.kind != "f":
        axes.xaxis.set_major_locator(style.whole_ticks())
