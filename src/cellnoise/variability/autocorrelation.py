"""`autocorrelation`: how long a species' fluctuations last, and which of them are extrinsic."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.model import Model, check_model
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.variability.autocorrelation_result import Autocorrelation, Estimates
from cellnoise.variability.autocorrelation_theory import estimates_from, exact, linear
from cellnoise.variability.burn_in import MAX_EVENTS
from cellnoise.variability.reporters import reporters_of

METHODS = ("auto", "moments", "simulation", "langevin")
MAX_LAGS = 5000
_LONGEST_LAG = 1e18


def autocorrelation(
    model: Model,
    species: str,
    lags: ArrayLike | None = None,
    method: str = "auto",
    *,
    shared: str | Iterable[str] = (),
    rtol: float = 0.01,
    max_events: float | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> Autocorrelation:
    """The stationary autocorrelation of a species or rule, its two parts, and its lifetime.

    lags: rising times from 0 up; by default they cover the curve's fall. The lifetimes do not depend on them.
    method: "auto" solves the "moments" of a first-order network exactly, and otherwise uses "simulation".
        "langevin" is an approximate theory.
    shared: species that exist once for both reporters, so that their fluctuations count as extrinsic.
    rtol: simulate until no point of the curves, which start from 1, has a larger standard error.
    max_events: how many reactions one cell may fire before the search for a burn-in gives up.
    """
    check_model(model)
    checks.choice("method", method, METHODS)
    reporters = reporters_of(model, species, shared)
    asked = None if lags is None else _lags(lags)
    rtol = checks.sampling_tolerance(rtol)
    max_events = MAX_EVENTS if max_events is None else checks.positive("max_events", max_events)
    seed, threads = resolve_seed(rng), thread_count(threads)

    def result(how: str, at: Floats, values: Estimates, errors: Estimates, details: Any) -> Autocorrelation:
        return Autocorrelation(species, at, *values, errors, how, model.time_unit or "", details)

    if method != "simulation":
        name, theory = ("langevin", linear) if method == "langevin" else ("moments", exact)
        try:
            at, values = estimates_from(theory(reporters), reporters, asked)
        except Unsolvable as error:
            if method != "auto":
                raise type(error)(f"the moments cannot be solved: {error}; use method='simulation'") from None
        else:
            none = np.zeros(len(at))
            return result(name, at, values, Estimates(none, none, none, 0.0, 0.0, 0.0, 0.0), {})

    from cellnoise.variability.autocorrelation_sampling import sampled_autocorrelation

    return result("simulation", *sampled_autocorrelation(reporters, asked, rtol, max_events, seed, threads))


def _lags(given: ArrayLike) -> Floats:
    lags = checks.ordered_times("lags", given)
    if lags[0] < 0:
        raise CellNoiseError(f"lags must be at least 0, got {lags[0]:g}; the curve is the same on both sides")
    checks.number("lags", lags[-1], at_most=_LONGEST_LAG)
    if len(lags) > MAX_LAGS:
        raise CellNoiseError(f"there are {len(lags):,} lags, and the limit is {MAX_LAGS:,}; ask for fewer")
    return lags
