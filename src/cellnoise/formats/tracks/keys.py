"""Telling cells apart by the columns that name them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellnoise.formats.tables import find_column
from cellnoise.formats.tracks import roles
from cellnoise.runtime.checks import Integers
from cellnoise.runtime.errors import CellNoiseError

NOBODY = ("-1", "-1.0", "-1,0", "None", "none", "-")  # what trackers write in place of an id


def spelling(label: object) -> str:
    """A DataFrame holds whole numbers as floats when some are missing."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def codes(column: "pd.Series[Any]") -> tuple[Integers, list[str]]:
    """A number for each row, or -1 if it is empty, and the labels in natural order: 2 before 10."""
    numbers, found = pd.factorize(column)
    labels = [spelling(label) for label in found.tolist()]
    ordered = sorted(set(labels), key=lambda label: (len(label), label))
    place = {label: at for at, label in enumerate(ordered)}
    return np.array([*map(place.__getitem__, labels), -1])[numbers], ordered


def combined(parts: Sequence[NDArray[Any]], count: int) -> Integers:
    """Numbers from 0, equal where every part is."""
    key = np.zeros(count, np.int64)
    for part in parts:
        numbers, found = pd.factorize(part, sort=True, use_na_sentinel=False)
        key = pd.factorize(key * len(found) + numbers, sort=True)[0] if key.any() else numbers
    return key


def key_of(table: pd.DataFrame, columns: Sequence[str]) -> Integers:
    return combined([codes(table[name])[0] for name in columns], len(table))


def lookup(known: Sequence[NDArray[Any]], wanted: Sequence[NDArray[Any]]) -> Integers:
    """For each wanted combination, its place among the known ones, or -1."""
    count, total = len(known[0]), len(known[0]) + len(wanted[0])
    key = combined([np.concatenate(pair) for pair in zip(known, wanted, strict=True)], total)
    place = np.full(total, -1)
    place[key[:count]] = np.arange(count)
    return place[key[count:]]


def some_row(key: Integers) -> Integers:
    """A row for each value of a key."""
    rows = np.zeros(key.max() + 1, np.int64)
    rows[key] = np.arange(len(key))
    return rows


def names_of(table: pd.DataFrame, columns: Sequence[str], rows: Integers) -> NDArray[np.str_]:
    parts = [map(spelling, table[name].iloc[rows].tolist()) for name in columns]
    return np.array(["/".join(labels) for labels in zip(*parts, strict=True)])


def check_fields(table: pd.DataFrame, cell: list[str], key: Integers) -> None:
    """An id that is used in two wells is two cells, even if their times never overlap."""
    example = some_row(key)[key]
    crossed = {}
    for name in roles.field_columns(table):
        if name not in cell:
            field = codes(table[name])[0]
            if (differs := field != field[example]).any():
                crossed[name] = int(differs.argmax())
    if crossed:
        name, row = next(iter(crossed.items()))
        raise CellNoiseError(
            f"{_described(table, cell, row)} is in more than one {name!r} (rows {table.index[row]} and "
            f"{table.index[example[row]]}), so it is several cells; {_advice([*crossed, *cell])}"
        )


def separating(
    table: pd.DataFrame, slot: Integers, taken: Sequence[str | None], share: float = 1
) -> list[str]:
    """A column or two of labels that would resolve this share of the clashes within slots, if any would."""
    shared = np.bincount(slot)[slot] > 1
    table, slot = table[shared], slot[shared]
    most = max(len(slot) // 4, np.bincount(slot).max())  # more labels than this are measurements
    slots = len(np.unique(slot))
    labels = {}
    for name, column in table.items():
        is_measured = column.dtype.kind == "f" and (column % 1 > 0).any()
        if name not in taken and not is_measured and 1 < column.nunique() <= most:
            labels[str(name)] = codes(column)[0]
    chosen: list[str] = []
    while labels and len(chosen) < 2:
        finer = {name: combined([slot, label], len(slot)) for name, label in labels.items()}
        best = max(finer, key=lambda name: (finer[name].max(), -labels[name].max()))
        slot, chosen = finer[best], [*chosen, best]
        if slot.max() + 1 - slots >= share * (len(slot) - slots):
            return chosen
    return []


def shared_slot(table: pd.DataFrame, cell: list[str], slot: Integers, remedy: list[str]) -> CellNoiseError:
    """The error for two rows that claim one cell at one time."""
    one, other = np.flatnonzero(slot == np.bincount(slot).argmax())[:2]
    advice = "give each cell, and each daughter, an id of its own, or add the column that separates them"
    return CellNoiseError(
        f"rows {table.index[one]} and {table.index[other]} both have {_described(table, cell, one)} at the "
        f"same time, so that does not tell cells apart; {_advice([*remedy, *cell]) if remedy else advice}"
    )


def default_key(table: pd.DataFrame, given: Sequence[str]) -> list[str]:
    """The columns that name a cell: those given, or the id and any well or field of view."""
    if given:
        return list(dict.fromkeys(find_column(table, name) for name in given))
    cell = roles.cell_column(table)
    return [] if cell is None else [*roles.field_columns(table), find_column(table, cell)]


def _described(table: pd.DataFrame, cell: list[str], row: int) -> str:
    return ", ".join(f"{name} {spelling(table[name].iloc[row])}" for name in cell)


def _advice(columns: list[str]) -> str:
    return f"use --cell {','.join(columns)} or cell={columns}"
