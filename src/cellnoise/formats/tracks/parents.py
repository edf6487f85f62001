"""Divisions from a column that names each cell's mother."""

import re

import numpy as np
import pandas as pd

from cellnoise.formats.tracks import keys, roles
from cellnoise.measurements.tracks_cutting import Rows
from cellnoise.runtime.checks import Integers
from cellnoise.runtime.errors import CellNoiseError


def link_parents(rows: Rows, table: pd.DataFrame, cell: list[str], parent: str) -> None:
    """Record each birth. A mother that keeps her id, as a budding cell does, is cut there too."""
    firsts = np.flatnonzero(rows.first)
    heads = table.iloc[rows.source[firsts]]
    id_column = _id_column(cell)
    own, ids = keys.codes(heads[id_column])
    named = _mother_of_each(rows, table, _as_ids(table[parent], ids), parent)
    field = keys.key_of(heads, [name for name in cell if name != id_column])
    has_mother = (named >= 0) & (named != own)
    mother = keys.lookup([field, own], [field, named])

    orphans = np.flatnonzero(has_mother & (mother < 0))
    if orphans.size:
        family = keys.combined([field[orphans], named[orphans]], len(orphans))
        rows.born[firsts[orphans]] = True
        rows.relatives.append((firsts[orphans], firsts[orphans[keys.some_row(family)[family]]]))

    daughters = np.flatnonzero(has_mother & (mother >= 0))
    mother, births = mother[daughters], firsts[daughters]
    if (early := rows.time[births] <= rows.time[firsts[mother]]).any():
        row = rows.source[births[early.argmax()]]
        raise CellNoiseError(
            f"row {table.index[row]}: the cell appears no later than its {parent} "
            f"{keys.spelling(table[parent].iloc[row])}; for no mother, leave that empty or write -1"
        )
    rank, moments = pd.factorize(rows.time, sort=True)
    position = rows.track * len(moments) + rank
    last_rows = np.searchsorted(position, mother * len(moments) + rank[births]) - 1
    rows.divide_after(last_rows)
    rows.divide(last_rows, births)


def _id_column(cell: list[str]) -> str:
    """The part of the key that a parent's id stands for."""
    named = roles.matching(cell, "|".join(roles.CELL))
    return (named or [name for name in cell if not roles.matching([name], roles.FIELD)] or cell)[-1]


def _whole(label: str) -> int | None:
    parts = re.fullmatch(r"(\d{1,30})(?:[.,]0+)?", label)
    return int(parts[1]) if parts else None


def _as_ids(column: "pd.Series[str]", ids: list[str]) -> Integers:
    """Places among the ids, beyond them for mothers that are not in the table, and -1 for no mother."""
    numbers, labels = keys.codes(column)
    exact = {label: at for at, label in enumerate(ids)}
    by_number: dict[int | None, list[int]] = {}
    for at, label in enumerate(ids):
        by_number.setdefault(_whole(label), []).append(at)
    by_number.pop(None, None)

    def place(at: int, label: str) -> int:
        if label in exact:
            return exact[label]
        alike = by_number.get(_whole(label), [])  # a column with blanks is often saved as 7.0
        if len(alike) > 1:
            raise CellNoiseError(
                f"{column.name} {label} could be cell {ids[alike[0]]} or {ids[alike[1]]}; spell it exactly"
            )
        return alike[0] if alike else -1 if label in keys.NOBODY or _whole(label) == 0 else len(ids) + at

    return np.array([*(place(at, label) for at, label in enumerate(labels)), -1])[numbers]


def _mother_of_each(rows: Rows, table: pd.DataFrame, named: Integers, parent: str) -> Integers:
    """The mother may be on all of a cell's rows, or on only some."""
    named = named[rows.source]
    mother: Integers = np.maximum.reduceat(named, np.flatnonzero(rows.first))
    if (other := (named >= 0) & (named != mother[rows.track])).any():
        raise CellNoiseError(
            f"row {table.index[rows.source[other.argmax()]]}: its cell has more than one {parent}, "
            "so the id names several cells; give each its own, or add the separating column to --cell"
        )
    return mother
