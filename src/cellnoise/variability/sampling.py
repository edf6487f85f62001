"""The noise decomposition by simulation: time averages in many independent environments."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.schedule import Schedule, schedule_of
from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.runtime import progress, seeds
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.environments import check_environments
from cellnoise.variability.burn_in import BurnIn, find_burn_in
from cellnoise.variability.estimates import Tally, in_sequence, time_sums
from cellnoise.variability.excursions import time_to_meet_excursions
from cellnoise.variability.pairs import Pairs
from cellnoise.variability.reporters import Reporters
from cellnoise.variability.result import NoiseDecomposition
from cellnoise.variability.screening import Screen, is_worth_screening

MAX_TOTAL_EVENTS = 1e13

_BATCH = 32  # environments come in multiples of this, which fill the lanes
_FEWEST_LONG_RUNS, _FEWEST_SHORT_RUNS = 128, 2048  # for a standard error that can itself be trusted
_MOST_IN_A_ROUND = 2**18
_LONGEST_RUN, _LONGEST_SCREENED_RUN = 32, 4  # in burn-ins; a long run would dilute its excursions
_CHEAP_EVENTS = 1e7  # worth spending at any rtol, since few samples give skewed errors
_WORTH_LENGTHENING = 4  # times the first round's runs; if more are needed, longer ones save on burn-in
_SAMPLES_PER_BURN_IN = 16
_EVENTS_PER_SAMPLE = 1000  # more samples cost next to nothing, and help when the memory has fast parts
_MOST_SAMPLES = 4096
_MOST_DRIFT = 5.0  # in standard errors
_WIDENING = 0.4
_PAIRS_KEPT = 5000


class Effort(NamedTuple):
    rtol: float
    duration: float | None
    window: tuple[float, float] | None
    max_events: float


class _Plan(NamedTuple):
    start: float  # of measurement in each run
    length: float
    samples: int
    environments: int  # in the first round
    batch: int
    widening: dict[str, float]
    fast: list[LogNormalOU]  # the sources that change within a run
    is_stationary: bool  # and so the two halves of a run must agree
    most_parts: int  # how many times longer its runs could be, if the first round shows that more is needed


def decompose_by_simulation(
    reporters: Reporters, effort: Effort, seed: int, threads: int
) -> NoiseDecomposition:
    model, species = reporters.model, reporters.species
    schedule = Schedule(0.0, 0.0, None) if effort.window else schedule_of(model)
    pairs = Pairs(reporters, seed, threads)
    found = BurnIn(0.0, 0.0, 0) if effort.window else find_burn_in(pairs, schedule, effort.max_events)
    burn_in, events = found.length, found.events
    least = time_to_meet_excursions(pairs, found, effort.rtol, effort.duration)

    def measure(needed: float | None) -> _Measurement:
        nonlocal events
        plan = _plan(model, schedule, burn_in, found.pace, effort, needed)
        check_environments(model, None, plan.start + plan.length)
        measurement = _Measurement(pairs, plan, found)
        needed = measurement.run(effort, least)
        events += measurement.events
        return measure(needed) if needed else measurement

    for _ in range(3):
        measurement = measure(effort.duration)
        plan = measurement.plan
        if not measurement.drifts():
            tally = measurement.tally
            details = {
                "seed": seed,
                "duration": float(tally.units * plan.length),
                "burn_in": float(plan.start),
                "environments": tally.units,
                "events": events,
            }
            return NoiseDecomposition(
                species, *tally.estimates(), "simulation", details, measurement.reporters
            )
        burn_in *= 4
    raise ConvergenceError(
        f"the runs have not become stationary: {species} still drifts after a burn-in of {plan.start:.3g}. "
        "There is no figure to give. Its mean or variance may not exist, as when a decay rate can come "
        "close to 0"
    )


def _plan(
    model: Model, schedule: Schedule, burn_in: float, pace: float, effort: Effort, needed: float | None
) -> _Plan:
    """needed: the time to measure in all, if that is known."""
    start = schedule.last_switch + burn_in
    window = effort.window
    if not window and schedule.series_end is not None:
        if schedule.series_end < start + burn_in:
            raise ConvergenceError(
                f"the series ends at t = {schedule.series_end:g}, but the network needs until {start:.3g} "
                "to forget its start; lengthen the series, or say which times to average over with "
                "window=(start, end)"
            )
        window = (start, schedule.series_end)

    # Waiting for a slow source to change costs more than burning in another environment.
    horizon = window[1] if window else 2 * burn_in
    slow = [
        s for s in model.noise if isinstance(s, Static) or (isinstance(s, LogNormalOU) and s.tau > horizon)
    ]
    fast = [source for source in model.noise if isinstance(source, LogNormalOU) and source not in slow]
    is_screened = burn_in and any(is_worth_screening(s, _LONGEST_SCREENED_RUN * burn_in) for s in fast)
    longest = burn_in * (_LONGEST_SCREENED_RUN if is_screened else _LONGEST_RUN)
    fewest = _FEWEST_SHORT_RUNS if slow else _FEWEST_LONG_RUNS
    batch = math.lcm(_BATCH, *(len(source.paths) for source in model.noise if isinstance(source, Series)))
    if window:
        start, length = window[0], window[1] - window[0]
    elif slow:
        length = burn_in / 2
    else:
        length = min(max((needed or _CHEAP_EVENTS / (2 * pace)) / fewest, burn_in), longest)
    environments = fewest
    if effort.duration:
        environments = max(math.ceil(effort.duration / length - 1e-9), _FEWEST_LONG_RUNS)
    environments = _round_up(environments, batch)
    if effort.duration and effort.duration > MAX_TOTAL_EVENTS * length:
        raise ConvergenceError(f"this would take more than {MAX_TOTAL_EVENTS:g} runs; shorten the duration")
    if effort.duration and not window:
        length = effort.duration / environments
    if schedule.cycle and not window:
        length = _round_up(length / schedule.cycle, 2) * schedule.cycle
    samples = _SAMPLES_PER_BURN_IN * length / burn_in if burn_in else 256
    samples = _round_up(min(max(samples, pace * length / _EVENTS_PER_SAMPLE, 8), _MOST_SAMPLES), 2)
    most_parts = 1 if needed or window or slow or 2 * length >= longest else int(longest / length)
    return _Plan(start, length, samples, environments, batch, _widening(slow), fast, not window, most_parts)


def _widening(slow: list[Static | LogNormalOU]) -> dict[str, float]:
    """Rare extreme environments carry much of a variance, so they are drawn more often and weighted less."""
    wide = [source for source in slow if not isinstance(source, Static) or source.never_negative]
    dimensions = sum(1 if isinstance(s, Static) or s.correlation == 1 else len(s.parameters) for s in wide)
    return {source.parameters[0]: 1 + _WIDENING / math.sqrt(dimensions) for source in wide}


def _round_up(value: float, unit: int) -> int:
    return unit * math.ceil(value / unit)


class _Measurement:
    """Runs of one plan, in more and more environments."""

    def __init__(self, pairs: Pairs, plan: _Plan, found: BurnIn) -> None:
        self._pairs, self._species, self.plan = pairs, pairs.reporters.species, plan
        self.tally, self.events = (
            Tally(found.level, plan.is_stationary and pairs.reporters.are_independent),
            0,
        )
        self._counts, self._first_plan = found.shortcut, plan
        self._first_cells: dict[int, Cells] = {}  # by the place of each share, while they may be run on
        self._parts: list[Floats] = []  # their time sums
        self.reporters = np.empty((0, 2))
        end = plan.start + plan.length
        self._screen = Screen(pairs, plan.fast, plan.start, end, 2 * found.pace * end, plan.environments)

    def drifts(self) -> bool:
        return self.plan.is_stationary and self.tally.drift() > _MOST_DRIFT

    def run(self, effort: Effort, least: float) -> float | None:
        """Measure for at least so long, or else return the time that a plan with longer runs should."""
        wanted, first_guess = self.plan.environments, 0.0
        while self.tally.units < wanted:
            done = self.tally.units
            # A guess from few runs is rough, so it is looked at again on the way.
            most = _MOST_IN_A_ROUND if effort.duration or not done else min(7 * done, _MOST_IN_A_ROUND)
            count = _round_up(min(wanted - done, most), self.plan.batch)
            share = (done / wanted, min((done + count) / wanted, 1)) if done or effort.duration else ()
            with progress.part("Measuring", *share):
                self._add(count)
            if self.tally.mean == 0:
                raise ConvergenceError(f"the mean of {self._species} is 0, so its noise is not defined")
            if self.drifts():
                break
            if not effort.duration:
                wanted = self._needed(effort.rtol, least)
                while self._first_cells and wanted > count and len(self._parts) < self.plan.most_parts:
                    self._check_reachable(wanted, wanted, effort)
                    self._run_on(wanted / count)
                    wanted = self._needed(effort.rtol, least)
                first_guess, self._first_cells = first_guess or wanted, {}
            # Screened environments were chosen for one stretch of time, so longer runs must begin anew.
            may_restart = self.plan.most_parts > 1 and self._screen.is_choosing and not done
            if may_restart and wanted > _WORTH_LENGTHENING * self.plan.environments:
                return wanted * self.plan.length
            self._check_reachable(wanted, first_guess, effort)
        return None

    def _needed(self, rtol: float, least: float) -> int:
        (values, errors), fewest = self.tally.estimates(), math.ceil(least / self.plan.length)
        if values.total <= 0 or max(errors[1:]) <= rtol * values.total:
            return max(self.tally.units, fewest)
        # The allowance for skewness fades as runs are added, so a guess that kept it would overshoot.
        excess = max(self.tally.estimates(allow_for_skewness=False)[1][1:]) / (rtol * values.total)
        return max(math.ceil(max(1.1 * excess**2, 1.2) * self.tally.units), fewest)

    def _check_reachable(self, wanted: int, first_guess: float, effort: Effort) -> None:
        events = self.events / self.tally.units * wanted
        if events > MAX_TOTAL_EVENTS:
            remedy = "shorten the duration" if effort.duration else "raise rtol, or give a duration"
            raise ConvergenceError(
                f"this would take about {events:.1g} reactions, past the limit of {MAX_TOTAL_EVENTS:g}; "
                f"{remedy}"
            )
        if not effort.duration and wanted > self.tally.units > 100 * first_guess:
            raise ConvergenceError(
                f"the error of the noise in {self._species} does not shrink with more runs: rare "
                "environments dominate, and its variance may not exist. There is no figure to give"
            )

    def _add(self, count: int) -> None:
        pairs, plan = self._pairs, self.plan
        numbers, weights = self._screen.take(count)
        may_run_on = plan.most_parts > 1 and not self._screen.is_choosing and not self.tally.units

        def started(share: slice) -> Cells:
            cells = pairs.start(numbers[share], self._counts, plan.widening)
            weights[share] *= cells.weights[:: pairs.cells_each]
            # So that nothing periodic is in step with the samples.
            pairs.stagger(cells, numbers[share], plan.length / plan.samples)
            if may_run_on:
                self._first_cells[share.start] = cells
            return cells

        sums, kept = self._watch(started, count, plan, plan.start)
        self._parts = [sums] if may_run_on else []
        self.tally.add(sums, weights)
        if len(self.reporters) < _PAIRS_KEPT:
            self.reporters = np.concatenate([self.reporters, self._fair_sample(kept, weights)])[:_PAIRS_KEPT]

    def _run_on(self, factor: float) -> None:
        """Lengthen the first round's runs by about this factor, which spares new ones their burn-in."""
        first, count, done = self._first_plan, self.tally.units, len(self._parts)
        parts = min(max(round(factor * done), done + 1), first.most_parts)
        check_environments(self._pairs.model, None, first.start + parts * first.length)
        for part in range(done, parts):
            with progress.part("Measuring", part / parts, (part + 1) / parts):
                start = first.start + part * first.length
                sums, _ = self._watch(lambda share: self._first_cells[share.start], count, first, start)
            self._parts.append(sums)
        self.plan = first._replace(length=parts * first.length, samples=parts * first.samples)
        self.tally = Tally(self.tally.centre, self.tally.all_intrinsic)
        self.tally.add(in_sequence(self._parts), np.ones(count))

    def _watch(
        self, cells_of: Callable[[slice], Cells], count: int, plan: _Plan, start: float
    ) -> tuple[Floats, Floats]:
        """Each pair's time sums from `start` on, and some of its values."""
        times, centre = start + plan.length / plan.samples * np.arange(plan.samples), self.tally.centre
        late = np.where(np.arange(plan.samples) < plan.samples // 2, -1.0, 1.0)
        kept_times = np.unique(np.linspace(0, plan.samples - 1, math.ceil(_PAIRS_KEPT / count)).astype(int))
        sums, kept = np.zeros((6, count)), np.empty((count, len(kept_times), 2))

        def run(share: slice, tick: Tick) -> int:
            cells = cells_of(share)
            before = cells.fired.sum()
            for stretch, first, second in self._pairs.report(cells, times, tick):
                sums[:, share] += time_sums(first - centre, second - centre, late[stretch])
                here = (kept_times >= stretch.start) & (kept_times < stretch.stop)
                kept[share, here] = np.stack([first, second], axis=-1)[:, kept_times[here] - stretch.start]
            return int(cells.fired.sum() - before)

        self.events += sum(self._pairs.share_out(run, count, plan.samples))
        if not np.isfinite(sums).all():
            raise ConvergenceError(f"{self._species} is not always a finite number; check its rule")
        return sums, kept

    def _fair_sample(self, kept: Floats, weights: Floats) -> Floats:
        """Pairs of values as an experiment would meet them, with the widening undone by rejection."""
        chances = seeds.uniforms(self._pairs.seed, "sample", self.tally.units + np.arange(len(weights)))[0]
        return np.reshape(kept[chances * weights.max() < weights], (-1, 2))
