"""A quick deterministic look ahead, to tell a runaway from a run that is merely long."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cellnoise.kinetics.dilution import TYPICAL_LOSS, dilution
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.trajectory import Trajectory
from cellnoise.model import Model
from cellnoise.runtime.errors import CellNoiseError

MAX_RISE = 1e10
MAX_REACTIONS = 1e13
_BUDGET = 2500  # solver steps for a small model; counted and not timed, so that the verdict is repeatable


@dataclass(frozen=True)
class Forecast:
    """Where the rate equations had got to when the forecast stopped.

    species: the one that had risen by `MAX_RISE`, if any.
    reactions: roughly how many had fired.
    """

    species: str | None
    reactions: float
    time: float

    @property
    def runaway(self) -> bool:
        return self.species is not None or self.reactions >= MAX_REACTIONS


def forecast(model: Model, values: Mapping[str, float], until: float) -> Forecast | None:
    """What lies ahead of a cell whose species, parameters and "time" have `values`; None if that is unclear.

    Fluctuating parameters keep their present values, and whatever is due now is taken to have happened.
    """
    division = model.division
    at_a_rate = division and division.rate  # the trajectory itself divides after a period
    if division and at_a_rate and any(name in model.parameters for name, _ in division.reset):
        return None
    try:
        with np.errstate(all="ignore"):
            equations = RateEquations(
                model, taper=True, extra=dilution(model, TYPICAL_LOSS) if at_a_rate else ()
            )
            trajectory = Trajectory(equations, values, rtol=1e-5, rng=np.random.default_rng(0))
            trajectory.events.held = trajectory.events.truths(trajectory.values())
            return _followed(trajectory, until)
    except (CellNoiseError, ArithmeticError):
        return None


def _followed(trajectory: Trajectory, until: float) -> Forecast | None:
    equations, origin, fired = trajectory.equations, trajectory.state, 0.0
    reactions = len(equations.model.reactions)
    budget = _BUDGET / (1 + reactions / 1000 + equations.form_count / 10)
    for step in trajectory.steps(until):
        middle = (step.start + step.end) / 2
        rates = equations.rates(step.states(np.array([middle]))[:, 0], trajectory.parameters(middle), middle)
        fired += float(rates[:reactions].sum()) * (step.end - step.start)
        rise = trajectory.state - origin
        if rise.max() >= MAX_RISE:
            return Forecast(equations.species[rise.argmax()], fired, step.end)
        if fired >= MAX_REACTIONS:
            return Forecast(None, fired, step.end)
        if trajectory.work > budget:
            return None
    return Forecast(None, fired, trajectory.time)
