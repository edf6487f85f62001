"""Reading the text of options: lists, numbers, pairs and ranges."""

from collections.abc import Iterable

from cellnoise.runtime.errors import CellNoiseError, located

_LONGEST_RANGE = 10**7


def items(given: str | Iterable[str] | None) -> list[str]:
    """The entries of an option that may be repeated or separated by commas."""
    texts = [given] if isinstance(given, str) else given or ()
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CellNoiseError(f"expected a number such as 0.5 or 1e4, got {text!r}") from None


def numbers(option: str, given: str | Iterable[str]) -> list[float]:
    with located(option):
        return [number(item) for item in items(given)]


def spaced(text: str) -> list[float]:
    """The numbers in START:END:COUNT, which with :log at its end are spaced by a factor."""
    import numpy as np

    from cellnoise.runtime import checks

    is_log, parts = text.endswith(":log"), text.removesuffix(":log").split(":")
    if len(parts) != 3:
        raise CellNoiseError(f"expected START:END:COUNT or START:END:COUNT:log, got {text!r}")
    check = checks.positive if is_log else checks.number
    start, end = (check("each end of the range", number(part)) for part in parts[:2])
    size = checks.whole_number("the count", number(parts[2]), at_least=2, at_most=_LONGEST_RANGE)
    values = (np.geomspace if is_log else np.linspace)(start, end, size)
    return [float(f"{value:.14g}") for value in values]  # so that 0.3 and 1000 can be selected as written


def series(option: str, given: Iterable[str]) -> list[float]:
    """Numbers and ranges, as in 0,10:100:10."""
    with located(option):
        return [x for item in items(given) for x in (spaced(item) if ":" in item else [number(item)])]


def pairs(given: Iterable[str] | None, example: str, *, optional: bool = False) -> dict[str, str]:
    """Entries of the form name=text, or just a name if the text is `optional`."""
    texts: dict[str, str] = {}
    for item in given or ():
        name, _, text = (part.strip() for part in item.partition("="))
        if not name or not (text or optional):
            raise CellNoiseError(f"expected a name and its value, as in {example}, got {item!r}")
        if name in texts:
            raise CellNoiseError(f"{name!r} is given twice; keep one")
        texts[name] = text
    return texts


def assignments(given: str | Iterable[str] | None, example: str) -> dict[str, float]:
    """Entries of the form name=number."""
    return {name: number(text) for name, text in pairs(items(given), example).items()}


def ends(text: str, example: str) -> tuple[float | None, float | None]:
    """LOW:HIGH, where an end that is left out is None."""
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise CellNoiseError(f"expected LOW:HIGH, as in {example}, got {text!r}") from None
    return low, high


def growth_rates(text: str, time_unit: str) -> str | list[float]:
    """A word as it is, or rates such as 0.62,0.69/day, per `time_unit`."""
    from cellnoise.measurements.time_units import UNNAMED, conversion

    if text.strip().isalpha():
        return text.strip()
    with located(f"--growth {text}"):
        rates = [[part.strip() for part in item.partition("/")] for item in items(text)]
        last_unit = rates[-1][2] if rates else ""
        if not last_unit and time_unit != UNNAMED:
            raise CellNoiseError("give the rates with their unit, as in 0.62,0.69/day")
        return [number(rate) * conversion(time_unit, unit or last_unit or UNNAMED) for rate, _, unit in rates]
