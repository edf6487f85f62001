"""Units of time. Frames, and times whose unit is unknown, convert to nothing else."""

import re
from functools import lru_cache

from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, listing

FRAME, UNNAMED = "frame", "time unit"

SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "day": 86400.0, "week": 604800.0}
_SPELLINGS = {
    "ms": "ms|msecs?|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "day": "d|days?",
    "week": "wks?|weeks?",
    FRAME: "frames?",
}


@lru_cache
def unit_named(word: str) -> str | None:
    """The unit that a word spells, if any."""
    return next((u for u, form in _SPELLINGS.items() if re.fullmatch(form, word.strip(), re.I)), None)


def time_unit(word: object) -> str:
    """The short name of a unit: "h" for "hours"."""
    unit = UNNAMED if word == UNNAMED else unit_named(str(word))
    if unit is None:
        raise CellNoiseError(f"unknown unit of time {word!r}; choose from {listing(_SPELLINGS)}")
    return unit


def duration(what: str, given: str | float, unit: str | None = None) -> tuple[float, str]:
    """The number and unit of a text such as "15 min". A bare number takes `unit`."""
    if isinstance(given, str):
        parts = re.fullmatch(r"((?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([a-zA-Z]*)", given.strip())
        if not parts:
            raise CellNoiseError(f"{what} must be a number and a unit, as in '15 min', got {given!r}")
        given, unit = float(parts[1]), parts[2] or unit
    amount = checks.positive(what, given)
    if unit is None:
        raise CellNoiseError(f"{what} needs a unit, as in '{amount:g} min'")
    return amount, time_unit(unit)


def conversion(source: str, target: str) -> float:
    """How many of `target` one `source` lasts."""
    source, target = time_unit(source), time_unit(target)
    if source == target:
        return 1.0
    if source in SECONDS and target in SECONDS:
        return SECONDS[source] / SECONDS[target]
    remedy = (
        "give the unit of the table's times with --time-unit or time_unit="
        if UNNAMED in (source, target)
        else "give the time between frames, as in --time-step '15 min' or time_step='15 min'"
    )
    raise CellNoiseError(f"cannot convert {source!r} to {target!r}; {remedy}")
