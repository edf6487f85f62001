"""Reading a sweep's table: what was swept, which of its figures to show, and those as text."""

import numpy as np
import xarray as xr

from cellnoise.runtime.wording import aligned, with_error
from cellnoise.sweeps.points import described
from cellnoise.variability.result import Figures

_BOOKKEEPING = ("seed", "events", "until", "mean_at_least")
_MOST_ROWS, _MOST_COLUMNS, _MOST_FAILURES = 30, 8, 3


def swept_names(table: xr.Dataset) -> list[str]:
    """The swept names that the table still has."""
    return [name for name in table.attrs["swept"].split(",") if name in table.coords]


def main_figures(table: xr.Dataset) -> list[str]:
    """The variables worth a column or a panel, without their errors and the facts about the runs."""
    names = [str(name) for name, array in table.data_vars.items() if array.dtype.kind in "biuf"]
    if "added" in names and "parameter" in table["added"].coords:
        return ["added"]
    if table.attrs.get("analysis") == "autocorrelation":
        return [name for name in ("total", "lifetime", "integral_time") if name in names] or names
    if set(Figures._fields) <= set(names):
        return list(Figures._fields)
    axes = [name for name in names if f"{name}_index" in table.dims]
    chosen = [name for name in names if name not in (*_BOOKKEEPING, *axes) and not name.endswith("_stderr")]
    if table.attrs.get("analysis") == "response_times":
        chosen = [name for name in chosen if "cell" not in table[name].dims]
    return chosen or names


def summary(table: xr.Dataset) -> str:
    """A row for each of the first points, then the failures and the seed."""
    names, about, failures = swept_names(table), table.attrs, table["failure"]

    def point(number: int) -> xr.Dataset:
        return table.isel(dict(zip(failures.dims, np.unravel_index(number, failures.shape), strict=True)))

    shown = [point(number) for number in range(min(failures.size, _MOST_ROWS))]
    rows = [[*names, *_figures(shown[0])]]
    for one in shown:
        labels = [one[name].item() for name in names]
        rows.append(
            [*(f"{x:.6g}" if isinstance(x, float) else str(x) for x in labels), *_figures(one).values()]
        )
    subject = "".join(f" for {about[key]}" for key in ("species", "condition") if key in about)
    lines = [f"{about['analysis']}{subject} at {failures.size:,} point{'s' * (failures.size > 1)}"]
    lines += aligned(rows)
    if hidden := failures.size - len(shown):
        lines.append(f"  and {hidden:,} more; save them all with --out")
    failed = np.flatnonzero(failures.values != "")
    for one in map(point, failed[:_MOST_FAILURES]):
        lines.append(
            f"Failed at {described({name: one[name].item() for name in names})}: {one['failure'].item()}"
        )
    return "\n".join([*lines, f"{len(failed):,} failed, seed {about['seed']}"])


def _figures(point: xr.Dataset) -> dict[str, str]:
    """The single numbers at one point. Runs give their mean at the last time, and a ranking its entries."""
    figures = {}
    for name in main_figures(point):
        values = point[name]
        errors = point.get(f"{name}_stderr", xr.zeros_like(values))
        if values.dims == ("cell", "time"):
            figures[f"mean {name} at {values['time'].values[-1]:g}"] = with_error(values.values[:, -1].mean())
        elif values.dims == ("parameter",):
            for label, *pair in zip(values["parameter"].values, values.values, errors.values, strict=True):
                figures[f"{name} by {label}"] = with_error(*pair)
        elif not values.dims:
            figures[name] = with_error(values.item(), errors.item())
    return dict(list(figures.items())[:_MOST_COLUMNS])
