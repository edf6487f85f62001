"""Numbers as they are written with a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Iterable

MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>"}
OTHER_MARK = {".": ",", ",": "."}

_GROUPING = " \u00a0\u202f\u2009'’"


def _pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(?:{grouped}|[0-9]++)(?:[{mark}][0-9]*+)?|[{mark}][0-9]++"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:[eE][-+−]?[0-9]+)?|[iI]nf)")


_PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}
_EITHER = re.compile("|".join(pattern.pattern for pattern in _PATTERNS.values()))
_HUNDREDS = re.compile(r"^[-+−]?[1-9][0-9]{2}$", re.MULTILINE)
_TO_PLAIN = {mark: str.maketrans(f"{mark}−", ".-", other + _GROUPING) for mark, other in OTHER_MARK.items()}


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(_EITHER.fullmatch(text))


def parse(text: str, mark: str | None) -> float | None:
    """The number, or None if it is none. With no mark given, both marks must agree on it."""
    if mark is None:
        value = parse(text, ".")
        return value if value == parse(text, ",") else None
    return float(text.translate(_TO_PLAIN[mark])) if _PATTERNS[mark].fullmatch(text) else None


def parse_all(texts: list[str], mark: str | None) -> list[float] | None:
    """The numbers, with NaN for an empty text, or None unless every one is a number."""
    if mark is None:
        return parse_all(texts, ".") if all(parse(text, None) is not None for text in texts if text) else None
    if not all(map(_PATTERNS[mark].fullmatch, filter(None, texts))):
        return None
    plain = "\n".join(texts).translate(_TO_PLAIN[mark]).split("\n")  # far faster than one at a time
    return [float(text or "nan") for text in plain] if texts else []


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove. 1,5 and 1.234,5 prove a comma; 1,234 proves nothing."""
    proofs, doubts = Counter[str](), Counter[str]()
    for cell, count in Counter(cells).items():
        point, comma = _PATTERNS["."].fullmatch(cell), _PATTERNS[","].fullmatch(cell)
        if not (point and comma):
            proofs["." if point else "," if comma else ""] += count
        elif "." in cell or "," in cell:
            doubts["." if "." in cell else ","] += count
    for mark, other in OTHER_MARK.items():
        # A mistyped cell or two must not turn a whole column of 1.234 into thousands.
        if proofs[mark] - proofs[other] > doubts[other] / 4:
            return mark
    return None


def suits_points(column: list[str]) -> bool:
    """Whether 1.234 can be taken at its word: not beside a comma, nor beside 985, where it may be 1234."""
    text = "\n".join(column)
    return "," not in text and not ("." in text and _HUNDREDS.search(text))
