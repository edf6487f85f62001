"""Divisions inside a track, from a column of flags."""

import numpy as np
import pandas as pd

from cellnoise.formats.tracks import keys
from cellnoise.measurements.channel import Mask
from cellnoise.measurements.tracks_cutting import Rows
from cellnoise.runtime.errors import CellNoiseError

_YES = {"1", "1.0", "1,0", "true", "t", "yes", "y", "x"}
_NO = {"0", "0.0", "0,0", "false", "f", "no", "n", "-"}


def cut_at_flags(rows: Rows, table: pd.DataFrame, divides: str | None, born: str | None) -> None:
    """A run of flags, as through the frames of one mitosis, is one event."""
    if divides:
        flags = _flags(table[divides])[rows.source]
        rows.divide_after(np.flatnonzero(flags & (rows.last | ~np.roll(flags, -1))))
    if born:
        flags = _flags(table[born])[rows.source]
        rows.divide_before(np.flatnonzero(flags & (rows.first | ~np.roll(flags, 1))))


def _flags(column: "pd.Series[str]") -> Mask:
    numbers, labels = keys.codes(column)
    for at, label in enumerate(labels):
        if label.lower() not in _YES | _NO:
            raise CellNoiseError(
                f"column {column.name!r}: row {column.index[(numbers == at).argmax()]} has {label[:40]!r}; "
                "write 1 or 0, true or false, or yes or no"
            )
    return np.array([*(label.lower() in _YES for label in labels), False])[numbers]
