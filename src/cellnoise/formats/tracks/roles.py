"""Which column holds what, judged by the names that labs and trackers use."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from cellnoise.formats.tables import find_column
from cellnoise.formats.tables.numerals import is_number
from cellnoise.measurements.time_units import unit_named
from cellnoise.runtime.errors import CellNoiseError, listing

# Each pattern is matched against a name in lower case, without spaces or punctuation.
_NUMBER = "(id|no|nr|num|number|index|label|name)?"
CELL = (f"(unique)?(track|trajectory|trace){_NUMBER}", f"(unique)?cell{_NUMBER}|particle", "u?id|label|roi")
FIELD = (
    "(image)?(metadata)?(fov|field(ofview)?|well|site|lane|movie|video|series|scene|plate|dish|chamber|trap"
    f"|pos|position|xy|group|experiment|replicate|sample){_NUMBER}"
)
PARENT = f"(parent|mother)(cell|track)?{_NUMBER}"
FRAME = f"(image)?(metadata)?(frames?|timepoint|slice){_NUMBER}|(image)?groupind(ex)?|imagenumber"
SIZE = "(cell)?(size|length|area|volume)(px|um[23]?)?|.*areashapearea"
PARENT_OBJECT = r".*trackobjectsparentobjectnumber\d*"
_TIME = "(?:metadata|real|elapsed|position)?(?:time|t)(?:in)?(.*)"
_DIVISION = "(is)?(division|divides?|divided|dividing|mitosis|birth|born)"
_NOT_A_VALUE = r"(position|pos|centroid|center|centre)?[xyz]|.*locationcenter[xyz]|column\d+|unnamed\d+|index"
_MEAN_INTENSITY = r"meanintensity(ch)?\d*|.*intensitymeanintensity(?!edge).*"


@lru_cache(maxsize=2**16)  # each name is tried against dozens of patterns
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()).replace("μ", "u")


def matching(names: Iterable[str], pattern: str) -> list[str]:
    fits = re.compile(pattern).fullmatch
    return [name for name in names if fits(plain(name))]


def one(what: str, option: str, names: list[str]) -> str | None:
    """The only candidate, or None if there is none."""
    if len(names) > 1:
        raise CellNoiseError(f"the {what} could be {listing(names)}; choose with --{option} or {option}=")
    return names[0] if names else None


def required(what: str, option: str, name: str | None, table: pd.DataFrame) -> str:
    if name is None:
        if all(name.startswith("column ") for name in table.columns):
            raise CellNoiseError(
                "found no header; give its row with --header or header=, or choose columns by number, as in "
                f"--{option} 'column 2'"
            )
        raise CellNoiseError(
            f"name the column of the {what} with --{option} or {option}=; "
            f"the table has {listing(table.columns)}"
        )
    return name


def is_label(name: str) -> bool:
    """Whether a column holds names, in which 01 is not 1."""
    return bool(matching([name], "|".join([*CELL, FIELD, PARENT])))


def is_trackmate(table: pd.DataFrame) -> bool:
    return {"trackid", "id", "positionx", "positiony"} <= set(map(plain, table.columns))


def cell_column(table: pd.DataFrame) -> str | None:
    return one("cell's id", "cell", next(filter(None, (matching(table.columns, p) for p in CELL)), []))


def field_columns(table: pd.DataFrame) -> list[str]:
    """Columns such as the well, within which ids start again. A position with fractions is a coordinate."""

    def is_coordinate(name: str) -> bool:
        cells = table[find_column(table, name)].head(100)
        fractions = (re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", str(cell)) for cell in cells)
        return plain(name) in ("pos", "position") and any(fractions)

    return [name for name in matching(table.columns, FIELD) if not is_coordinate(name)]


def unit_of(table: pd.DataFrame, name: str) -> str | None:
    """The unit in a column's name, as in time_min or "Age (h)", or in the row under it."""
    timed = re.fullmatch(_TIME, plain(name))
    last_word = re.findall(r"[^\W\d_]+", name)[-1:] if len(name) > 1 else []
    words = [*last_word, timed[1] if timed and plain(name) not in ("times", "ts") else ""]
    return next(
        filter(None, map(unit_named, [*words, plain(table.attrs.get("units", {}).get(name, ""))])), None
    )


def time_columns(table: pd.DataFrame) -> list[str]:
    """Columns of times, as opposed to frame numbers."""

    def is_time(name: str) -> bool:
        timed = re.fullmatch(_TIME, plain(name))
        return bool(timed and (timed[1] in ("", "timeunit") or unit_named(timed[1])))

    named = [name for name in table.columns if is_time(name)]
    if named or matching(table.columns, FRAME):
        return named  # beside these, "Min" is an intensity and "day" a replicate
    return matching(table.columns, "seconds|minutes|hours?|days")


def division_columns(table: pd.DataFrame) -> list[str]:
    return matching(table.columns, _DIVISION)


def value_column(table: pd.DataFrame, taken: list[str | None], *, export: bool) -> str:
    """The only column that could be the measurement. In a tracker's export that is a mean intensity."""
    spoken_for = "|".join([_NOT_A_VALUE, _DIVISION, FRAME, "track|lineage"])
    known = {*taken, *time_columns(table), *matching(table.columns, spoken_for)}
    free = ((str(name), column) for name, column in table.items() if name not in known)
    names = list({name: None for name, column in free if not is_label(name) and has_numbers(column)})
    if export:
        names = matching(names, _MEAN_INTENSITY) or matching(names, ".*intensity.*")
    return required("values", "value", one("value", "value", names), table)


def has_numbers(column: "pd.Series[float]") -> bool:
    """A column with a stray word among its numbers still counts."""
    if column.dtype.kind in "iuf":
        return column.first_valid_index() is not None
    return any(is_number(str(cell)) for cell in column.dropna().head(100))
