"""Reading a table of tracks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellnoise.formats.tables import TableSource, find_column, numeric_column, read_table
from cellnoise.formats.tracks import cellprofiler, divisions, keys, parents, roles, trackmate, wide
from cellnoise.formats.tracks.clock import Clock
from cellnoise.measurements import time_units
from cellnoise.measurements.channel import Mask
from cellnoise.measurements.tracks import Tracks
from cellnoise.measurements.tracks_cutting import Rows
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, listing, located


def read_tracks(
    source: TableSource,
    *,
    cell: str | Sequence[str] | None = None,
    time: str | None = None,
    value: str | None = None,
    parent: str | None = None,
    size: str | None = None,
    time_step: str | float | None = None,
    time_unit: str | None = None,
    edges: TableSource | None = None,
    divides: str | None = None,
    born: str | None = None,
    halving: str | None = None,
    max_gap: str | float | None = None,
    layout: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
) -> Tracks:
    """Read time-lapse tracks from a table, a TrackMate or CellProfiler export, or a DataFrame.

    cell, time, value, parent, size: columns, found by their usual names if not given. `cell` may be
        several, such as ["fov", "trackid"].
    time_step: the time between frames, such as "15 min", if the times are frame numbers.
    time_unit: the unit of the result. Times that name no unit are taken to be in it; frames never are.
    edges: TrackMate's table of edges, without which daughters cannot be told apart.
    divides, born: a column that flags a mother's last row, or a daughter's first.
    halving: "size" or "value", to cut tracks where that halves.
    max_gap: cut tracks where a cell goes unseen for longer than this, such as "1 h".
    layout: "long", or "rows" or "columns" for a wide table with one of those for each cell.
    decimal, header, sheet: as for `read_table`.
    """
    clock = Clock.given(time_step, time_unit)
    given = () if cell is None else checks.names("cell", cell)
    chosen = {"time": time, "value": value, "parent": parent, "size": size, "divides": divides, "born": born}
    for role, name in chosen.items():
        if not isinstance(name, str | None):
            raise CellNoiseError(f"{role} must be the name of a column, got {type(name).__name__}")
    if halving is not None:
        checks.choice("amount that halves", halving, ("size", "value"))
    if layout is not None:
        checks.choice("layout", layout, ("long", "rows", "columns"))
    labels = {roles.plain(name) for name in (*given, parent) if name}
    numbers = {roles.plain(name) for name in (time, value, size) if name}
    if edges is not None:
        numbers.add("id")  # of a spot, by which the edges name it

    def is_text(name: str) -> bool:
        key = roles.plain(name)
        return key in labels or (roles.is_label(name) and key not in numbers)

    if isinstance(source, pd.DataFrame):  # an index such as (cell, frame) is data
        levels = [name for name in source.index.names if name not in (None, "row", *source.columns)]
        source = source.reset_index(levels) if levels else source
    table = read_table(source, decimal=decimal, header=header, sheet=sheet, text=is_text)
    with located("the table" if isinstance(source, pd.DataFrame) else str(source)):
        if "cellnoise metadata" in table.columns:
            raise CellNoiseError("this is a saved result; open it with load_result")
        layout = layout or ("long" if value else wide.find_shape(table, given, time))
        reading = _Reading(*_long_table(table, given, chosen, clock, layout))
        if layout == "rows":
            reading.notes += wide.unused_numbers(table, [*reading.columns.cell, reading.columns.parent])
        return reading.tracks(clock, edges, halving, max_gap)


@dataclass
class _Columns:
    cell: list[str]
    time: str
    value: str
    parent: str | None
    size: str | None
    divides: str | None
    born: str | None

    @property
    def links_objects(self) -> bool:
        return bool(roles.matching([self.parent or ""], roles.PARENT_OBJECT))


def _long_table(
    table: pd.DataFrame,
    given: tuple[str, ...],
    chosen: dict[str, str | None],
    clock: Clock,
    layout: str,
) -> tuple[pd.DataFrame, _Columns]:
    """A row for each cell and time, and the role of each column."""
    if roles.matching(table.columns, "spotsourceid|numberspots"):
        raise CellNoiseError("this is TrackMate's table of edges or tracks; give its table of spots")
    time, value = chosen["time"], chosen["value"]
    if layout == "rows":
        table, cell, time = wide.from_rows(table, given)
        given, value = tuple(cell), "value"
    time = find_column(table, roles.required("times", "time", time or clock.column(table), table))
    if layout == "columns":
        table, given, value = wide.from_columns(table, time), ("cell",), "value"

    links = roles.matching(table.columns, roles.PARENT_OBJECT)
    parent = chosen["parent"] or roles.one(
        "parent", "parent", links or roles.matching(table.columns, roles.PARENT)
    )
    cell = keys.default_key(table, given) if given or not links else []
    if not cell and not links:
        raise CellNoiseError(
            "name the column of the cells' ids with --cell or cell=, or give --layout columns if each column "
            f"is a cell; the table has {listing(table.columns)}"
        )
    sizes = [] if layout != "long" else roles.matching(table.columns, roles.SIZE)
    size = chosen["size"] or (sizes[0] if len(sizes) == 1 else None)
    others = [name and find_column(table, name) for name in (parent, size, chosen["divides"], chosen["born"])]
    export = bool(links) or roles.is_trackmate(table)
    value = value or roles.value_column(table, [*cell, time, *others, *sizes], export=export)
    return table, _Columns(cell, time, find_column(table, value), *others)


@dataclass
class _Reading:
    """A long table on its way to becoming tracks, with a record of what is done to it."""

    table: pd.DataFrame
    columns: _Columns
    dropped: dict[str, int] = field(default_factory=dict)
    divisions_from: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def tracks(
        self, clock: Clock, edges: TableSource | None, halving: str | None, max_gap: str | float | None
    ) -> Tracks:
        columns = self.columns
        if edges is not None and not roles.is_trackmate(self.table):
            raise CellNoiseError("edges go with TrackMate's table of spots, and this is not one")
        time, unit = clock.read(self.table, columns.time)
        time = self._without(np.isnan(time), "no time", time)
        if columns.parent and columns.links_objects:
            rows, names, columns.cell = cellprofiler.follow_objects(
                self.table, columns.cell, columns.parent, columns.time, time
            )
            unassigned = np.zeros(len(time), bool)
            self.divisions_from.append("parent links")
        else:
            rows, names, unassigned = self._by_key(self._with_ids(time), edges)
        value = numeric_column(self.table, columns.value, missing=True)[rows.source]
        size = numeric_column(self.table, columns.size, missing=True)[rows.source] if columns.size else None
        self._count(np.isnan(value) & ~unassigned, "no value")
        value[unassigned] = np.nan
        self._cut_at_divisions(rows, value, size, halving)
        if max_gap is not None:
            longest, gap_unit = time_units.duration("max_gap", max_gap, unit)
            longest *= time_units.conversion(gap_unit, unit) * (1 + 1e-6)  # a gap of just that length stays
            rows.first[1:] |= np.diff(rows.time) > longest
        if rows.first.all():
            self.notes.append("No cell is seen twice. Check the columns that name a cell.")
        described = asdict(columns) | {"cell": ", ".join(columns.cell)}
        return Tracks(
            **rows.pieces(value, size, names),
            time_unit=unit,
            columns={role: name for role, name in described.items() if name},
            divisions_from=tuple(self.divisions_from),
            dropped=self.dropped,
            notes=tuple(self.notes),
        )

    def _count(self, rows: Mask, reason: str) -> None:
        if rows.any():
            self.dropped[reason] = int(rows.sum())

    def _without(self, rows: Mask, reason: str, time: Floats) -> Floats:
        if not rows.any():
            return time
        if rows.all():
            raise CellNoiseError(f"every row has {reason}; check the choice of columns")
        self._count(rows, reason)
        self.table = self.table[~rows]
        return time[~rows]

    def _with_ids(self, time: Floats) -> Floats:
        """Leave out untracked objects. A well that is named on only some rows is a fault, not a lack."""
        ids = [name for name in self.columns.cell if not roles.matching([name], roles.FIELD)]
        cells = self.table[ids[-1:] or self.columns.cell[-1:]].iloc[:, 0]
        time = self._without((cells.isna() | cells.isin([*keys.NOBODY, -1])).to_numpy(), "no cell id", time)
        for name in self.columns.cell:
            blank = self.table[name].isna().to_numpy()
            if blank.any() and not blank.all():
                row = self.table.index[int(blank.argmax())]
                raise CellNoiseError(f"row {row} has no {name}, so its cell is unknown; fill it in")
        return time

    def _by_key(self, time: Floats, edges: TableSource | None) -> tuple[Rows, NDArray[np.str_], Mask]:
        """The rows, the name of each track, and the rows that cannot be given to a cell."""
        cell, parent = self.columns.cell, self.columns.parent
        key = keys.key_of(self.table, cell)
        keys.check_fields(self.table, cell, key)
        rows = Rows.sorted(key, key, time)
        if rows.repeats.any():
            copies = self.table.duplicated().to_numpy()
            if copies.any():
                return self._by_key(self._without(copies, "an exact copy", time), edges)
            self._check_repeats(keys.combined([key, time], len(key)))
        unassigned = np.zeros(len(time), bool)
        if edges is not None:
            rows = trackmate.follow_edges(self.table, edges, key, time)
            self.divisions_from.append("edges")
        elif rows.repeats.any():
            unassigned = trackmate.cut_branches(rows, self.table)
            self._count(unassigned, trackmate.UNLINKED)
            self.divisions_from.append("branching tracks")
        elif parent:
            parents.link_parents(rows, self.table, cell, parent)
            self.divisions_from.append("parent links")
        return rows, keys.names_of(self.table, cell, keys.some_row(key)), unassigned

    def _check_repeats(self, slot: checks.Integers) -> None:
        """Only the branches of a TrackMate track, within one movie, may share an id and a time."""
        table, columns = self.table, self.columns
        if roles.is_trackmate(table):
            trackmate.check_one_movie(table, columns.cell, slot)
        else:
            remedy = keys.separating(table, slot, [columns.value, columns.size, columns.parent])
            raise keys.shared_slot(table, columns.cell, slot, remedy)

    def _cut_at_divisions(self, rows: Rows, value: Floats, size: Floats | None, halving: str | None) -> None:
        flags = [name for name in (self.columns.divides, self.columns.born) if name]
        divisions.cut_at_flags(rows, self.table, self.columns.divides, self.columns.born)
        self.divisions_from += flags
        if halving:
            amount = value if halving == "value" else size
            if amount is None:
                raise CellNoiseError("there is no size to halve; name its column with --size or size=")
            rows.divide_before(rows.halvings(amount))
            self.divisions_from.append(f"halving {halving}")
        elif size is not None and (count := len(rows.halvings(size))):
            self.notes.append(
                f"Halvings of {self.columns.size} within tracks: {count:,}. If those are divisions, "
                "give --halving size or halving='size'."
            )
        if not self.divisions_from and (unused := roles.division_columns(self.table)):
            raise CellNoiseError(
                f"column {unused[0]!r} seems to mark divisions; name it with --divides or divides= if it "
                "flags a mother's last row, with --born or born= if a daughter's first, or else rename it"
            )
