"""Saving results and opening them again.

Every result is stored as a Dataset, with the format's version and the result's class among its attributes.
"""

from __future__ import annotations

import json
import reprlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

import numpy as np

import cellnoise
from cellnoise.formats.result_json import json_pieces, plain
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.files import PathLike, as_path, replacing

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
DATASET_SUFFIXES = (".nc", ".csv")
RESULT_SUFFIXES = (*DATASET_SUFFIXES, ".json")

_VERSION_KEY, _CLASS_KEY = "cellnoise_format", "cellnoise_result"
_NOT_A_RESULT = "this is not a result that cellnoise saved, or it has been changed since"


@runtime_checkable
class Result(Protocol):
    """What a result class needs in order to be saved. It must also be one of cellnoise's public names."""

    def to_dict(self) -> dict[str, Any]: ...

    def to_dataset(self) -> xr.Dataset: ...

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self: ...


def save_result(result: xr.Dataset | Result, path: PathLike) -> None:
    """Write runs as NetCDF (.nc) or CSV, or another result as either of those or as JSON."""
    import xarray as xr

    if isinstance(result, xr.Dataset):
        dataset, suffixes = result, tuple(DATASET_SUFFIXES)
    elif isinstance(result, Result):
        dataset = result.to_dataset().assign_attrs({_CLASS_KEY: type(result).__name__})
        suffixes = RESULT_SUFFIXES
    else:
        hint = "; pick variables with a list, as in runs[['P']]" * isinstance(result, xr.DataArray)
        raise CellNoiseError(f"expected a model, a Dataset or a result, got {type(result).__name__}{hint}")
    suffix = as_path(path).suffix.lower()
    if suffix not in suffixes:
        raise CellNoiseError(f"cannot save this result as {path}; end the name in {' or '.join(suffixes)}")
    dataset = dataset.assign_attrs({_VERSION_KEY: FORMAT_VERSION})
    with replacing(path) as scratch:
        try:
            if suffix == ".nc":
                from cellnoise.formats.result_netcdf import write_netcdf

                write_netcdf(dataset, scratch)
            elif suffix == ".csv":
                from cellnoise.formats.result_csv import write_csv

                write_csv(dataset, scratch)
            else:
                _write_json(result.to_dict(), dataset, scratch)
        except (TypeError, ValueError) as error:
            raise CellNoiseError(f"cannot write {path}: {error}") from None


def load_result(path: PathLike) -> Any:
    """Open a saved result as what it was: a Dataset of runs, a NoiseDecomposition, and so on."""
    file = as_path(path)
    with located(str(path)):
        readers = {".nc": _read_netcdf, ".csv": _read_csv, ".json": _read_json}
        if file.suffix.lower() not in readers:
            raise CellNoiseError(f"a saved result's name ends in {' or '.join(RESULT_SUFFIXES)}")
        try:
            file.open("rb").close()
        except OSError as error:
            raise CellNoiseError(f"cannot read the file: {error.strerror}") from None
        try:
            with np.errstate(invalid="ignore"):  # pandas tries a cast before it refuses a value
                return _as_saved(readers[file.suffix.lower()](file))
        except (CellNoiseError, MemoryError, ImportError):
            raise
        except Exception:  # a changed entry can trip four libraries and any class of result, each in its way
            raise CellNoiseError(_NOT_A_RESULT) from None


def _as_saved(dataset: xr.Dataset) -> Any:
    del dataset.attrs[_VERSION_KEY]
    name = dataset.attrs.pop(_CLASS_KEY, None)
    if name is None:
        return dataset
    kind = getattr(cellnoise, name) if name in dir(cellnoise) else None
    if not (isinstance(kind, type) and issubclass(kind, Result)):
        raise CellNoiseError(f"unknown kind of result {reprlib.repr(name)}; upgrade cellnoise to open it")
    result = kind.from_dataset(dataset)
    # Figures that were changed by hand would otherwise fail only when they are shown.
    repr(result)
    result.to_dict()
    return result


def _check_version(attrs: dict[str, Any]) -> None:
    if attrs[_VERSION_KEY] > FORMAT_VERSION:
        raise CellNoiseError(
            f"the file has format {attrs[_VERSION_KEY]}, and cellnoise {cellnoise.__version__} reads up to "
            f"format {FORMAT_VERSION}; upgrade cellnoise to open it"
        )


def _read_netcdf(path: Path) -> xr.Dataset:
    import h5py
    import xarray as xr

    from cellnoise.formats.result_netcdf import check_intact

    check_intact(path)
    with h5py.File(path) as file:  # h5netcdf prints a traceback as it drops a file that it half opened
        _check_version({_VERSION_KEY: np.asarray(file.attrs[_VERSION_KEY]).item()})
    # Without these, a time in "seconds" or "days" could come back as a calendar type.
    with xr.open_dataset(path, engine="h5netcdf", decode_times=False, decode_timedelta=False) as dataset:
        dataset.attrs = {
            key: plain(v) if isinstance(v, np.generic) else v for key, v in dataset.attrs.items()
        }
        return dataset.load()


def _read_csv(path: Path) -> xr.Dataset:
    from cellnoise.formats.result_csv import read_csv, read_note

    note = read_note(path)
    _check_version(note["attrs"])
    return read_csv(path, note)


def _write_json(figures: dict[str, Any], dataset: xr.Dataset, path: Path) -> None:
    stored = dataset.to_dict(data="array")
    for name, entry in (stored["coords"] | stored["data_vars"]).items():
        entry["dtype"] = str(dataset[name].dtype)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json_pieces(figures | {"dataset": stored}))
        file.write("\n")


def _read_json(path: Path) -> xr.Dataset:
    import xarray as xr

    stored = json.loads(path.read_bytes())["dataset"]
    _check_version(stored["attrs"])
    for entry in (stored["coords"] | stored["data_vars"]).values():
        shape = [stored["dims"][dim] for dim in entry["dims"]]
        entry["data"] = np.array(entry["data"], dtype=entry["dtype"]).reshape(shape)
    return xr.Dataset.from_dict(stored)
