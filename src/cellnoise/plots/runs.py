"""Simulated runs: each variable over time, beside its distribution at the last time."""

import math
from collections.abc import Collection
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from cellnoise.plots import style
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, unknown

DEFAULT_PANELS = 12
MOST_PANELS = 60

_ROWS = 6
_BAND = (5, 95)
_CELLS_FOR_A_BAND = (20, 20_000)  # fewer have no such percentiles, and more do not move them visibly
_TIMES_DRAWN = 2000
_MOST_BINS = 50
_BINNED = (0.5, 99.5)  # percentiles; further out, bars too low to see would squeeze all else into a corner
_CELL_COLOURS = (style.ORANGE, style.GREEN, style.PURPLE)


def plot_runs(
    runs: xr.Dataset, species: str | Collection[str] | None, cells: int, figure: Figure | None
) -> Figure:
    """A panel for each variable, with the fluctuating rates last."""
    runs = _over_cell_and_time(runs)
    names, traced = _chosen(runs, species), checks.whole_number("cells", cells, at_most=1000)
    over_time = runs.sizes["time"] > 1
    widths = ([4.0, 1.2] if runs.sizes["cell"] > 1 else [5.0]) if over_time else [2.8]
    columns = math.ceil(len(names) / _ROWS) if over_time else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    row_height = (1.35 if over_time else 2.2) if rows > 1 else 2.6
    figure = style.sized(figure, max(columns * (sum(widths) + 1), 5), rows * row_height + 0.9)
    grid = figure.add_gridspec(rows, columns * len(widths), width_ratios=widths * columns)
    times, unit = runs["time"].values, runs["time"].attrs.get("units")

    for place, name in enumerate(names):
        values = runs[name].values
        colour = style.VERMILION if _is_rate(runs[name]) else style.BLUE
        if not over_time:
            axes = figure.add_subplot(grid[place])
            _draw_histogram(axes, values[:, -1], colour, "vertical")
            style.label(axes, name, "fraction of cells")
            continue
        column, row = divmod(place, rows)
        lowest = row == rows - 1 or name == names[-1]
        axes = figure.add_subplot(grid[row, column * len(widths)])
        _draw_trajectories(axes, times, values, traced, colour)
        style.label(axes, ("time" + f" ({unit})" * bool(unit)) * lowest, name)
        axes.tick_params(labelbottom=lowest)
        if len(widths) > 1:
            side = figure.add_subplot(grid[row, 2 * column + 1], sharey=axes)
            _draw_histogram(side, values[:, -1], colour, "horizontal")
            style.label(side, "final fraction\nof cells" * lowest)
            side.tick_params(labelleft=False)

    figure.align_ylabels()
    title = f"{runs.sizes['cell']:,} cell" + "s" * (runs.sizes["cell"] > 1)
    title += f" of {runs.attrs['model']}" if "model" in runs.attrs else ""
    title += "" if over_time else f" at time {times[-1]:g} {unit or ''}".rstrip()
    if species is None and len(names) < len(runs.data_vars):
        title += f" ({len(names)} of {len(runs.data_vars):,} variables; choose others by species)"
    figure.suptitle(title, fontsize="medium", **style.LITERAL)
    if len(widths) > 1:
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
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


def _over_cell_and_time(runs: xr.Dataset) -> xr.Dataset:
    """Put back a dimension that selecting one cell or one time has dropped."""
    if "time" not in runs.coords or set(runs.dims) - {"cell", "time"} or 0 in runs.sizes.values():
        raise CellNoiseError(f"expected runs over cell and time, got the sizes {dict(runs.sizes)}")
    runs = runs.expand_dims([dim for dim in ("cell", "time") if dim not in runs.dims])
    return xr.broadcast(runs)[0].transpose("cell", "time")


def _is_rate(variable: xr.DataArray) -> bool:
    return variable.attrs.get("kind") == "parameter"


def _chosen(runs: xr.Dataset, species: str | Collection[str] | None) -> list[str]:
    known = [str(name) for name in runs.data_vars]
    if species is None:
        rates = [name for name in known if _is_rate(runs[name])][: MOST_PANELS // 2]
        others = [name for name in known if not _is_rate(runs[name])]
        names = others[: max(DEFAULT_PANELS - len(rates), DEFAULT_PANELS // 2)] + rates
    else:
        names = list(checks.names("species", species))
    for name in names:
        if name not in known:
            raise CellNoiseError(unknown("recorded variable", name, known))
    if not 1 <= len(names) <= MOST_PANELS:
        raise CellNoiseError(f"a figure shows from 1 to {MOST_PANELS} variables, got {len(names)}")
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
    axes.set_xlim(times[0], times[-1])
    axes.locator_params(axis="x", nbins=5)
    axes.yaxis.set_major_locator(
        MaxNLocator(5, integer=counts, steps=[1, 2, 5, 10], min_n_ticks=1 if counts else 2)
    )


def _draw_band(axes: Axes, times: Floats, values: NDArray[Any], colour: str) -> None:
    every = math.ceil(len(times) / _TIMES_DRAWN)
    at = np.unique(np.append(np.arange(0, len(times), every), len(times) - 1))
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
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
