"""What a page or a notebook says of a result, apart from how it looks. All of it is plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MOST_RELATIVE_ERROR = 0.05  # of a sampled figure, beyond which the page opens with a caution


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    title: str = ""


Block = Table | str


class Check(NamedTuple):
    """`passed` is None for what a reader should know but nothing has tested."""

    name: str
    passed: bool | None
    statement: str


class Picture(NamedTuple):
    """A result for `plot` to draw."""

    subject: Any
    caption: str


@dataclass
class Findings:
    """`label` says what the data are. `alarm` opens the page, with the checks that failed, if any did."""

    title: str
    answer: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    settings: Mapping[str, Any] = field(default_factory=dict)
    label: Sequence[str] = ()
    alarm: str = "Read the figures below with care."

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.passed is not None and not check.passed]


def approximation(method: str) -> Check:
    """An approximation's error is not known, so it never passes."""
    statement = f"{method} is an approximation, and its error is not in the figures; compare with method auto"
    return Check("exact method", False, statement)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rounded(value: float) -> str:
    """Three digits for a sentence, with no exponent on a count of molecules."""
    value = float(f"{value:.3g}")
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
