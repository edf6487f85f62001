"""TrackMate's tables. A TRACK_ID covers a whole family, and only the edges say which spot follows which."""

import re

import numpy as np
import pandas as pd

from cellnoise.formats.tables import TableSource, numeric_column, read_table
from cellnoise.formats.tracks import keys, roles
from cellnoise.measurements.channel import Mask
from cellnoise.measurements.tracks_cutting import Rows
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, located

UNLINKED = "several spots of one track in a frame; give TrackMate's edges table with --edges or edges="

_OWN_COLUMNS = "label|id|quality|position[xyzt]|frame|radius|.*intensity.*|area"  # if not in capitals


def check_one_movie(table: pd.DataFrame, cell: list[str], slot: Integers) -> None:
    """Spots that share a track and a time are branches, unless the tables of several movies were stacked."""
    own = [name for name in table.columns if name.isupper() or re.fullmatch(_OWN_COLUMNS, roles.plain(name))]
    movie = [name for name in cell if roles.plain(name) != "trackid"]
    spot = keys.combined([keys.key_of(table, movie), spot_ids(table)], len(table))
    if spot.max() + 1 < len(spot):
        raise keys.shared_slot(table, cell, slot, keys.separating(table, spot, own))
    if remedy := keys.separating(table, slot, own, share=0.25):  # true branches remain in each movie
        raise keys.shared_slot(table, cell, slot, remedy)


def spot_ids(table: pd.DataFrame) -> Floats:
    return numeric_column(table, roles.matching(table.columns, "id")[0])


def follow_edges(table: pd.DataFrame, source: TableSource, track: Integers, time: Floats) -> Rows:
    spots = pd.Index(spot_ids(table))
    if spots.has_duplicates:
        raise CellNoiseError("spots share an ID, so edges cannot name them; read one movie at a time")
    edges = read_table(source)
    with located("the edges"):
        ends = [numeric_column(edges, name) for name in ("SPOT_SOURCE_ID", "SPOT_TARGET_ID")]
        pairs = np.column_stack([spots.get_indexer(pd.Index(end)) for end in ends])
        pairs = pairs[(pairs >= 0).all(axis=1)]
        one, other = pd.DataFrame(np.sort(pairs, axis=1)).drop_duplicates().to_numpy().T
        if not len(one) or (track[one] != track[other]).any() or (time[one] == time[other]).any():
            raise CellNoiseError("they do not match the spots; export both tables from the same tracking")
    forward = time[one] < time[other]  # an edge drawn by hand may point back in time
    earlier, later = np.where(forward, [one, other], [other, one])
    return Rows.linked(earlier, later, track, time)


def cut_branches(rows: Rows, table: pd.DataFrame) -> Mask:
    """Without edges, keep only what must be one cell. Returns the rows that cannot be assigned."""
    repeats, place = rows.repeats, np.arange(len(rows.time))
    crowded: Mask = repeats | np.append(repeats[1:], False)
    latest = np.maximum.accumulate(np.where(crowded, place, -1))
    branched = (latest >= 0) & (rows.track[latest] == rows.track)
    forks = np.flatnonzero(branched[1:] & ~branched[:-1] & ~rows.first[1:])
    rows.divides[forks] = True

    # After a branching, lone spots may be one sister and then, across a gap, the other. So a step counts
    # only if it is under half the distance at which the two were last seen together.
    axes = roles.matching(table.columns, "position[xyz]")
    where = np.column_stack([numeric_column(table, axis, missing=True) for axis in axes])[rows.source]
    step = np.append(np.inf, np.linalg.norm(np.diff(where, axis=0), axis=1))
    same_cell = (step < step[latest] / 2) & ~repeats[latest - 1] & (latest < place - 1)
    rows.first |= branched & ~same_cell
    return crowded
