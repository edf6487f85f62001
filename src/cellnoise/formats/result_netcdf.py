"""A Dataset as NetCDF-4."""

import math
from collections.abc import Iterator
from pathlib import Path

import h5netcdf
import xarray as xr

from cellnoise.runtime import progress

_BYTES_IN_A_PIECE = 2**25


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """xarray writes an array in one call, so large ones are added in pieces, to show progress and stop."""
    numeric = [name for name, array in dataset.data_vars.items() if array.ndim and array.dtype.kind in "iuf"]
    large = numeric if dataset.nbytes > _BYTES_IN_A_PIECE else []
    dataset.drop_vars(large).to_netcdf(path, engine="h5netcdf")
    if not large:
        return
    with h5netcdf.File(path, "a") as file:
        for dim, size in dataset.sizes.items():
            if dim not in file.dimensions:
                file.dimensions[dim] = size
        done = 0
        for name in large:
            variable = dataset.variables[name]
            stored = file.create_variable(name, variable.dims, variable.dtype)
            stored.attrs.update(variable.attrs)
            for piece in _pieces(variable):
                stored[piece] = values = variable.values[piece]
                done += values.nbytes
                progress.report("saving", done / dataset.nbytes)


def _pieces(variable: xr.Variable) -> Iterator[tuple[slice, ...]]:
    """Slices along the first axis that is long enough to give pieces of the right size."""
    wanted = math.ceil(variable.nbytes / _BYTES_IN_A_PIECE) or 1
    axis = next((axis for axis, length in enumerate(variable.shape) if length >= wanted), 0)
    step = max(variable.shape[axis] // wanted, 1)
    for start in range(0, variable.shape[axis], step):
        yield (*[slice(None)] * axis, slice(start, min(start + step, variable.shape[axis])))
