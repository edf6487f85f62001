"""One reaction, and the line that spells it: `[name:] 2 A + B -> C; rate`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cellnoise.model.expressions import Expression
from cellnoise.model.parser import MAX_LENGTH, NAME, Formula, as_expression, parse
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, underline

MAX_STOICHIOMETRY = 10**6

Side = tuple[tuple[str, int], ...]

_LABEL = re.compile(rf"\s*({NAME})\s*:")
_ARROW = re.compile(r"<[-=]>|[-=]>|→")
_TERM = re.compile(rf"(?:([0-9]+(?:\.[0-9]*)?)\s*(?:\*\s*)?)?(\$?)({NAME})")
_EXAMPLE = "as in 'A + B -> C; k*A*B'"


@dataclass(frozen=True)
class Reaction:
    """Reactants and products, as (species, how many) pairs, and the whole propensity in molecule counts."""

    reactants: Side
    products: Side
    rate: Expression
    name: str | None = None
    # The line as it was typed, for messages, and the species that it marked with `$`.
    text: str | None = field(default=None, compare=False, repr=False)
    boundary: tuple[str, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def of(
        cls,
        reactants: Mapping[str, float],
        products: Mapping[str, float],
        rate: Formula,
        name: str | None = None,
    ) -> "Reaction":
        """A reaction from its parts."""
        return cls(_side(reactants.items()), _side(products.items()), as_expression(rate), name)

    @classmethod
    def parse(cls, line: str) -> "Reaction":
        """A reaction from its line."""
        if len(line) > MAX_LENGTH:
            raise ModelError(f"the line is longer than the limit of {MAX_LENGTH:,} characters")
        line = line.rstrip().removesuffix(";")
        end = line.find(";")
        if end < 0:
            raise ModelError("the rate is missing" + underline(line, len(line), 0, f"add it, {_EXAMPLE}"))
        arrow = _ARROW.search(line, 0, end)
        if not arrow:
            raise ModelError("the arrow is missing" + underline(line, 0, end, f"write one, {_EXAMPLE}"))
        if arrow[0].startswith("<"):
            remedy = "write each direction as its own reaction"
            raise ModelError("a reaction runs one way" + underline(line, *arrow.span(), remedy))
        label = _LABEL.match(line)
        left = _terms(line, label.end() if label else 0, arrow.start())
        right = _terms(line, arrow.end(), end)
        reactants, products = (
            _side((term[3], float(term[1] or 1)) for term in side) for side in (left, right)
        )
        marked = tuple(term[3] for term in left + right if term[2])
        return cls(reactants, products, parse(line, end + 1), label[1] if label else None, line, marked)

    def __str__(self) -> str:
        left, right = (
            " + ".join(species if count == 1 else f"{count} {species}" for species, count in side)
            for side in (self.reactants, self.products)
        )
        return f"{self.name + ': ' if self.name else ''}{f'{left} -> {right}'.lstrip()}; {self.rate}"


def _terms(line: str, start: int, end: int) -> list[re.Match[str]]:
    if line[start:end].strip() in ("", "0", "∅", "Ø", "ø", "⌀"):
        return []
    terms = []
    for part in line[start:end].split("+"):
        term = _TERM.fullmatch(part.strip())
        if not term:
            remedy = "expected a species, such as A or 2 A, with + between species"
            place = underline(
                line, start + len(part) - len(part.lstrip()), start + len(part.rstrip()), remedy
            )
            raise ModelError("cannot read this side of the reaction" + place)
        terms.append(term)
        start += len(part) + 1
    return terms


def _side(terms: Iterable[tuple[str, float]]) -> Side:
    counts: dict[str, int] = {}
    for species, count in terms:
        what = f"the stoichiometry of {species}"
        total = counts.get(species, 0) + checks.whole_number(what, count)
        counts[species] = checks.whole_number(what, total, at_most=MAX_STOICHIOMETRY)
    return tuple((species, count) for species, count in counts.items() if count)
