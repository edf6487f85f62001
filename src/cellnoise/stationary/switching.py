"""Exact mean switching times.

A cell that reaches the target is put back at the start. In that chain's stationary state, arrivals come at
one over the mean first-passage time. No step subtracts, so very long times keep their relative accuracy.
"""

from __future__ import annotations

import json
import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.kinetics.starts import diluted_equations
from cellnoise.model import Model
from cellnoise.model.expressions import TIME
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Integers
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import ModelError, listing, located
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned
from cellnoise.stationary.exact import MAX_STATES, Chain, ChainSolver, TooLarge
from cellnoise.stationary.exact.chain import Flags
from cellnoise.stationary.exact.division import values_in
from cellnoise.stationary.exact.master import chain_of, require_stationary
from cellnoise.stationary.exact.seeds import seeded, stable_counts

if TYPE_CHECKING:
    import xarray as xr

Place = Mapping[str, float] | str


@dataclass(frozen=True)
class Switch:
    """The mean time from a state to a target, which is infinite if some cells never get there.

    error: an estimate of its relative error.
    """

    start: dict[str, int]
    target: dict[str, int] | str
    time: float
    error: float


@dataclass(frozen=True, repr=False)
class SwitchingTimes(Plotted):
    """Mean first-passage times, with one of `switches` for each pair of a start and a target."""

    switches: tuple[Switch, ...]
    time_unit: str | None = None
    version: str = __version__

    @property
    def times(self) -> tuple[float, ...]:
        return tuple(switch.time for switch in self.switches)

    @property
    def time(self) -> float:
        """The time of the only switch."""
        if len(self.switches) != 1:
            raise ModelError(
                f"there are {len(self.switches)} switches; use .times, or give a start and a target"
            )
        return self.switches[0].time

    def summary(self) -> dict[str, float]:
        """What a sweep tabulates: `time`, or `time_0`, `time_1` and so on in the order of `switches`."""
        if len(self.switches) == 1:
            return {"time": self.time}
        return {f"time_{number}": time for number, time in enumerate(self.times)}

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes."""
        return asdict(self) | {"switches": [asdict(switch) for switch in self.switches]}

    def to_dataset(self) -> xr.Dataset:
        """A row for each switch, which is how the result is saved."""
        import xarray as xr

        columns = {
            "start": [_written(switch.start) for switch in self.switches],
            "target": [_written(switch.target) for switch in self.switches],
            "time": list(self.times),
            "error": [switch.error for switch in self.switches],
        }
        places = json.dumps([(switch.start, switch.target) for switch in self.switches])
        unit = {"time_unit": self.time_unit} if self.time_unit else {}
        return xr.Dataset(
            {name: ("switch", values) for name, values in columns.items()},
            attrs={"places": places, "version": self.version, **unit},
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        facts, times, errors = (
            dataset.attrs,
            dataset["time"].values.tolist(),
            dataset["error"].values.tolist(),
        )
        rows = zip(json.loads(facts["places"]), times, errors, strict=True)
        switches = tuple(Switch(start, target, time, error) for (start, target), time, error in rows)
        return cls(switches, facts.get("time_unit"), facts["version"])

    def __repr__(self) -> str:
        unit = f" ({self.time_unit})" if self.time_unit else ""
        rows = [["from", "to", f"mean time{unit}"]]
        for switch in self.switches:
            time = f"{switch.time:.6g}" if math.isfinite(switch.time) else "infinite: some cells never arrive"
            rows.append([_written(switch.start), _written(switch.target), time])
        return "\n".join(["Mean first-passage times", *aligned(rows)])


def switching_times(
    model: Model, start: Place | None = None, target: Place | None = None, *, max_states: int = MAX_STATES
) -> SwitchingTimes:
    """The exact mean time for a cell to get from `start` to `target`. It follows one daughter.

    start: counts, such as {"U": 10}, where other species keep their initial counts; or a condition, such
        as "U > V", which stands for each stable state that meets it, or else for the likeliest state that
        does. By default it is the initial state.
    target: counts, where other species may have any count; or a condition.

    With neither, the times are those between each pair of stable states.
    """
    require_stationary(model)
    pairs: list[tuple[dict[str, int], Place]]
    if target is not None:
        with located("start"):
            pairs = [(state, target) for state in _starts(model, start, max_states)]
    elif start is not None:
        raise ModelError("give a target as well as a start, such as target='V > U'")
    else:
        stable = _stable_states(model)
        if len(stable) < 2:
            raise ModelError(
                f"the model has {'one stable state' if stable else 'no stable state'}, so there is no switch "
                "between two; give a target, such as 'P >= 500'"
            )
        pairs = list(permutations(stable, 2))
    switches = []
    for done, (origin, goal) in enumerate(pairs):
        with progress.part("Finding switching times", done / len(pairs), (done + 1) / len(pairs)):
            switches.append(_switch(model, origin, goal, max_states))
    return SwitchingTimes(tuple(switches), model.time_unit)


def _switch(model: Model, start: dict[str, int], target: Place, max_states: int) -> Switch:
    with located("target"):
        goal = _test(model, target)
    origin = np.array(list(start.values()), dtype=np.int64)
    shown = target if isinstance(target, str) else {name: int(count) for name, count in target.items()}
    if goal(origin[None])[0]:
        return Switch(start, shown, 0.0, 0.0)
    held = model.with_parameters(model.parameters).with_initial(start)  # formulas keep their values
    chain: Chain = seeded(chain_of(held), held, max_states)
    short = ~goal(chain.seeds)
    widths = np.zeros(chain.seeds.shape) if chain.widths is None else chain.widths
    seeds, widths = np.vstack([chain.seeds[short], origin]), np.vstack([widths[short], np.zeros(len(origin))])
    chain = replace(chain, seeds=seeds, widths=widths, start=origin, goal=goal)
    try:
        solution = ChainSolver(max_states=max_states).solve(chain)
    except TooLarge as error:
        if error.problem.endswith("instead"):
            error.problem += ", or if switches are rare, choose a target just past the point of no return"
        raise
    assert solution.passage_time is not None
    return Switch(start, shown, solution.passage_time, solution.error)


def _starts(model: Model, start: Place | None, max_states: int) -> list[dict[str, int]]:
    if not isinstance(start, str):
        return [dict(model.with_initial(start).initial)]
    test = _test(model, start)
    stable = [state for state in _stable_states(model) if test(np.array([list(state.values())]))[0]]
    if stable:
        return stable
    solution = ChainSolver(max_states=max_states).solve(seeded(chain_of(model), model, max_states))
    chances = solution.probabilities * test(solution.states)
    if not chances.any():
        raise ModelError(f"cells hardly ever meet {start!r}; give the counts to start from")
    return [dict(zip(model.species, solution.states[chances.argmax()].tolist(), strict=True))]


def _stable_states(model: Model) -> list[dict[str, int]]:
    states = stable_counts(diluted_equations(model))
    return [dict(zip(model.species, state, strict=True)) for state in states]


def _test(model: Model, place: Place) -> Callable[[Integers], Flags]:
    """A function that says which states are in the place."""
    if isinstance(place, Mapping) and place:
        checked = model.with_initial(place).initial
        columns, counts = [model.species.index(name) for name in place], [checked[name] for name in place]
        return lambda states: np.asarray((states[:, columns] == counts).all(axis=1))
    if not isinstance(place, str):
        raise ModelError(
            f"expected counts such as {{'U': 10}} or a condition such as 'U > V', got {reprlib.repr(place)}"
        )
    formula = model.formula(place)
    if TIME.name in formula.names or not formula.names & set(model.species):
        raise ModelError(f"{place!r} must depend on species, and not on time; write it as in 'U > V'")

    def holds(states: Integers) -> Flags:
        return np.asarray(np.nan_to_num(evaluate(formula, values_in(model, states))) != 0)

    return holds


def _written(place: Place) -> str:
    return place if isinstance(place, str) else listing(f"{name}={count}" for name, count in place.items())
