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


def title(table: xr.Dataset) -> str:
    return f"Sweep of {_subject(table)}"


def summary(table: xr.Dataset) -> str:
    """A row for each of the first points, then the failures and the seed."""
    failures = table["failure"].values
    lines = [f"{_subject(table)} at {failures.size:,} point{'s' * (failures.size > 1)}"]
    lines += aligned(point_rows(table, _MOST_ROWS))
    if failures.size > _MOST_ROWS:
        lines.append(f"  and {failures.size - _MOST_ROWS:,} more; save them all with --out")
    closing = f"{np.sum(failures != ''):,} failed, seed {table.attrs['seed']}"
    return "\n".join([*lines, *failure_lines(table), closing])


def point_rows(table: xr.Dataset, most: int) -> list[list[str]]:
    """A header, and the swept values and main figures of the first points."""
    names = swept_names(table)
    shown = [_point(table, number) for number in range(min(table["failure"].size, most))]
    rows = [[*names, *_figures(shown[0])]]
    for one in shown:
        labels = [one[name].item() for name in names]
        rows.append(
            [*(f"{x:.6g}" if isinstance(x, float) else str(x) for x in labels), *_figures(one).values()]
        )
    return rows


def failure_lines(table: xr.Dataset) -> list[str]:
    """Where and why the first points failed."""
    failed = (_point(table, at) for at in np.flatnonzero(table["failure"].values != "")[:_MOST_FAILURES])
    return [
        f"Failed at {described({name: one[name].item() for name in swept_names(table)})}: "
        + one["failure"].item()
        for one in failed
    ]


def _subject(table: xr.Dataset) -> str:
    about = table.attrs
    return f"{about['analysis']}" + "".join(
        f" for {about[k]}" for k in ("species", "condition") if k in about
    )


def _point(table: xr.Dataset, number: int) -> xr.Dataset:
    failures = table["failure"]
    return table.isel(dict(zip(failures.dims, np.unravel_index(number, failures.shape), strict=True)))


def _figures(point: xr.Dataset) -> dict[str, str]:
    """The single numbers at one point. Runs give their mean at the last time, and a ranking its entries."""
    figures = {}
    for name in main_figures(point):
        values = point[name]
        errors = point.get(f"{name}_stderr", xr.zeros_like(values))
        if values.dims in (("cell", "time"), ("statistic", "time")):
            figures[f"mean {name} at {values['time'].values[-1]:g}"] = with_error(*_last_mean(point, name))
        elif values.dims == ("parameter",):
            for label, *pair in zip(values["parameter"].values, values.values, errors.values, strict=True):
                figures[f"{name} by {label}"] = with_error(*pair)
        elif not values.dims:
            figures[name] = with_error(values.item(), errors.item())
    return dict(list(figures.items())[:_MOST_COLUMNS])


def _last_mean(runs: xr.Dataset, name: str) -> tuple[float, float]:
    """The mean of cells or of their summary, and its standard error."""
    last = runs[name].values[:, -1]
    if "cell" not in runs.dims:
        return last[0], last[1] / np.sqrt(runs.attrs.get("cells", np.nan))
    with np.errstate(invalid="ignore"):  # a rule may be infinite
        return last.mean(), last.std() / np.sqrt(max(len(last) - 1, 1))
