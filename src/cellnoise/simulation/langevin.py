"""The chemical Langevin equation with additive extrinsic noise, run by the engine."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

from cellnoise.kinetics.crossings import refuse_exact_triggers
from cellnoise.kinetics.ode import MAX_AMOUNT
from cellnoise.model import Model
from cellnoise.model.operators import evaluate
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, ModelError, SimulationError, located, unknown
from cellnoise.simulation.build import Build
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.ensemble import run_cells
from cellnoise.simulation.faults import RunawayWatch, as_the_user_sees, bad_propensity, lane_values
from cellnoise.simulation.kernel import rows
from cellnoise.simulation.kernel.langevin import LONGEST
from cellnoise.simulation.langevin_fragments import OVERSHOOT, build_langevin, slopes
from cellnoise.simulation.program import Program
from cellnoise.simulation.request import Request

MAX_REACTIONS = 100
MAX_STEPS = 1e10  # for one cell
_FEWEST_TO_JUDGE = 2**20


def run_langevin(
    request: Request, additive: Mapping[str, float] | None, step: float | None
) -> dict[str, Any]:
    model, until = request.model, request.times[-1]
    if len(model.reactions) > MAX_REACTIONS:
        raise ModelError(
            f"the model has {len(model.reactions):,} reactions, and the limit of method 'langevin' is "
            f"{MAX_REACTIONS}; use method='auto' or 'ode'"
        )
    longest = math.inf if step is None else checks.positive("step", step)
    if until > MAX_STEPS * longest:
        raise CellNoiseError(
            f"step={longest:g} needs more than the limit of {MAX_STEPS:g} steps; raise it, or leave it out"
        )
    strengths = _strengths(model, additive)
    refuse_exact_triggers(model, {*strengths, *(name for change in model.changes for name in change)})
    return {"steps": run_cells(request, LangevinEngine(model, strengths, longest)), "method": "langevin"}


def _strengths(model: Model, additive: object) -> dict[str, float]:
    if not isinstance(additive, Mapping | None):
        raise CellNoiseError(f"additive must map species to strengths of noise, got {reprlib.repr(additive)}")
    given = additive or {}
    with located("additive"):
        for name, strength in given.items():
            if name not in model.initial:
                raise ModelError(unknown("species", name, model.species))
            checks.number(f"the strength for {name}", strength, at_least=0, at_most=MAX_AMOUNT)
    return {name: float(given[name]) for name in model.species if given.get(name)}


class LangevinEngine(Engine):
    """Its cells count steps where the exact methods count reactions."""

    def __init__(self, model: Model, additive: Mapping[str, float], longest: float = math.inf) -> None:
        self._additive, self._longest = additive, longest
        super().__init__(model, "langevin")

    def start(self, *arguments: Any, **options: Any) -> Cells:
        cells = super().start(*arguments, **options)
        cells.states[:, rows.HEADER_ROWS + len(self.columns) + LONGEST // rows.LANES] = self._longest
        for column, strength in enumerate(self._additive.values(), -len(self._additive)):
            cells.states[:, column] = strength**2
        return cells

    def _prepared(self, model: Model, *, alone: bool) -> tuple[Program, Build]:
        program = Program(model, continuous=True)
        return program, build_langevin(program, list(self._additive))

    def _watch(self, until: float) -> RunawayWatch:
        return _StallWatch(self, until)

    def _fault(self, lane: Floats) -> SimulationError:
        if lane[rows.STATUS] != rows.BAD_PROPENSITY:
            return super()._fault(lane)
        values = lane_values(self, lane, lane[rows.CLOCK])
        for name in self.model.species:
            if not values[name] < MAX_AMOUNT:
                return SimulationError(
                    f"{name} has grown past {MAX_AMOUNT:g} at t = {lane[rows.CLOCK]:g}; add a reaction that "
                    "limits it, or end the run sooner"
                )
        rates, margins = [], []
        for law in self.program.propensities:
            rates.append(rate := float(evaluate(law, values)))
            margin = rate + OVERSHOOT * _steepness(self, law, values) if rate < 0 else rate
            margins.append(margin if math.isfinite(margin) else -math.inf)
        index = margins.index(min(margins))
        return bad_propensity(self.model, index, rates[index], as_the_user_sees(self, values))


class _StallWatch(RunawayWatch):
    """Stops a run whose steps are too short for it to end."""

    def look(self, block: Floats, active: int) -> None:
        lane = block[block[rows.FIRED : rows.FIRED + max(active, 1)].argmax() :]
        steps, clock, engine = lane[rows.FIRED], lane[rows.CLOCK], self._engine
        if steps > _FEWEST_TO_JUDGE and steps * self._until > MAX_STEPS * clock:
            values = lane_values(engine, lane, clock)
            reactions = engine.model.reactions
            speeds = [
                _steepness(engine, law, values) for law in engine.program.propensities[: len(reactions)]
            ]
            index = speeds.index(max(speeds))
            raise SimulationError(
                f"one cell would take more than the limit of {MAX_STEPS:g} steps, having reached only t = "
                f"{clock:g} in {steps:.3g}; the fastest is reaction {index + 1} ({reactions[index]}); check "
                "the units of its rate and of any noise, shorten the run, or use method='ode'"
            )


def _steepness(engine: Engine, law: Any, values: Mapping[str, float]) -> float:
    return sum(abs(float(evaluate(slope, values))) for slope in slopes(law, engine.model.species).values())
