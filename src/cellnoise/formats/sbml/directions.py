"""A net rate, such as kf*A - kr*B, taken apart into the rates of its two directions.

Simulating the net rate keeps the mean and loses the noise. Yet not every minus sign is a way back:
k*X*(X - 1) and k*S*(Etot - C) run one way. Nor does the `reversible` mark settle it, since it is the
default in level 2 and in Antimony, and is often left off laws that do reverse.
"""

from collections.abc import Callable, Collection, Set
from dataclasses import dataclass

from cellnoise.formats.sbml.algebra import fraction, quotient, signed_terms
from cellnoise.model.expressions import ONE, ZERO, Call, Expression, Name, call, walk
from cellnoise.runtime.errors import ModelError

Pair = tuple[Expression, Expression]

_REMEDY = (
    "write each direction as its own reaction or, if it runs one way, mark it irreversible (=> in Antimony)"
)


@dataclass(frozen=True)
class Scheme:
    """The species that a reaction needs, uses up and makes, out of all the model's `species`."""

    reactants: Set[str]
    consumed: Set[str]
    made: Set[str]
    species: Collection[str]

    def directions(
        self, law: Expression, reversible: bool, goes_negative: Callable[[Expression], bool]
    ) -> Pair | None:
        """The forward and the reverse rate, or None for a law that runs one way."""
        pair = self._split(law)
        if pair and self._is_plain(pair):
            return pair
        if not (pair or reversible) or not goes_negative(law):
            return None
        tops = fraction(law)[0]
        remainders = [top for top in tops if self._is_remainder(top)]
        if remainders:
            others = [top for top in tops if top not in remainders]
            one_way = any(_needs(top, self.consumed) for top in others) and not any(map(self._split, others))
            if one_way or not reversible:
                return None
            raise ModelError(
                f"it is marked reversible, but ({remainders[0]}) could be a way back or what is left of a "
                f"total; {_REMEDY}"
            )
        if pair and self._is_way_back(pair[1], may_be_constant=reversible):
            return pair
        if reversible:
            raise ModelError(
                f"it is reversible, and its law {str(law)[:200]} cannot be split into a forward and a "
                f"reverse rate; {_REMEDY}"
            )
        return None

    def _is_plain(self, pair: Pair) -> bool:
        return _needs(pair[0], self.consumed) and self._is_way_back(pair[1])

    def _is_way_back(self, rate: Expression, may_be_constant: bool = False) -> bool:
        needs_products = _needs(rate, self.made) if self.made else may_be_constant
        return needs_products and not _needs(rate, self.consumed)

    def _is_remainder(self, factor: Expression) -> bool:
        """Whether a factor is what species leave of a fixed total, as in (N - X) or (1 - X/K)."""
        terms = signed_terms(factor)
        totals = [term for positive, term in terms if positive]
        taken = {name for positive, term in terms if not positive for name in term.names}
        if len(totals) != 1 or not any(name in self.species for name in taken) or taken & self.consumed:
            return False
        if any(name in self.species for name in totals[0].names):
            return False
        # A total loses whole molecules, so k - 0.1*X and 10 - d*X are production less decay.
        return totals[0] == ONE or all(self._counts(term) for positive, term in terms if not positive)

    def _counts(self, term: Expression) -> bool:
        """Whether a term is made of species and whole numbers alone."""
        return all(
            node.name in self.species if isinstance(node, Name) else node.value % 1 == 0
            for node in walk(term)
            if not isinstance(node, Call)
        )

    def _split(self, law: Expression) -> Pair | None:
        """The outermost difference in a law, as what is added and what is taken away."""
        terms = signed_terms(law)
        if len(terms) == 1:
            positive, term = terms[0]
            pair = self._split_product(term)
            return pair if positive or not pair else (pair[1], pair[0])
        sides: dict[bool, list[Expression]] = {True: [], False: []}
        for positive, term in terms:
            inner = self._split_product(term)
            if inner and self._is_plain(inner if positive else (inner[1], inner[0])):
                sides[positive].append(inner[0])
                sides[not positive].append(inner[1])
            else:
                sides[positive].append(term)
        return (call("+", *sides[True]), call("+", *sides[False])) if all(sides.values()) else None

    def _split_product(self, term: Expression) -> Pair | None:
        tops, bottoms = fraction(term)

        def in_place_of(at: int, side: Expression) -> Expression:
            above, below = fraction(side)  # so that S*(P/S) is not NaN once S has run out
            return quotient([*tops[:at], *above, *tops[at + 1 :]], bottoms + below)

        pairs = [
            (in_place_of(at, inner[0]), in_place_of(at, inner[1]))
            for at, top in enumerate(tops)
            if isinstance(top, Call)
            and top.operator in ("+", "piecewise")
            and any(name in self.species for name in top.names)
            and (inner := self._split(top) if top.operator == "+" else self._split_choice(top))
        ]
        pairs = [pair for pair in pairs if self._is_plain(pair)] or pairs
        return pairs[0] if len(pairs) == 1 else None

    def _split_choice(self, choice: Call) -> Pair | None:
        """A net rate that is switched on and off, as in piecewise(kf*A - kr*B, time > 3, 0).

        A test on the reaction's own species may be there to keep it to one way, and so may a constant one.
        """
        values, tests = choice.arguments[::2], choice.arguments[1::2]
        if any(not test.names or test.names & {*self.reactants, *self.made} for test in tests):
            return None
        pairs = [self._split(value) for value in values]
        if not any(pairs):
            return None
        forward, reverse = list(choice.arguments), list(choice.arguments)
        for at, (value, pair) in enumerate(zip(values, pairs, strict=True)):
            forward[2 * at], reverse[2 * at] = pair or (value, ZERO)
        return call("piecewise", *forward), call("piecewise", *reverse)


def _needs(rate: Expression, species: Set[str]) -> bool:
    """Whether a rate's shape makes it zero when the given species are absent."""
    match rate:
        case Name(name):
            return name in species
        case Call("*", factors):
            return any(_needs(factor, species) for factor in factors)
        case Call("+", terms):
            return all(_needs(term, species) for term in terms)
        case Call("piecewise", pieces):
            return all(value == ZERO or _needs(value, species) for value in pieces[::2])
        case Call("/" | "^" | "sqrt" | "-", (first, *_)):
            return _needs(first, species)
    return False
