"""Measured cells, in the forms that users hold them, as named columns."""

from typing import Any

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, unknown


def columns_of(counts: Any, species: Any) -> tuple[tuple[str, ...], Floats]:
    """The species' names, and a row for each cell."""
    import pandas as pd
    import xarray as xr

    names = None if species is None else checks.names("species", species)
    if isinstance(counts, pd.Series | xr.DataArray) and names is None and isinstance(counts.name, str):
        counts = {counts.name: counts}
    if not isinstance(counts, dict | pd.DataFrame | xr.Dataset):
        if names is None:
            raise CellNoiseError("name the species that was counted, as in from_counts(counts, 'M')")
        return names, checks.numbers("the counts", counts)
    known = checks.names("the columns' names", list(counts))
    columns = []
    for name in names or known:
        if name not in known:
            raise CellNoiseError(unknown("column", name, known))
        column = np.atleast_1d(checks.numbers(f"the counts of {name}", counts[name]).squeeze())
        if column.ndim != 1:
            raise CellNoiseError(
                f"{name} needs one value for each cell, got shape {column.shape}; "
                "from simulated runs, pick a time, as in runs.isel(time=-1)"
            )
        columns.append(column)
    if len(lengths := {len(column) for column in columns}) != 1:
        raise CellNoiseError(f"the counts need columns of one length, got lengths {sorted(lengths)}")
    return names or known, np.column_stack(columns)
