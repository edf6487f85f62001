"""`fit`: the parameters at which a model's steady state best explains measured cells."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any

from cellnoise.estimation.optimiser import minimise
from cellnoise.estimation.optimiser_profiles import LowerPoint
from cellnoise.fitting.conditions import as_conditions
from cellnoise.fitting.intervals import findings, nothing_found
from cellnoise.fitting.preparing import likelihood_of
from cellnoise.fitting.quality import deviance_test
from cellnoise.fitting.readout import Readout
from cellnoise.fitting.result import Fit, FittedSample
from cellnoise.fitting.search import agreeing, confirmed, is_lost, search, with_rivals
from cellnoise.model import Model
from cellnoise.model.parser import Formula
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError
from cellnoise.runtime.executors import Executor, working_on
from cellnoise.runtime.seeds import Seed, resolve_seed

MAX_STATES = 200_000

_RESTARTS = 3  # from better points that the profiles come upon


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
        minima, reached, tried, is_cramped = search(likelihood, starts, seed, workers)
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
            better = confirmed(likelihood, minimise(likelihood.problem, lower.point))
            minima = with_rivals(likelihood, [better, *minima])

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
        converged=best.converged and not (is_cramped or is_lost(likelihood, best)),
        species=likelihood.species,
        sampling=sampling,
        assumed_cells=any(c.values is None and c.cells is None for c in conditions.values()),
        starts=tried,
        agreeing_starts=max(agreeing(reached, best, test.dispersion), 1),
        solves=sum(marginal.solves for marginal in likelihood.marginals.values()),
        seed=seed,
    )
