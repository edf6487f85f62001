"""The time of each row, and its unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cellnoise.formats.tables import find_column, numeric_column
from cellnoise.formats.tracks import roles
from cellnoise.measurements import time_units
from cellnoise.measurements.time_units import FRAME, UNNAMED
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located

_LATEST = 1e100  # so that squares of times stay finite


@dataclass(frozen=True)
class Clock:
    """What the user has said about time."""

    step: tuple[float, str] | None
    unit: str | None

    @classmethod
    def given(cls, step: str | float | None, unit: str | None) -> "Clock":
        unit = None if unit is None else time_units.time_unit(unit)
        return cls(None if step is None else time_units.duration("the time step", step, unit), unit)

    def column(self, table: pd.DataFrame) -> str | None:
        """Times if their unit is known, and otherwise frames."""
        times, frames = roles.time_columns(table), roles.matching(table.columns, roles.FRAME)
        frames = roles.matching(frames, ".*groupind.*") or frames  # CellProfiler's count within a movie
        frames = [name for name in frames if roles.plain(name) != "imagenumber"] or frames
        with_unit = [name for name in times if roles.unit_of(table, name) not in (None, FRAME)]
        # TrackMate writes seconds even for an image that was never calibrated.
        if self.step or roles.is_trackmate(table):
            return roles.one("time", "time", frames or times)
        return roles.one("time", "time", with_unit or (times if self.unit else frames) or frames or times)

    def read(self, table: pd.DataFrame, name: str) -> tuple[Floats, str]:
        column = table[find_column(table, name)]
        if column.dtype.kind in "mM":
            elapsed = column - column.min() if column.dtype.kind == "M" else column
            times, own = elapsed.dt.total_seconds().to_numpy(), "s"
        else:
            times = numeric_column(table, name, missing=True)
            own = FRAME if roles.matching([name], roles.FRAME) else roles.unit_of(table, name) or UNNAMED
        with located(f"column {name!r}"):
            factor, unit = 1.0, own
            if self.step:
                _check_frames(times, own)
                factor, unit = self.step
            elif own == UNNAMED:
                unit = self.unit or UNNAMED
            factor *= time_units.conversion(unit, self.unit or unit)
            if not factor * float(np.nanmax(abs(times), initial=1)) < _LATEST or factor < 1 / _LATEST:
                raise CellNoiseError("the times are too large or small to work with; check the step and unit")
            return times * factor, self.unit or unit


def _check_frames(times: Floats, unit: str) -> None:
    """A step of 2 min applied to the times 0, 2, 4 would halve every rate."""
    if unit == FRAME:
        return
    if unit != UNNAMED:
        raise CellNoiseError(f"these times are already in {unit!r}; leave out the time step")
    distinct = np.sort(pd.unique(times[~np.isnan(times)]))
    if (distinct % 1).any() or (len(distinct) > 1 and np.diff(distinct).min() != 1):
        raise CellNoiseError(
            "a time step needs frame numbers, and these do not count in ones; give their unit with "
            "--time-unit or time_unit= in place of the step, or name the column 'frame'"
        )
