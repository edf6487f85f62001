"""`fit`: the parameters at which a model's steady state best explains measured cells."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any

from cellnoise.estimation.optimiser import Minimum, covariance, minimise
from cellnoise.estimation.optimiser_profiles import LowerPoint
from cellnoise.fitting import starts as starting
from cellnoise.fitting.climbs import climbs
from cellnoise.fitting.conditions import as_conditions
from cellnoise.fitting.intervals import findings, nothing_found
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.fitting.preparing import likelihood_of
from cellnoise.fitting.quality import REJECTED, deviance_test
from cellnoise.fitting.readout import Readout
from cellnoise.fitting.result import Fit, FittedSample
from cellnoise.fitting.spacings import respaced
from cellnoise.model import Model
from cellnoise.model.parser import Formula
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError
from cellnoise.runtime.executors import Executor, Workers, working_on
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.stationary.exact import TooLarge

MAX_STATES = 200_000

_MOST_STARTS, _AGREEING_STARTS = 8, 3
_CONVINCING = 0.02  # a p-value, above which a sharply determined fit ends the search
_SHARP = 0.5  # a standard error, in logarithms
_RESTARTS = 3
_MOST_SETBACKS = 2  # starts that run out of states, while none has reached the data


def fit(
    model: Model,
    data: Any,
    *,
    species: str | None = None,
    free: str | Iterable[str] | Mapping[str, float | None] = (),
    separate: str | Iterable[str] = (),
    tied: Mapping[str, Formula] | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    readout: Readout | None = None,
    versus: str | float | None = None,
    sampling: str | None = None,
    starts: int | None = None,
    max_states: int = MAX_STATES,
    rng: Seed = None,
    executor: Executor = None,
) -> Fit:
    """Fit a model's steady state to cells, by maximum likelihood.

    data: a value for each cell, or a list of Conditions.
    species: what was measured: a species, or a sum of them.
    free: the parameters to fit, shared by all conditions: the model's, the readout's, or the CV of a noise
        source, as in "v0.cv". They start from their present values, or from those in a dict.
    separate: parameters to fit for each condition by itself.
    tied: formulas for parameters, in other parameters, new free names and the conditions' settings. A
        parameter's own name stands for its untied value, as in {"k0": "f*k0"}.
    bounds: the lowest and highest value of some free parameters.
    readout: for fluorescence. Without one, the values are counts of molecules.
    versus: for ON fractions, a count or a formula to take as the border, in place of the valley.
    sampling: with division, "lineage" or "population", as for `steady_state`.
    starts: how many to try. By default up to 8, and fewer once the best fit is beyond doubt.
    max_states: the most states that one solve may use.
    executor: where to try several starts at once, as for `simulate`.
    """
    if not isinstance(model, Model):
        raise ModelError(f"expected a Model, got {type(model).__name__}; make one with example() or load()")
    if starts is not None:
        starts = checks.whole_number("starts", starts, at_least=1, at_most=10_000)
    max_states, seed = checks.whole_number("max_states", max_states, at_least=1), resolve_seed(rng)
    conditions = as_conditions(data)
    likelihood = likelihood_of(
        model, conditions, species, free, separate, tied, bounds, readout, versus, sampling, max_states
    )
    with nullcontext() if executor is None else working_on(executor, 1) as workers:
        minima, tried, is_cramped = _search(likelihood, starts, seed, workers)
    for attempt in itertools.count():
        test = deviance_test(minima[0], likelihood.samples.values())
        try:
            expected = {label: likelihood.chances(minima[0].point, label) for label in likelihood.samples}
            if is_cramped:  # profiles about a point that is no maximum say nothing, at the dearest solves
                found = nothing_found(likelihood.unknowns.each)
            else:
                found = findings(likelihood, minima, test.dispersion, strict=attempt < _RESTARTS)
            break
        except LowerPoint as lower:
            minima.insert(0, _confirmed(likelihood, minimise(likelihood.problem, lower.point)))

    best, unknowns = minima[0], likelihood.unknowns.each
    samples = {
        label: FittedSample(
            sample.kind,
            sample.edges,
            sample.observed,
            sample.cells * expected[label],
            sample.events,
            likelihood.values(best.point, label),
        )
        for label, sample in likelihood.samples.items()
    }
    return Fit(
        {one.label: one.value(x) for one, x in zip(unknowns, best.point.tolist(), strict=True)},
        *found,
        samples,
        *test,
        converged=best.converged and not (is_cramped or _is_lost(likelihood, best)),
        species=likelihood.species,
        sampling=sampling,
        assumed_cells=any(c.values is None and c.cells is None for c in conditions.values()),
        starts=tried,
        agreeing_starts=min(_agreeing(minima, test.dispersion), tried),
        solves=sum(marginal.solves for marginal in likelihood.marginals.values()),
        seed=seed,
    )


def _search(
    likelihood: Likelihood, wanted: int | None, seed: int, workers: Workers | None
) -> tuple[list[Minimum], int, bool]:
    """What each start led to, the best first; how many were tried; and whether states ran out on the way."""
    minima: list[Minimum] = []
    failures: list[CellNoiseError] = []
    starts = itertools.islice(starting.starts(likelihood, seed), wanted or _MOST_STARTS)
    for reached in climbs(likelihood, starts, workers):
        if isinstance(reached, CellNoiseError):
            failures.append(reached)
        else:
            try:
                minima = _ranked(likelihood, minima, reached)
            except CellNoiseError as error:
                failures.append(error)
        setbacks = sum(isinstance(error, TooLarge) for error in failures)
        setbacks += sum(minimum.blocked for minimum in minima)
        is_cramped = bool(setbacks and minima and _is_lost(likelihood, minima[0]))
        is_hopeless = is_cramped and setbacks >= _MOST_SETBACKS
        if not wanted and minima and (is_hopeless or _is_settled(likelihood, minima)):
            break
    if not minima:
        raise failures[0]
    tried = len(minima) + len(failures)
    if tried > 1:
        likelihood.forget()
    for reached in () if is_cramped else respaced(likelihood, minima[0]):
        minima = _ranked(likelihood, minima, reached)
    return minima, tried, is_cramped


def _ranked(likelihood: Likelihood, minima: list[Minimum], new: Minimum) -> list[Minimum]:
    """With one more, which must be confirmed before it can lead."""
    if not minima or new.cost < minima[0].cost:
        new = _confirmed(likelihood, new)
    return sorted([*minima, new], key=lambda minimum: minimum.cost)


def _confirmed(likelihood: Likelihood, minimum: Minimum) -> Minimum:
    """The search cuts corners in solving. Go on with more care, for as long as that changes anything."""
    while not likelihood.confirm(minimum.point):
        minimum = minimise(likelihood.problem, minimum.point)
    return minimum


def _is_settled(likelihood: Likelihood, minima: list[Minimum]) -> bool:
    test = deviance_test(minima[0], likelihood.samples.values())
    is_sharp = covariance(minima[0].jacobian).diagonal().max() < _SHARP**2
    if not minima[0].converged or not test.degrees_of_freedom:
        return False
    # Starts that miss the data altogether agree too, on a plateau where nothing is determined.
    is_trusted = is_sharp or test.p_value > _CONVINCING
    is_repeated = _agreeing(minima, test.dispersion) >= _AGREEING_STARTS
    return bool((is_sharp and test.p_value > _CONVINCING) or (is_repeated and is_trusted))


def _is_lost(likelihood: Likelihood, best: Minimum) -> bool:
    """Rejected by the data, and blocked, on a plateau, or still climbing where the range ends."""
    if deviance_test(best, likelihood.samples.values()).p_value >= REJECTED:
        return False
    unknowns, matters = likelihood.unknowns, (best.jacobian**2).sum(axis=0) > 1
    if best.blocked or not matters.any():
        return True
    return any(
        matters[at]
        and x in (unknowns.low[at], unknowns.high[at])
        and x not in map(one.coordinate, one.bounds)
        for at, (one, x) in enumerate(zip(unknowns.each, best.point, strict=True))
    )


def _agreeing(minima: list[Minimum], dispersion: float) -> int:
    return sum(minimum.cost < minima[0].cost + dispersion for minimum in minima)
