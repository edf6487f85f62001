"""The autocorrelation by simulation.

Each pair of reporters is read at several origins, and at every lag after each, so no lag is interpolated.
With s = (I₁ + I₂)/2 and d = (I₁ − I₂)/2, the intrinsic autocovariance is 2⟨d(0)·d(t)⟩ and the extrinsic one
is cov(s(0), s(t)) − ⟨d(0)·d(t)⟩. Pairs are pooled in groups, and a jackknife over these gives every error.
"""

import math
from typing import Any

import numpy as np

from cellnoise.kinetics.schedule import Schedule, schedule_of
from cellnoise.model import LogNormalOU, Series, Static
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError, ModelError
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.environments import check_environments
from cellnoise.variability.autocorrelation_result import ONE_OVER_E, Estimates
from cellnoise.variability.burn_in import BurnIn, find_burn_in
from cellnoise.variability.estimates import Tally, time_sums
from cellnoise.variability.excursions import time_to_meet_excursions
from cellnoise.variability.pairs import Pairs
from cellnoise.variability.reporters import Reporters
from cellnoise.variability.sampling import MAX_TOTAL_EVENTS

_GROUPS = 128
_FEWEST_PAIRS, _FEWEST_STATIC_PAIRS = 256, 2048
_MOST_VALUES = 2**22  # of each reporter, held at once
_STEPS = 256  # even lags up to the horizon, after shorter ones that rise by a constant factor
_OWN_LAGS = np.concatenate([[0], 4 * 2 ** (np.arange(-48, 0) / 3), np.arange(4, _STEPS + 1)]) / _STEPS
_TAIL = _OWN_LAGS >= 0.75
_FEWEST_ORIGINS, _MOST_ORIGINS, _MOST_READINGS = 32, 256, 2**17  # in one run
_EVENTS_PER_ORIGIN = 3000  # of one cell in one horizon; then reading takes about a twentieth of the time
_CHEAP_EVENTS = 1e5  # likewise
_SHORT_RUN_ERROR = 0.03  # of the fewest pairs, with origins over one horizon
_SIGNIFICANT = 5.0  # standard errors
_FADED = 0.01


def sampled_autocorrelation(
    reporters: Reporters, lags: Floats | None, rtol: float, max_events: float, seed: int, threads: int
) -> tuple[Floats, Estimates, Estimates, dict[str, Any]]:
    """The lags, the estimates, their standard errors, and how they were found."""
    model = reporters.model
    for source in model.noise:
        if isinstance(source, Series):
            raise ModelError(
                f"the Series for {source.parameter} has no stationary state, so there is no autocorrelation; "
                "describe its fluctuations with a LogNormalOU"
            )
    schedule, pairs = schedule_of(model), Pairs(reporters, seed, threads)
    found = find_burn_in(pairs, schedule, max_events)
    taus = [source.tau for source in model.noise if isinstance(source, LogNormalOU) and source.cv]
    taus += [math.inf for source in model.noise if isinstance(source, Static)]
    horizon = max([found.length, schedule.cycle, *(8 * tau for tau in taus if tau < math.inf)])
    events, least = found.events, time_to_meet_excursions(pairs, found, rtol)
    for _ in range(3):
        run = _Measurement(pairs, schedule, found, horizon, lags, rtol, has_static=math.inf in taus)
        values, errors = run.until(least)
        events += run.events
        if run.is_settled(values, errors):
            details = {
                "seed": seed,
                "duration": float(run.tally.units * run.times[-1]),
                "burn_in": float(run.start),
                "environments": run.tally.units,
                "events": events,
            }
            kept = run.places if lags is not None else _worth_showing(run.lags, values, errors)
            return run.lags[kept], _at(kept, values), _at(kept, errors), details
        found, horizon = found._replace(length=4 * found.length), 4 * horizon
    raise ConvergenceError(
        f"{reporters.species} still drifts, or keeps a memory, after a time of {horizon / 4:.3g}. There is "
        "no figure to give; look at trajectories with simulate"
    )


def _at(kept: Any, estimates: Estimates) -> Estimates:
    total, intrinsic, extrinsic = (curve[kept] for curve in estimates[:3])
    return estimates._replace(total=total, intrinsic=intrinsic, extrinsic=extrinsic)


def _worth_showing(lags: Floats, values: Estimates, errors: Estimates) -> Any:
    """From where the curve starts to fall, to well past where its fall is lost in the errors."""
    fall = 1 - values.plateau
    away = abs(values.total - values.plateau) > np.maximum(_FADED * fall, 4 * errors.total)
    falling = lags[(values.total < 1 - _FADED * fall).argmax()]
    return (lags == 0) | ((lags >= falling) & (lags <= 1.5 * (lags[away].max(initial=0) or lags[-1])))


def _first_fall(lags: Floats, total: Floats) -> float:
    """Where the curve first reaches 1/e, taking it as exponential between two lags."""
    below = int((total <= ONE_OVER_E).argmax())
    if not below:
        return math.inf
    ends = [below, below - 1]
    if total[below] <= 0:
        return float(np.interp(ONE_OVER_E, total[ends], lags[ends]))
    return float(np.interp(-1, np.log(total[ends]), lags[ends]))


class _Measurement:
    """Runs with one burn-in and one horizon, in more and more environments."""

    def __init__(
        self,
        pairs: Pairs,
        schedule: Schedule,
        found: BurnIn,
        horizon: float,
        asked: Floats | None,
        rtol: float,
        has_static: bool,
    ) -> None:
        self._pairs, self._found, self._cycle, self._has_static = pairs, found, schedule.cycle, has_static
        self.start, self.events = schedule.last_switch + found.length, 0
        # With a round horizon, the even lags of different origins fall on exactly the same times.
        horizon = float(np.float32(horizon))
        own, asked = horizon * _OWN_LAGS, np.empty(0) if asked is None else asked
        self.lags = np.union1d(own, asked)
        self._own, self.places = self.lags.searchsorted(own), self.lags.searchsorted(asked)
        # Only more environments average a static source. Other sources' long tails need the full sample.
        work, self._rtol = found.pace * horizon, rtol
        is_lean = work > _CHEAP_EVENTS and not pairs.model.noise
        self._fewest = _FEWEST_STATIC_PAIRS if has_static else _GROUPS if is_lean else _FEWEST_PAIRS
        span = 1 if has_static or (is_lean and rtol >= _SHORT_RUN_ERROR) else 4
        # Where runs are dear, more origins cost next to nothing, and help whatever forgets quickly.
        affordable = min(work / _EVENTS_PER_ORIGIN, _MOST_READINGS / len(self.lags))
        count = 2 ** int(math.log2(np.clip(affordable, _FEWEST_ORIGINS, _MOST_ORIGINS)))
        origins = span * horizon * np.arange(count) / count
        self._last_origin = origins[-1]
        self.times, readings = np.unique(np.add.outer(origins, self.lags), return_inverse=True)
        self._readings = readings.reshape(count, -1)
        self._sums = np.zeros((_GROUPS, 3, len(self.lags)))
        self.tally, self._is_all_intrinsic = Tally(centre=found.level), pairs.reporters.are_independent

    def until(self, least: float) -> tuple[Estimates, Estimates]:
        """Add pairs until no point of the curves has a standard error above `rtol`, for `least` time."""
        wanted = max(self._fewest, _GROUPS * math.ceil(least / (_GROUPS * self._last_origin)))
        at_once = _GROUPS * max(_MOST_VALUES // (_GROUPS * len(self.times)), 1)
        while True:
            self._check_reachable(wanted)
            while (done := self.tally.units) < wanted:
                count = min(wanted - done, at_once)
                with progress.part("Measuring", done / wanted, (done + count) / wanted):
                    self._add(count)
            values, errors = self._jackknife()
            excess = float(np.max(errors[:3])) / self._rtol
            if excess <= 1 or self.tally.drift() > _SIGNIFICANT:
                return values, errors
            self._check_reachable(wanted * excess**2)
            wanted = _GROUPS * math.ceil(wanted * min(1.1 * excess**2, 8) / _GROUPS)

    def is_settled(self, values: Estimates, errors: Estimates) -> bool:
        """Whether the burn-in was long enough, and all that can fade has faded by the horizon."""
        fading = "intrinsic" if self._has_static or self._cycle else "total"
        left, doubt = (getattr(estimates, fading)[self._own[_TAIL]] for estimates in (values, errors))
        has_faded = (abs(left) < _FADED + _SIGNIFICANT * doubt).all()
        return bool(has_faded) and self.tally.drift() <= _SIGNIFICANT

    def _check_reachable(self, pairs: float) -> None:
        end = self.start + self._cycle + self.times[-1]
        if (events := 2 * pairs * (self._found.pace * end + len(self.times))) > MAX_TOTAL_EVENTS:
            raise ConvergenceError(
                f"this would take about {events:.1g} reactions, past the limit of {MAX_TOTAL_EVENTS:g}; "
                "raise rtol, shorten the lags or the slowest source's tau, or use method 'langevin'"
            )
        check_environments(self._pairs.model, None, end)

    def _add(self, count: int) -> None:
        pairs, numbers, origins = self._pairs, self.tally.units + np.arange(count), len(self._readings)
        products, at_origins = np.zeros((count, 3, len(self.lags))), np.empty((2, count, origins))

        def run(share: slice, tick: Tick) -> int:
            cells = pairs.start(numbers[share], self._found.shortcut)
            pairs.stagger(cells, numbers[share], self._cycle)  # so that every phase of a cycle counts alike
            values = np.empty((2, len(numbers[share]), len(self.times)))
            for stretch, *both in pairs.report(cells, self.start + self.times, tick):
                values[:, :, stretch] = both
            values -= self.tally.centre
            at_origins[:, share] = values[:, :, self._readings[:, 0]]
            levels, gaps = (values[0] + values[1]).T / 2, (values[0] - values[1]).T / 2
            levels, gaps = np.ascontiguousarray(levels), np.ascontiguousarray(gaps)
            sums = np.zeros((3, len(self.lags), levels.shape[1]))
            for reading in self._readings:
                level, gap = levels[reading], gaps[reading]
                sums[0] += level
                sums[1] += level * level[0]
                sums[2] += gap * gap[0]
            products[share] = sums.transpose(2, 0, 1) / origins
            return int(cells.fired.sum())

        self.events += sum(pairs.share_out(run, count, len(self.times)))
        if not np.isfinite(products).all():
            raise ConvergenceError(f"{pairs.reporters.species} is not always a finite number; check its rule")
        self._sums += products.reshape(-1, *self._sums.shape).sum(axis=0)
        late = np.where(np.arange(origins) < origins // 2, -1.0, 1.0)
        self.tally.add(time_sums(at_origins[0], at_origins[1], late), np.ones(count))

    def _jackknife(self) -> tuple[Estimates, Estimates]:
        whole, pairs = self._sums.sum(axis=0), self.tally.units
        values = self._estimates(whole / pairs)
        others = [self._estimates((whole - group) / (pairs - pairs / _GROUPS)) for group in self._sums]
        with np.errstate(invalid="ignore"):
            spreads = [math.sqrt(_GROUPS - 1) * np.std(each, axis=0) for each in zip(*others, strict=True)]
        errors = Estimates(*(spread if spread.ndim else float(spread) for spread in spreads))  # type: ignore[arg-type]
        if not math.isfinite(errors.lifetime):  # some or all of the curves never fall to 1/e
            never = values.plateau - ONE_OVER_E > _SIGNIFICANT * errors.plateau
            values = values._replace(lifetime=math.inf if never else math.nan)
            errors = errors._replace(lifetime=0.0 if never else math.nan)
        if self._has_static or self._cycle:
            # No run can show that a plateau is exactly 0, and a cycle's area swings for ever.
            lasts = self._has_static and values.plateau > _SIGNIFICANT * errors.plateau
            values = values._replace(integral_time=math.inf if lasts else math.nan)
            errors = errors._replace(integral_time=0.0 if lasts else math.nan)
        return values, errors

    def _estimates(self, means: Floats) -> Estimates:
        from scipy.integrate import simpson

        level, level_products, gap_products = means
        intrinsic, extrinsic = 2 * gap_products, level_products - level[0] * level - gap_products
        if self._is_all_intrinsic:
            intrinsic, extrinsic = intrinsic + extrinsic, np.zeros_like(extrinsic)
        variance = intrinsic[0] + extrinsic[0]
        if not variance > 0:
            raise ConvergenceError(
                f"{self._pairs.reporters.species} hardly ever varies, so it has no autocorrelation to measure"
            )
        intrinsic, extrinsic = intrinsic / variance, extrinsic / variance
        total, lags = intrinsic + extrinsic, self.lags[self._own]
        return Estimates(
            total,
            intrinsic,
            extrinsic,
            float(self.tally.centre + level[0]),
            _first_fall(lags, total[self._own]),
            float(simpson(total[self._own], x=lags)),
            float(extrinsic[self._own[_TAIL]].mean()) if self._has_static else 0.0,
        )
