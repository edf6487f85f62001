"""How long cells take to forget where they began.

The two reporters of a pair start apart: one in the model's initial state, the other in a mode of the rate
equations. Their difference is free of the extrinsic noise, however slow that is, so it shows the network's
own memory. The run is doubled in length until that difference, in every species, has lost both its mean
and its autocorrelation. A switch that is stuck, or a population that grows for ever, never gets there.

A few scouts run ahead, and the rest follow only when these show no plain memory, so a refusal is cheap.
"""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.schedule import Schedule
from cellnoise.kinetics.starts import Threshold, outlook
from cellnoise.model import LogNormalOU
from cellnoise.model.expressions import Name
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.simulation.environments import knot_spacing
from cellnoise.simulation.shares import values_at
from cellnoise.simulation.stationarity import (
    SAMPLES,
    after_switches,
    difference_in_mean,
    lasting_difference,
    untried_reaction,
)
from cellnoise.variability.pairs import Pairs

MAX_EVENTS = 10**7  # by default

_PAIRS, _SCOUTS = 128, 16
_FIRST_PAIR = 2**40  # far from the environments that are measured
_MOST_CORRELATION, _PLAIN_CORRELATION = 0.15, 0.6
_MOST_DOUBLINGS = 60
_GRACE = 4  # times max_events, for a memory that is seen to fade, such as an oscillator's phase


class BurnIn(NamedTuple):
    length: float  # about ten relaxation times
    level: float  # near the mean
    events: int
    pace: float = 0.0  # one cell's work in unit time, in reactions
    shortcut: Floats | None = None  # counts to start from, if the way from the initial state is much dearer
    thresholds: tuple[Threshold, ...] = ()


def find_burn_in(pairs: Pairs, schedule: Schedule, max_events: float) -> BurnIn:
    model, species = pairs.model, pairs.reporters.species
    if pairs.cells_each == 1:  # two whole cells are compared, so that the shared species' memory shows too
        pairs = Pairs(pairs.reporters._replace(second=None), pairs.seed, pairs.threads)
    found = _search(pairs, species, schedule, max_events)
    by_state = any(name in model.initial for e in model.events for name in model.expand(e.trigger).names)
    if not schedule.last_switch or by_state or (schedule.cycle and model.events):
        return found
    # Both starts may be forgotten before the last switch, and yet the network it leaves may not mix.
    settled = after_switches(pairs.engine, schedule, pairs.seed)
    later = Pairs(pairs.reporters._replace(model=settled), pairs.seed, pairs.threads)
    again = _search(later, species, schedule._replace(last_switch=0.0), max_events)
    return found._replace(length=max(found.length, again.length), events=found.events + again.events)


def _search(pairs: Pairs, species: str, schedule: Schedule, max_events: float) -> BurnIn:
    model = pairs.model
    ahead = outlook(model, species)
    initial = np.array(list(model.initial.values()), dtype=float)
    starts = np.array(ahead.stable_states or [initial])
    groups = np.arange(_PAIRS) % len(starts)
    counts = np.stack([np.tile(initial, (_PAIRS, 1)), starts[groups]], axis=1)
    names = list(dict.fromkeys([species, *(name for name in model.species if name not in model.boundary)]))
    scouts, others = (
        _Sampler(pairs, names, numbers, counts[numbers]) for numbers in np.split(np.arange(_PAIRS), [_SCOUTS])
    )
    spacings = [knot_spacing(source) for source in model.noise if isinstance(source, LogNormalOU)]
    least_pace = 0.01 / min([*spacings, schedule.cycle or math.inf])  # the clock's own work

    span = 7 * ahead.relaxation_time if ahead.relaxation_time else 8 * ahead.first_wait
    problem = f"one relaxation of the network takes about {span / 7:.3g}"
    is_absent = is_fading = False
    limit = max_events + 4 * initial[[name not in model.boundary for name in model.species]].sum()
    # A forecast is trusted only when it is far past the limit.
    for _ in range(_MOST_DOUBLINGS if 0.2 * span * ahead.pace < limit else 0):
        times = schedule.last_switch + span * (1 + np.arange(1, SAMPLES + 1) / SAMPLES)
        allowed = limit * _GRACE if is_fading else limit
        if 2 * span * least_pace > limit or (values := scouts.within(allowed, times)) is None:
            break
        is_absent, is_fading = not values[:, 0].any(), False
        problem = lasting_difference(names, values, _PLAIN_CORRELATION)
        if not problem and not ahead.relaxation_time:
            problem = untried_reaction(model, names, values, times)
        if not problem:
            values = np.concatenate([values, others.through(times)], axis=2)
            is_absent = not values[:, 0].any()
            problem = lasting_difference(names, values, _MOST_CORRELATION)
            is_fading = bool(problem)
            problem = problem or difference_in_mean(names, values, groups)
        if not problem and len(starts) > 1:  # a limit cycle may have the mean of a stable state inside it
            deviations = abs(values - values.mean(axis=(0, 2, 3), keepdims=True))
            if difference_in_mean(names, deviations, groups):
                problem = "cells started in different states keep different spreads"
        if not problem:
            fired = np.concatenate([scouts.cells.fired, others.cells.fired])
            is_dear = len(starts) == 1 and fired[::2].sum() > 4 * fired[1::2].sum()
            return BurnIn(
                length=max(1.5 * span, 2 * ahead.rare_relaxation_time),
                level=float(np.median(values[0, 0]).round()),
                events=int(fired.sum()),
                pace=max(float(fired[1::2].mean() / times[-1]), least_pace, SAMPLES / span),
                shortcut=starts[0] if is_dear and not schedule.last_switch else None,
                thresholds=ahead.thresholds if schedule.series_end is None else (),
            )
        span *= 2
    if is_absent:
        raise ConvergenceError(
            f"{species} dies out or stays at 0, so its noise is not defined; check what should make it"
        )
    raise ConvergenceError(
        f"the runs have not become stationary, or do not mix: {problem}. There is no figure to give. Look at "
        f"trajectories with simulate; if the network is only slow, raise max_events from {max_events:g}"
    )


class _Sampler:
    """Some pairs, carried forward. Their values come over (reporter, name, pair, time)."""

    def __init__(self, pairs: Pairs, names: list[str], numbers: Integers, counts: Floats | None) -> None:
        self._pairs, self._names = pairs, [Name(name) for name in names]
        self.cells = pairs.start(_FIRST_PAIR + numbers, counts)

    def through(self, times: Floats) -> Floats:
        with progress.part("Finding the burn-in"):
            values = values_at(self._pairs.engine, self.cells, times, self._names, self._pairs.threads)
        return np.stack([values[:, ::2], values[:, 1::2]])

    def at(self, time: float) -> Floats:
        return self.through(np.array([time]))[..., 0]

    def within(self, limit: float, times: Floats) -> Floats | None:
        """Like `through`, but in short steps, giving up once the cells have fired `limit` reactions each."""
        values = []
        for time in times:
            values.append(self.at(time))
            if self.cells.fired.mean() > limit:
                return None
        return np.stack(values, axis=-1)
