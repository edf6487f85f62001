"""Fractions measured in dishes of sorted cells."""

import os
import re
from contextlib import nullcontext
from typing import Any, NamedTuple, Self

import numpy as np

from cellnoise.measurements import time_units
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, listing, located

_USUAL = {
    "time": r"(^|[^a-z])(time|t|days?|hours?|weeks?|minutes?)([^a-z]|$)",
    "dish": r"dish|sort|gate|group|sample|population",
    "fraction": r"fraction|share|proportion|percent|%",
}


class Sorting(NamedTuple):
    """A row for each measurement. `dish` is a place in `dishes`, and `quantity` names the fraction."""

    times: Floats
    dish: Integers
    fraction: Floats
    dishes: tuple[str, ...]
    quantity: str
    time_unit: str

    def in_unit(self, unit: str) -> Self:
        return self._replace(times=self.times * time_units.conversion(self.time_unit, unit), time_unit=unit)


def read_sorting(
    source: Any,
    *,
    time: str | None = None,
    dish: str | None = None,
    fraction: str | None = None,
    time_unit: str | None = None,
    **layout: Any,
) -> Sorting:
    """Read a table with a row for each dish and time since the sort. Rows without a fraction are left out.

    time, dish, fraction: columns, found by their usual names if not given. A name with "%" or "percent"
        marks percentages.
    time_unit: the unit of the result, and of times whose column names none.
    layout: `decimal`, `header` and `sheet`, as for `read_table`.
    """
    from cellnoise.formats.tables import find_column, numeric_column, read_table

    table = read_table(source, **layout)
    with located(str(source)) if isinstance(source, str | os.PathLike) else nullcontext():
        names = {"fraction": fraction, "time": time, "dish": dish}
        found = {role: find_column(table, name) for role, name in names.items() if name is not None}
        for role in [role for role in names if role not in found]:
            spare = [name for name in table.columns if name not in found.values()]
            usual = [name for name in spare if re.search(_USUAL[role], name, re.I)]
            if len(usual or spare) == 1:
                found[role] = (usual or spare)[0]
            elif spare or role != "dish":
                raise CellNoiseError(
                    f"cannot tell which column is the {role}, of {listing(table.columns)}; head it {role!r}"
                )
        shares = numeric_column(table, found["fraction"], missing=True)
        table, shares = table[~np.isnan(shares)], shares[~np.isnan(shares)]
        if not len(table):
            raise CellNoiseError(f"column {found['fraction']!r} is empty")
        shares = shares / (100 if re.search("percent|%", found["fraction"], re.I) else 1)
        times = numeric_column(table, found["time"])
        labels = table[found["dish"]] if "dish" in found else table[found["time"]].map(lambda _: "sorted")
        faults = {
            "a fraction outside 0 to 1; for percentages, put % in the column's name": abs(shares - 0.5) > 0.5,
            "a time before the sort; count times from it": times < 0,
            "no dish; name it in every row": labels.isna().to_numpy(),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise CellNoiseError(f"row {table.index[int(rows.argmax())]} has {fault}")
        codes, dishes = labels.factorize()
        heading = f"{found['time']} {table.attrs['units'].get(found['time'], '')}"
        named = next(filter(None, map(time_units.unit_named, re.findall("[a-zA-Z]+", heading)[::-1])), None)
        unit = time_units.time_unit(time_unit or named or time_units.UNNAMED)
        spelt = tuple(f"{name:g}" if isinstance(name, float) else str(name) for name in dishes)
        return Sorting(times, codes, shares, spelt, found["fraction"], named or unit).in_unit(unit)
