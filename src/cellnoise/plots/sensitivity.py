"""A sensitivity analysis: the ranking as bars, beside the matrices over pairs."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure

from cellnoise.plots import style
from cellnoise.variability.sensitivity_result import COMBINATIONS, NoiseSensitivity

_MOST_BARS, _MOST_LABELLED, _LONGEST_NAME = 30, 10, 24


def plot_sensitivity(result: NoiseSensitivity, figure: Figure | None) -> Figure:
    """Red pairs combine constructively, and blue ones destructively."""
    shown = result.ranking[:_MOST_BARS]
    table = result.table.sel(parameter=shown)
    names = [style.shortened(name, _LONGEST_NAME) for name in shown]
    for_names = 0.07 * max(map(len, names))
    panels, side = 3 if result.has_pairs else 1, max(3.4, 0.22 * len(shown) + 1)
    figure = style.sized(figure, panels * (side + for_names) + 1, side + 0.3 + for_names * result.has_pairs)
    grid = figure.add_gridspec(1, panels)
    _draw_bars(figure.add_subplot(grid[0]), table, names)
    if result.has_pairs:
        ratios = table.sel(partner=shown)[list(COMBINATIONS)]
        scale = TwoSlopeNorm(1.0, 0.0, float(np.nanmax(ratios.to_dataarray().values, initial=2.0)))
        matrices = [figure.add_subplot(grid[place]) for place in (1, 2)]
        for axes, kind in zip(matrices, COMBINATIONS, strict=True):
            _draw_matrix(axes, ratios[kind], names, scale)
        figure.colorbar(matrices[0].images[0], ax=matrices, shrink=0.8, label="together / sum of each alone")
    return style.title(figure, result.title + style.first(len(shown), len(result.ranking)))


def _draw_bars(axes: Axes, table: xr.Dataset, names: list[str]) -> None:
    added, errors = table["added"].values, table["added_stderr"].values
    visible = (errors > 1e-3 * abs(added)).any()
    heights = np.nan_to_num(added)
    bars = axes.barh(
        range(len(names)), heights, 0.65, color=style.VERMILION, xerr=errors if visible else None
    )
    axes.bar_label(
        bars, ["failed" if np.isnan(x) else f"{x:.3g}" for x in added], padding=3, fontsize="small"
    )
    axes.set_yticks(range(len(names)), names, **style.LITERAL)
    axes.invert_yaxis()
    axes.margins(x=0.25)
    style.label(axes, "added extrinsic η²" + " ± standard error" * bool(visible))


def _draw_matrix(axes: Axes, ratios: xr.DataArray, names: list[str], scale: TwoSlopeNorm) -> None:
    axes.set_facecolor("#DDDDDD")
    axes.imshow(ratios.values, cmap="RdBu_r", norm=scale)
    few = len(names) <= _MOST_LABELLED
    axes.set_xticks(
        range(len(names)), names, rotation=90 * (max(map(len, names)) > 3 or not few), **style.LITERAL
    )
    axes.set_yticks(range(len(names)), names, **style.LITERAL)
    axes.set_title(f"{ratios.name} fluctuations", fontsize="medium")
    axes.tick_params(labelsize="small", length=0)
    axes.spines[:].set_visible(False)
    for row, column in np.argwhere(np.isfinite(ratios.values)) if few else ():
        value = ratios.values[row, column]
        colour = "white" if abs(scale(value) - 0.5) > 0.3 else style.INK
        axes.text(column, row, f"{value:z.2f}", ha="center", va="center", fontsize="x-small", color=colour)
