"""Where an ensemble's parts go: into memory, into a NetCDF file, or into running summaries."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cellnoise.formats.result_netcdf import seal
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.files import PathLike, replacing
from cellnoise.simulation.parts import Arrays, Ensemble

STATISTICS = ("mean", "sd", "min", "max")
Pieces = Iterable[tuple[range, Arrays]]


def fill(arrays: Mapping[str, Any], pieces: Pieces) -> None:
    for numbers, values in pieces:
        for name, array in arrays.items():
            array[numbers.start : numbers.stop] = values[name]


def on_disk(
    path: PathLike,
    frame: xr.Dataset,
    ensemble: Ensemble,
    kinds: Mapping[str, str],
    pieces: Pieces,
    details: Mapping[str, Any],
) -> xr.Dataset:
    """Write the runs with the coordinates of `frame`, and open them lazily. The pieces fill `details`."""
    import h5netcdf

    from cellnoise.formats.results import save_result

    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() != ".nc" or Path(path).is_dir():
        raise CellNoiseError(f"out must be the name of a file that ends in .nc, got {path!r}")
    with replacing(path) as scratch:
        size = 8 * frame.sizes["cell"] * frame.sizes["time"] * len(kinds)
        if size > (free := shutil.disk_usage(scratch).free):
            raise CellNoiseError(
                f"{path} needs {size / 1e9:,.3g} GB and {free / 1e9:.3g} GB of disk is free; record less, "
                "or keep only summaries (summary=True, or --summary)"
            )
        save_result(frame, scratch)
        with h5netcdf.File(scratch, "a") as file:
            stored = {
                name: file.create_variable(name, ("cell", "time"), ensemble.types[name]) for name in kinds
            }
            for name, variable in stored.items():
                variable.attrs["kind"] = kinds[name]
            fill(stored, pieces)
            file.attrs.update(details)
        seal(scratch)
    runs = xr.open_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False, cache=False)
    runs.attrs = {**details, **frame.attrs}
    return runs


def relabel(path: PathLike, runs: xr.Dataset) -> None:
    """Write the present times and attributes of streamed runs into their file, which must be closed."""
    import h5netcdf

    with h5netcdf.File(path, "a") as file:
        file["time"][:] = runs["time"].values
        file.attrs.update(runs.attrs)
    seal(Path(path))


def moments(values: NDArray[Any]) -> Floats:
    """Over cells: the mean, the sum of squared deviations, the least and the greatest."""
    with np.errstate(all="ignore"):  # a rule may be infinite or NaN
        return np.array([values.mean(0), values.var(0) * len(values), values.min(0), values.max(0)])


def summaries(pieces: Pieces) -> Arrays:
    """The STATISTICS of each name. Parts are merged in the order of their cells, whenever they come."""
    total: Arrays = {}
    early, cells = {}, 0
    for numbers, values in pieces:
        early[numbers.start] = len(numbers), values
        while cells in early:
            added, values = early.pop(cells)
            total = {n: _merged(total[n], cells, v, added) for n, v in values.items()} if cells else values
            cells += added
    for figures in total.values():
        figures[1] = np.sqrt(figures[1] / (cells - 1)) if cells > 1 else np.nan
    return total


def _merged(one: Floats, count: int, other: Floats, added: int) -> Floats:
    """Chan's update, which keeps its digits where the spread is far below the mean."""
    with np.errstate(all="ignore"):
        mean = (count * one[0] + added * other[0]) / (count + added)
        squares = one[1] + other[1] + (other[0] - one[0]) ** 2 * (count * added / (count + added))
    return np.array([mean, squares, np.minimum(one[2], other[2]), np.maximum(one[3], other[3])])
