"""A sweep: lines or a heat map over a grid, and scatter plots over a table of points."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import NDArray

from cellnoise.plots import style
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, listing, unknown
from cellnoise.sweeps import summary
from cellnoise.sweeps.summary import main_figures, swept_names

_MOST_VARIABLES, _MOST_COLUMNS, _MOST_LINES = 6, 8, 7
_LEGEND_PLACES: Any = ("outside right center", "outside right lower", "outside right upper")


def plot_sweep(table: xr.Dataset, chosen: str | Collection[str] | None, figure: Figure | None) -> Figure:
    """A panel for each variable, or a row of them if the sweep has more dimensions than one can show."""
    names = main_figures(table)[:_MOST_VARIABLES] if chosen is None else checks.names("species", chosen)
    for name in names:
        if name not in table.data_vars or table[name].dtype.kind not in "biuf":
            raise CellNoiseError(unknown("variable", name, main_figures(table)))
    rows = [_panels(table, name) for name in names]
    if not rows:
        raise CellNoiseError("the sweep has no numbers to plot")
    columns = max(map(len, rows))
    if columns == 1:
        columns = 2 if len(rows) == 4 else min(len(rows), 3)
        rows = [[row[0] for row in rows[at : at + columns]] for at in range(0, len(rows), columns)]
    width, height = (3.6, 2.7) if columns < 4 else (2.4, 2.0)
    figure = style.sized(figure, width * columns + 1.4, height * len(rows) + 0.5)
    grid = figure.add_gridspec(len(rows), columns)
    legends: dict[str, Axes] = {}
    for at, row in enumerate(rows):
        for column, (panel, name, against, title) in enumerate(row):
            axes = figure.add_subplot(grid[at, column])
            style.heading(axes, title)
            if lines_by := _draw(axes, panel, name, against):
                legends.setdefault(lines_by, axes)
    for (title, axes), place in zip(legends.items(), _LEGEND_PLACES, strict=False):
        labels = [str(line.get_gid()) for line in axes.lines]
        style.legend(figure, axes.lines, labels, title=title, loc=place)
    failed = int((table["failure"] != "").sum()) if "failure" in table else 0
    title = summary.title(table)
    title += style.first(len(names), len(main_figures(table)), "variables") * (chosen is None)
    return style.title(figure, title + f" ({failed:,} failed)" * bool(failed))


def check_drawable(name: str, sizes: Mapping[str, int]) -> None:
    """A figure shows one or two dimensions, and a short third as a row of panels."""
    long = {dim: size for dim, size in sizes.items() if size > 1}
    if not sizes or len(long) > 3 or (len(long) == 3 and min(long.values()) > _MOST_COLUMNS):
        raise CellNoiseError(
            f"{name} varies over {listing(long) or 'nothing'}, which one figure cannot show; "
            "sweep fewer things at once, or save it and choose one or two dimensions with .sel"
        )


def _panels(table: xr.Dataset, name: str) -> list[tuple[xr.Dataset, str, str | None, str]]:
    """Each panel's data, its variable, the column to scatter it against if any, and its title."""
    axes = [str(dim).removesuffix("_index") for dim in table[name].dims if str(dim).endswith("_index")]
    data = table[[other for other in (name, f"{name}_stderr", *axes) if other in table]]
    if "cell" in data.dims:
        data = data.mean("cell", keep_attrs=True).rename({name: (name := f"mean {name}")})
    single = [dim for dim in data[name].dims if data.sizes[dim] == 1]
    data = data.squeeze(single if data[name].size > 1 else single[1:])
    dims = data[name].dims
    columns = [column for column in swept_names(data) if column not in dims and data[column].ndim]
    if columns and len(dims) == 1:
        varied = [column for column in columns if len(np.unique(data[column])) > 1] or columns
        return [(data, name, column, "") for column in varied[:_MOST_COLUMNS]]
    check_drawable(name, {str(dim): data.sizes[dim] for dim in dims})
    if len(dims) <= 2:
        return [(data, name, None, "")]
    shortest = min(dims, key=data.sizes.__getitem__)
    labels = enumerate(data[shortest].values)
    return [(data.isel({shortest: at}), name, None, f"{shortest} = {_text(label)}") for at, label in labels]


def _draw(axes: Axes, data: xr.Dataset, name: str, against: str | None) -> str | None:
    """Returns the dimension whose values the lines stand for, if they need a legend."""
    values = data[name]
    if against:
        opacity = min(max(500 / values.size, 0.1), 0.9)
        places = _set_axis(axes, "x", data[against].values)
        axes.scatter(places, values, s=10, color=style.BLUE, alpha=opacity, linewidths=0, rasterized=True)
        style.label(axes, against, name)
        return None
    x, *others = sorted(map(str, values.dims), key=lambda dim: (_is_text(data[dim]), -data.sizes[dim]))
    lines_by = others[0] if others else None
    if lines_by and data.sizes[lines_by] > _MOST_LINES and not x.endswith("_index"):
        _draw_heat_map(axes, values, x, lines_by)
        return None
    lines = [data.isel({lines_by: at}) for at in range(data.sizes[lines_by])] if lines_by else [data]
    along = x.removesuffix("_index") if x.removesuffix("_index") in data else x
    _set_axis(axes, "x", data[along].values.ravel())
    for unsorted, colour in zip(lines, style.colours(len(lines)), strict=True):
        line = unsorted if _is_text(data[x]) else unsorted.sortby(unsorted[along])
        places = np.arange(line.sizes[x]) if _is_text(data[x]) else line[along].values
        look = "o" if _is_text(data[x]) else "o-" if len(places) <= 25 else "-"
        label = _text(line[lines_by].item()) if lines_by else None
        axes.plot(places, line[name], look, color=colour, markersize=3.5, linewidth=1.3, gid=label)
        if (errors := line.get(f"{name}_stderr")) is not None:
            axes.vlines(places, line[name] - errors, line[name] + errors, color=colour, linewidth=0.8)
    if limits := _flat_limits(values):
        axes.set_ylim(limits)
    style.label(axes, *(style.with_unit(one, data[one].attrs.get("units")) for one in (along, name)))
    return lines_by if len(lines) <= 2 * _MOST_LINES else None


def _draw_heat_map(axes: Axes, values: xr.DataArray, x: str, y: str) -> None:
    values = values.sortby([dim for dim in (x, y) if dim in values.coords and not _is_text(values[dim])])
    edges = []
    for axis, dim in (("x", x), ("y", y)):
        places = _set_axis(axes, axis, values[dim].values)
        is_log = getattr(axes, f"get_{axis}scale")() == "log"
        even = np.log(places) if is_log else places.astype(float)
        padded = np.pad(even, 1, mode="reflect", reflect_type="odd")
        middles = (padded[1:] + padded[:-1]) / 2
        edges.append(np.exp(middles) if is_log else middles)
    style.label(axes, *(style.with_unit(dim, values[dim].attrs.get("units")) for dim in (x, y)))
    style.heading(axes, f"{values.name}\n{axes.get_title()}".strip())
    mesh = axes.pcolormesh(*edges, values.transpose(y, x).values.astype(float), rasterized=True)
    if limits := _flat_limits(values):
        mesh.set_clim(*limits)
    axes.figure.colorbar(mesh, ax=axes).ax.tick_params(labelsize="small")


def _flat_limits(values: xr.DataArray) -> tuple[float, float] | None:
    """A range for a figure that does not change, whose rounding errors would otherwise fill the panel."""
    low, high = float(values.min()), float(values.max())
    return (low - abs(low) / 10, high + abs(high) / 10) if high - low < 1e-5 * abs(high) else None


def _set_axis(axes: Axes, axis: str, labels: NDArray[Any]) -> NDArray[Any]:
    """Where the labels lie. Words and infinity are evenly spaced, and a wide range is logarithmic."""
    if _is_text(labels):
        distinct = {label: place for place, label in enumerate(dict.fromkeys(labels.tolist()))}
        ticks = getattr(axes, f"set_{axis}ticks")
        ticks(
            range(len(distinct)), [style.shortened(_text(label), 18) for label in distinct], **style.LITERAL
        )
        if axis == "x" and sum(len(_text(label)) + 2 for label in distinct) > 36:
            for text in axes.get_xticklabels():
                text.set(rotation=45, ha="right", rotation_mode="anchor")
        return np.array([distinct[label] for label in labels.tolist()])
    known = labels[~np.isnan(labels)]
    low, middle, high = np.percentile(known.astype(float), [0, 50, 100]) if known.size else (0, 0, 0)
    if 0 < 10 * low <= high and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2):
        getattr(axes, f"set_{axis}scale")("log")
        getattr(axes, f"{axis}axis").set_minor_formatter(NullFormatter())
    else:
        getattr(axes, f"{axis}axis").set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return labels


def _is_text(labels: Any) -> bool:
    return labels.dtype.kind not in "iuf" or bool(np.isinf(labels).any())


def _text(label: Any) -> str:
    return f"{label:.4g}" if isinstance(label, float) else str(label)
