"""The errors that input can cause, and helpers that word them."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_NAMES_LISTED = 12


class CellNoiseError(Exception):
    """Something is wrong with a model, a file or a setting. `places` says where, outermost first."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.places: list[str] = []

    def __str__(self) -> str:
        return f"{', '.join(self.places)}: {self.problem}" if self.places else self.problem


class ModelError(CellNoiseError):
    """The model is malformed, or has a feature that the chosen method cannot honour."""


class SimulationError(CellNoiseError):
    """A run reached a state from which it cannot go on."""


class ConvergenceError(CellNoiseError):
    """No trustworthy figure was reached."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any error raised inside."""
    try:
        yield
    except CellNoiseError as error:
        error.places.insert(0, place)
        raise


def suggestion(name: object, known: Iterable[str]) -> str:
    """What to write in place of an unknown name: the nearest known one, or else the choices."""
    choices = list(known)
    by_look = {_as_it_looks(choice): choice for choice in choices}
    nearest = difflib.get_close_matches(_as_it_looks(str(name)), by_look, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean {by_look[nearest[0]]!r}?"
    return f"choose from {listing(choices)}" if choices else "there are none to choose from"


def _as_it_looks(name: str) -> str:
    """The normal form joins twins such as the micro sign and Greek mu."""
    return unicodedata.normalize("NFKC", name).lower().replace("o", "0").replace("l", "1")


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`."""
    return f"unknown {kind} {name!r}; {suggestion(name, known)}"


def listing(items: Iterable[str]) -> str:
    """Items joined by commas, cut short if they are many."""
    names = list(items)
    hidden = len(names) - _MOST_NAMES_LISTED
    return ", ".join(names[:_MOST_NAMES_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def underline(text: str, start: int, end: int, remedy: str = "") -> str:
    """Two indented lines: the text around a fault, and carets under it."""
    first = max(0, start - 60)
    shown = "".join(letter if letter.isprintable() else " " for letter in text[first : start + 60])
    carets = "^" * min(max(end - start, 1), 60)
    return f"\n    {shown}\n    {' ' * (start - first)}{carets} {remedy}".rstrip()
