"""What the solver is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, ModelError, listing

Flags = NDArray[np.bool_]


class TooLarge(CellNoiseError):
    """The exact solution is out of reach: too many states, or probabilities too small to represent."""

    @classmethod
    def because(cls, cause: str) -> "TooLarge":
        return cls(f"the master equation cannot be solved exactly: {cause}; simulate the model instead")

    @classmethod
    def needing(cls, states: float, limit: float) -> "TooLarge":
        return cls.because(f"it needs about {states:.0e} states, and the limit is {limit:,}")


class Unsupported(ModelError):
    """The model has a feature that a stationary master equation cannot describe."""


def endless(species: str, how: str) -> ModelError:
    return ModelError(
        f"the model has no stationary distribution: {species} {how} and no stable state holds it back; "
        "add a reaction or division that removes it"
    )


@dataclass(frozen=True, eq=False)
class Chain:
    """A Markov chain on whole numbers. Arrays of states have a row for each state.

    jumps: a row for each kind of jump.
    rates: from states to the rate of each jump, with a column for each jump.
    seeds: a state in each mode.
    widths: a guess at the standard deviations about each seed, which saves rounds of growth.
    start: the initial state. It decides the weights if there are several closed classes, and may be
        left out if every seed can return to it.
    species, labels: names for the coordinates and the jumps.
    division_rate, reset, halved: division. `reset` takes mothers and gives the counts that are shared out,
        and each molecule in the columns `halved` then stays with probability ½.
    population: whether both daughters are kept.
    goal: marks the states from which a cell is put back at `start`, and counted as an arrival.
    confined: False if nothing is known to hold the counts back.
    """

    jumps: Integers
    rates: Callable[[Integers], Floats]
    seeds: Integers
    widths: Floats | None = None
    start: Integers | None = None
    species: Sequence[str] = ()
    labels: Sequence[str] = ()
    division_rate: Callable[[Integers], Floats] | None = None
    reset: Callable[[Integers], Integers] | None = None
    halved: Sequence[int] = ()
    population: bool = False
    goal: Callable[[Integers], Flags] | None = None
    confined: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.species) or tuple(f"x{at}" for at in range(self.jumps.shape[1]))

    @property
    def pinned(self) -> Integers:
        """The seeds, and the initial state if it is given."""
        return self.seeds if self.start is None else np.vstack([self.seeds, self.start])

    def described(self, state: Integers) -> str:
        return listing(f"{name}={count}" for name, count in zip(self.names, state, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A stationary distribution. The states are in no particular order.

    error: an estimate of the probability that is misplaced because states were left out.
    solver: "elimination" or "krylov".
    growth_rate: of a population, and otherwise None.
    closed_classes: how many sets of states cells end in and never leave. If there are several, the
        distribution depends on the initial state.
    absorbed: the probability of ending in a state in which nothing more can happen.
    passage_time: the mean time from the chain's start to its goal, if it has one.
    """

    species: tuple[str, ...]
    states: Integers
    probabilities: Floats
    error: float
    solver: str
    growth_rate: float | None = None
    closed_classes: int = 1
    absorbed: float = 0.0
    passage_time: float | None = None

    def __repr__(self) -> str:
        return f"<Solution on {len(self.states):,} states by {self.solver}, error {self.error:.1g}>"
