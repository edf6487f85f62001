"""The printed summaries that say more than a result's own `repr`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise import Autocorrelation, NoiseDecomposition, NoiseSensitivity, ResponseTimes

_MOST_ROWS = 20


def with_facts(result: NoiseDecomposition | Autocorrelation) -> str:
    """The figures, and how they were found."""
    return f"{result}\n{facts(result.details)}".rstrip()


def facts(details: Mapping[str, object]) -> str:
    """The numbers among a result's details, on one line."""
    return ", ".join(
        f"{key.replace('_', '-')} "
        + format(value, ".3g" if isinstance(value, float) else "" if key == "seed" else ",")
        for key, value in details.items()
        if isinstance(value, int | float)
    )


def reporters_summary(result: NoiseDecomposition) -> str:
    details = result.details
    lines = [repr(result), "{cells:,} cells, {resamples:,} resamples, seed {seed}".format(**details)]
    if details["incomplete"]:
        lines.append(f"Left out for lack of a value: {details['incomplete']:,}")
    if result.squared_limits and result.squared_limits[1].extrinsic < 0:
        lines.append("The reporters are anticorrelated, so they are not the independent copies assumed.")
    return "\n".join(lines)


def response_summary(result: ResponseTimes) -> str:
    return f"{result}\nseed {result.seed}, events {result.events:,}"


def sensitivity_summary(result: NoiseSensitivity) -> str:
    return f"{result}\nseed {result.table.attrs['seed']}"


def runs_summary(runs: xr.Dataset) -> str:
    """What was run, and where the cells ended up."""
    cells, about = runs.sizes.get("cell") or runs.attrs["cells"], runs.attrs
    end = f"{runs['time'].values[-1]:g} {runs['time'].attrs.get('units', '')}".strip()
    rows = {"": ["mean", "SD", "min", "max"]} if cells > 1 else {}
    names = [str(name) for name in runs.data_vars][:_MOST_ROWS]
    rows |= {name: _last_figures(runs[name], cells) for name in names}
    width = max(map(len, rows))
    lines = [f"{cells:,} cell{'s' * (cells > 1)} of {about.get('model', 'the model')} at time {end}"]
    lines += [f"  {name:<{width}}" + "".join(f" {field:>12}" for field in row) for name, row in rows.items()]
    if hidden := len(runs.data_vars) - len(names):
        lines.append(f"  and {hidden:,} more; choose with --species")
    closing = [f"method {about['method']}"]
    closing += [f"{about['events']:,} reactions fired"] if about.get("events") else []
    closing += [f"{about['steps']:,} steps"] if about.get("steps") else []
    closing += [f"seed {about['seed']}"] if "seed" in about else []
    return "\n".join([*lines, ", ".join(closing)])


def _last_figures(variable: xr.DataArray, cells: int) -> list[str]:
    """The mean, SD, min and max at the last time, or the one cell's value."""
    import numpy as np

    figures = last = variable.isel(time=-1).values
    if cells == 1:
        figures = last[:1]
    elif "cell" in variable.dims:
        with np.errstate(all="ignore"):  # a rule may be infinite or NaN
            figures = np.array([last.mean(), (last - last[0]).std(ddof=1), last.min(), last.max()])
    return [f"{x:.0f}" if float(x).is_integer() and abs(x) < 1e12 else f"{x:.5g}" for x in figures]
