"""`steady_state`: the distribution that cells settle into, by the best method that the model allows."""

from collections.abc import Iterable, Sequence
from typing import Any

from cellnoise.model import LogNormalOU, Model, Static, check_model
from cellnoise.model.expressions import Expression, Name
from cellnoise.model.transforms import upstream_of
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError, listing, located, unknown
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.stationary.distribution import Distribution

EXACT_METHODS = ("auto", "direct", "simulation")
APPROXIMATE_METHODS = ("scaled", "gibbs", "hartree", "linear-noise")
SAMPLINGS = ("lineage", "population")
MAX_EVENTS = 2e9

_WORK = {"auto": 2e6, "direct": 1e8}  # allowed for extrinsic noise, in states of a one-species model


def steady_state(
    model: Model,
    method: str = "auto",
    *,
    sampling: str | None = None,
    species: str | Iterable[str] | None = None,
    weights: Sequence[float] | None = None,
    tolerance: float = 1e-12,
    max_states: int | None = None,
    rtol: float = 0.01,
    max_events: float | None = None,
    rng: Seed = None,
    threads: int | None = None,
    **options: Any,
) -> Distribution:
    """The stationary distribution of molecule numbers across cells, with the model's extrinsic noise.

    method: "auto" solves the master equation ("direct") if it can, and otherwise uses exact "simulation".
        "scaled", "gibbs", "hartree" and "linear-noise" are approximations, and take `options` of their own.
    sampling: with division, "lineage" follows one daughter, as `simulate` does, and "population" draws from
        a growing culture. It must be given if division depends on the state, and is otherwise "lineage".
    species: those to report; by default all. Reactions that cannot affect them are left out.
    weights: the share of cells in each mode, for modes that do not exchange cells.
    tolerance, max_states: the error to aim for in total probability, and the most states, when solving.
    rtol, max_events: simulate until each mean and SD has a standard error of this share of the SD, or until
        about this many reactions have fired.

    Raises a CellNoiseError, and gives no distribution, if the cells never settle.
    """

    check_model(model)
    checks.choice("method", method, EXACT_METHODS + APPROXIMATE_METHODS)
    names = _wanted(model, species)
    sampling = resolve_sampling(model, sampling) if method in EXACT_METHODS or sampling else None
    tolerance = checks.number("tolerance", tolerance, at_least=1e-15, at_most=0.01)
    max_states = None if max_states is None else checks.whole_number("max_states", max_states, at_least=1)
    max_events = affordable_events(model) if max_events is None else checks.positive("max_events", max_events)
    rtol = checks.sampling_tolerance(rtol)
    seed, threads = resolve_seed(rng), thread_count(threads)
    if weights is not None:
        checks.numbers("weights", weights)

    if method in APPROXIMATE_METHODS:
        from cellnoise.stationary.approximate import METHODS

        options |= {"threads": threads} if method == "gibbs" else {}
        found = METHODS[method](model, rng=seed, **options)
        found = found if species is None else found.select(*names)
    elif options:
        raise CellNoiseError(
            f"method {method!r} takes no {listing(options)}; leave it out, or name a method that does"
        )
    else:
        needed = needed_for(model, names, sampling)
        solved = (
            None
            if method == "simulation"
            else _solved(needed, names, sampling, method, tolerance, max_states)
        )
        found = solved or _sampled(needed, names, sampling, rtol, max_events, seed, threads)
    found = found.with_model(model).replace(
        details=found.details | ({"sampling": sampling} if sampling else {})
    )
    with located("weights"):
        return found if weights is None else found.with_weights(weights)


def affordable_events(model: Model) -> float:
    """The default for `max_events`. Each event of a large network costs more."""
    return MAX_EVENTS / min(max(len(model.reactions) / 25, 1), 10)


def _solved(
    model: Model,
    names: Sequence[str],
    sampling: str | None,
    method: str,
    tolerance: float,
    max_states: int | None,
) -> Distribution | None:
    """None if "auto" should sample instead."""
    from cellnoise.stationary.exact import TooLarge, Unsupported
    from cellnoise.stationary.extrinsic import Limits, solve_exactly

    try:
        limits = Limits(tolerance, max_states, _WORK[method])
        return solve_exactly(model, names, sampling if model.division else None, limits)
    except (TooLarge, Unsupported) as error:
        if method == "auto":
            return None
        error.problem += "" if "simulation" in error.problem else "; use method='simulation'"
        raise


def _sampled(
    model: Model,
    names: Sequence[str],
    sampling: str | None,
    rtol: float,
    max_events: float,
    seed: int,
    threads: int,
) -> Distribution:
    from cellnoise.stationary.sampled import Effort, sample_lineages, sample_population

    for source in model.noise:
        if not isinstance(source, Static | LogNormalOU):
            raise ModelError(
                f"{source.parameter} follows a series, so the cells have no steady state; use simulate, or "
                "give the parameter one value"
            )
    effort = Effort(rtol, max_events)
    if sampling == "population" and model.division:
        return sample_population(model, names, effort, seed, threads, is_selective=bool(_deciders(model)))
    return sample_lineages(model, names, effort, seed, threads)


def _wanted(model: Model, species: str | Iterable[str] | None) -> tuple[str, ...]:
    names = model.species if species is None else checks.names("species", species)
    for name in names:
        if name in model.rules:
            raise ModelError(
                f"{name!r} is a rule; leave species out, and use {name!r} in the result's formulas"
            )
        if name not in model.initial:
            raise ModelError(unknown("species", name, model.species))
    if not names:
        raise ModelError(f"name at least one species; choose from {listing(model.species)}")
    return names


def _timing(model: Model) -> list[Expression]:
    """The formula that says when cells divide, if they do."""
    division = model.division
    return (
        [model.expand(formula) for formula in (division.rate, division.period) if formula] if division else []
    )


def _deciders(model: Model) -> list[str]:
    """What makes one cell divide sooner than another."""
    varying = {*model.assigned, *model.fluctuating, *(name for change in model.changes for name in change)}
    return sorted(varying.intersection(name for formula in _timing(model) for name in formula.names))


def resolve_sampling(model: Model, given: str | None) -> str | None:
    """None if the cells do not divide, since the two ways of sampling them are then the same."""
    if given is not None:
        checks.choice("sampling", given, SAMPLINGS)
    if not model.division:
        return None
    if given is None and (deciders := _deciders(model)):
        raise ModelError(
            f"division depends on {listing(deciders)}, so the answer depends on how cells are sampled. Give "
            "sampling='lineage' to follow one daughter at each division, as a mother machine does, or "
            "sampling='population' to draw from a growing culture, as a cytometer does, where the cells that "
            "divide fastest take over"
        )
    for source in upstream_of(model, _timing(model)).noise if given == "population" else ():
        if isinstance(source, Static) or (
            isinstance(source, LogNormalOU) and source.cv and source.tau == float("inf")
        ):
            raise ModelError(
                f"{source.parameters[0]} never changes in a lineage and affects division, so a growing "
                "population has no steady state: its fastest lineage takes over. Give the noise a finite "
                "tau, or use sampling='lineage'"
            )
    return given or "lineage"


def needed_for(model: Model, names: Sequence[str], sampling: str | None) -> Model:
    """The model without what cannot affect the names. In a population, whatever sets growth can."""
    formulas: list[Expression] = [Name(name) for name in names]
    if sampling != "population" or not _deciders(model):
        return upstream_of(model, formulas)
    assert model.division is not None
    needed = upstream_of(model, formulas + _timing(model))
    return needed if needed.division else model
