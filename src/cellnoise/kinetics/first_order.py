"""Networks whose propensities are a constant plus multiples of species, and whose moments therefore close."""

from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from cellnoise.kinetics.conservation import conservation
from cellnoise.model import Model
from cellnoise.model.expressions import ONE, TIME, ZERO, Call, Expression, Name, call
from cellnoise.model.operators import evaluator
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError

Terms = dict[str | None, Expression]  # the coefficient of each species, and under None the constant


class Unsolvable(ModelError):
    """The moment equations do not apply to this model, or are too large; simulation will do."""


def linear_terms(formula: Expression, species: Container[str]) -> Terms | None:
    """A formula as a constant plus multiples of species, or None if it is not one."""
    if not any(name in species for name in formula.names):
        return {} if formula == ZERO else {None: formula}
    if isinstance(formula, Name):
        return {formula.name: ONE}
    assert isinstance(formula, Call)
    arguments = formula.arguments
    varying = [at for at, part in enumerate(arguments) if any(name in species for name in part.names)]
    if formula.operator == "+":
        total: Terms = {}
        for terms in (linear_terms(argument, species) for argument in arguments):
            if terms is None:
                return None
            total |= {
                key: call("+", total[key], term) if key in total else term for key, term in terms.items()
            }
        return total
    if (formula.operator in ("*", "-") and len(varying) == 1) or (formula.operator == "/" and varying == [0]):
        before, (inner, *after) = arguments[: varying[0]], arguments[varying[0] :]
        terms = linear_terms(inner, species)
        return terms and {key: call(formula.operator, *before, term, *after) for key, term in terms.items()}
    return None


class FirstOrder:
    """A first-order network in its independent species x. Matrices act on (x, 1).

    It holds structure only; parameter values and initial counts are passed in.
    """

    def __init__(self, model: Model) -> None:
        self.species = model.species
        self.moving = {name: at for at, name in enumerate(self.species) if name not in model.boundary}
        self._model = model
        self._terms = [self._terms_of(number) for number in range(len(model.reactions))]
        self._coefficients = [
            (number, self.moving[key] if key else -1, evaluator(term))
            for number, terms in enumerate(self._terms)
            for key, term in terms.items()
        ]
        live = [change if terms else {} for change, terms in zip(model.changes, self._terms, strict=True)]
        self._conservation = laws = conservation(self.species, live)
        self._link = laws.link
        free = [self.species[at] for at in laws.independent]
        self.changes = np.array([[change.get(name, 0) for name in free] for change in live], dtype=float)
        # Without a cycle of catalysis or splitting, nothing can grow exponentially.
        self.can_multiply = _has_gainful_cycle(self._terms, live)

    def embedding(self, initial: Mapping[str, float]) -> Floats:
        """The matrix from (x, 1) to (every species, 1), within the initial state's conserved totals."""
        laws, _, dependent = self._conservation
        matrix = np.zeros((len(self.species) + 1, self._link.shape[1] + 1))
        matrix[:-1, :-1], matrix[-1, -1] = self._link, 1
        matrix[dependent, -1] = laws @ np.array([initial[name] for name in self.species], dtype=float)
        return matrix

    def propensities(self, values: Mapping[str, Any], shape: tuple[int, ...]) -> Floats:
        """Over (*shape, reaction, species or 1), for parameter values that broadcast to `shape`."""
        matrix = np.zeros((*shape, len(self._terms), len(self.species) + 1))
        with np.errstate(all="ignore"):
            for reaction, column, coefficient in self._coefficients:
                matrix[..., reaction, column] = coefficient(values)
        if not (matrix >= 0).all() or not np.isfinite(matrix).all():
            self._check_never_negative(matrix.reshape(-1, *matrix.shape[-2:]), values)
        return matrix

    def _terms_of(self, number: int) -> Terms:
        reaction, law = self._model.reactions[number], self._model.laws[number]
        terms = linear_terms(law, self.moving)
        if terms is None or TIME.name in law.names:
            reason = "is not first order" if terms is None else "depends on time"
            raise Unsolvable(f"reaction {number + 1} ({reaction}) {reason}")
        needed = [(name, count) for name, count in reaction.reactants if name in self.moving]
        if terms and needed and needed != [(name, 1) for name in terms]:
            raise Unsolvable(
                f"reaction {number + 1} ({reaction}) stops when a reactant runs out, unlike its law"
            )
        return terms

    def _check_never_negative(self, matrices: Floats, values: Mapping[str, Any]) -> None:
        """Of the laws with a negative term, only k·(N − X) is safe, and only if X can never pass N."""
        ceilings: dict[int, tuple[str, float]] = {}
        for number, rows in enumerate(matrices.swapaxes(0, 1)):
            if (rows >= 0).all() and np.isfinite(rows).all():
                continue
            used = np.flatnonzero(rows[:, :-1].any(axis=0))
            with np.errstate(all="ignore"):
                limits = -rows[:, -1] / rows[:, used[0]] if len(used) == 1 else np.array([np.nan])
                is_capped = (rows[:, -1] > 0).all() and (abs(limits - limits[0].round()) < 1e-9).all()
            ceilings[number] = (self.species[used[0]], limits[0].round()) if is_capped else ("", -1.0)
        for number, (name, limit) in ceilings.items():
            raisers = {
                at: change[name] for at, change in enumerate(self._model.changes) if change.get(name, 0) > 0
            }
            stops = all(by == 1 and ceilings.get(at) == (name, limit) for at, by in raisers.items())
            if not name or not stops or values[name] > limit:
                reaction = self._model.reactions[number]
                raise Unsolvable(
                    f"the rate of reaction {number + 1} ({reaction}) may be negative or undefined"
                )


def _has_gainful_cycle(laws: list[Terms], changes: list[dict[str, int]]) -> bool:
    """Whether some species, by way of a reaction that leaves more than it used, leads back to itself."""
    feeds: dict[str, set[str]] = {}
    gains = []
    for terms, change in zip(laws, changes, strict=True):
        made = {name for name, by in change.items() if by > 0}
        for cause in filter(None, terms):
            feeds.setdefault(cause, set()).update(made)
            if sum(change[name] for name in made) + min(change.get(cause, 0), 0) > 0:
                gains.append((cause, made))
    for cause, made in gains:
        reached, waiting = set(made), list(made)
        while waiting:
            fresh = feeds.get(waiting.pop(), set()) - reached
            reached |= fresh
            waiting += fresh
        if cause in reached:
            return True
    return False


class _Structure:
    """A model as a cache key that ignores its values."""

    def __init__(self, model: Model) -> None:
        self.model, self._key = model, (model.laws, model.reactions, model.species, model.boundary)

    def __hash__(self) -> int:
        return hash(self._key[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Structure) and self._key == other._key


@lru_cache(maxsize=16)
def _of_structure(structure: _Structure) -> FirstOrder:
    return FirstOrder(structure.model)


def first_order(model: Model) -> FirstOrder:
    """The model's reactions as a first-order network. Raises Unsolvable if they are not one."""
    return _of_structure(_Structure(model))
