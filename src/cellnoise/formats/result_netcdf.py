"""A Dataset as NetCDF-4.

A checksum follows the end of the data, where other readers pass over it and other writers drop it. Without
it, a changed byte would give other numbers or send the HDF5 library into an endless loop.
"""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path

import h5netcdf
import xarray as xr

from cellnoise.runtime import progress
from cellnoise.runtime.errors import CellNoiseError

_BYTES_IN_A_PIECE = 2**25
_SEAL = b"cellnoise CRC-32 "


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """Write the data, then their checksum."""
    _write_data(dataset, path)
    seal(path)


def seal(path: Path) -> None:
    """Add the checksum to a finished file."""
    ending = _SEAL + _checksum(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(ending)


def check_intact(path: Path) -> None:
    """Refuse a file that no longer matches its checksum, if it has one."""
    size = max(path.stat().st_size - len(_SEAL) - 4, 0)
    with path.open("rb") as file:
        file.seek(size)
        ending = file.read()
    if ending.startswith(_SEAL) and ending != _SEAL + _checksum(path, size):
        raise CellNoiseError("the file has been damaged since it was saved; copy it again")


def _checksum(path: Path, size: int) -> bytes:
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(min(2**20, size - file.tell())):
            crc = zlib.crc32(piece, crc)
    return crc.to_bytes(4)


def _write_data(dataset: xr.Dataset, path: Path) -> None:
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
