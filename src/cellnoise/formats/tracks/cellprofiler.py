"""CellProfiler's TrackObjects. Objects are numbered afresh in each image, and name an earlier one."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellnoise.formats.tables import find_column, numeric_column
from cellnoise.formats.tracks import keys, roles
from cellnoise.measurements.tracks_cutting import Rows
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError


def follow_objects(
    table: pd.DataFrame, given: list[str], parent: str, time_column: str, time: Floats
) -> tuple[Rows, NDArray[np.str_], list[str]]:
    """The rows, a name for each track after its first object, and the columns that name an object."""
    prefix, _, suffix = roles.plain(parent).partition("trackobjectsparentobjectnumber")

    def column(*patterns: str) -> str | None:
        return next((name for p in patterns for name in roles.matching(table.columns, p)), None)

    number = column(f"{prefix}numberobjectnumber", f"({prefix})?objectnumber")
    if number is None:
        raise CellNoiseError(f"{parent} refers to ObjectNumber, which the table lacks; export that too")
    image, parent_image = column("imagenumber"), column(f"{prefix}trackobjectsparentimagenumber{suffix}")
    if image and parent_image:
        frame_column, parent_frame = image, numeric_column(table, parent_image, missing=True)
    elif column(f"{prefix}trackobjects(linktype|gaplength){suffix}"):
        raise CellNoiseError("LAP tracking links across gaps; export ImageNumber and ParentImageNumber too")
    else:
        frame_column = column("(image)?groupind(ex)?", "imagenumber", roles.FRAME) or time_column
        parent_frame = numeric_column(table, frame_column) - 1
    frame, own = numeric_column(table, frame_column), numeric_column(table, number)

    # Daughters inherit TrackObjects' label, so of the given columns only those that name a movie count.
    movie = [name for name in given if not roles.matching([name], ".*(objectnumber|trackobjectslabel).*")]
    movie = list(dict.fromkeys([*roles.field_columns(table), *movie]))
    field = keys.key_of(table, movie)
    slot = keys.combined([field, frame, own], len(table))
    if slot.max() + 1 < len(slot):
        remedy = keys.separating(table, slot, [parent, parent_image])
        raise keys.shared_slot(table, [*movie, number], slot, remedy)

    named = numeric_column(table, find_column(table, parent), missing=True)
    later = np.flatnonzero(named > 0)
    earlier = keys.lookup([field, frame, own], [field[later], parent_frame[later], named[later]])
    if later.size and (earlier < 0).all():
        raise CellNoiseError(f"no {parent} is in the frame before, by {frame_column}; export every frame")
    earlier, later = earlier[earlier >= 0], later[earlier >= 0]
    if (backward := time[earlier] >= time[later]).any():
        raise CellNoiseError(
            f"row {table.index[later[backward.argmax()]]} is no later than its parent by {time_column}; "
            "choose the time with --time or time="
        )
    rows = Rows.linked(earlier, later, None, time)
    naming = [*movie, frame_column, number]
    return rows, keys.names_of(table, naming, rows.source[rows.first]), naming
