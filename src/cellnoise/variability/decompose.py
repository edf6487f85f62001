"""`decompose_noise`: a species' noise, split into its intrinsic and extrinsic parts."""

from collections.abc import Sequence

from cellnoise.model import Model
from cellnoise.model.expressions import Name
from cellnoise.model.transforms import upstream_of
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError, unknown
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.simulation.run import check_model
from cellnoise.variability.result import NoiseDecomposition

METHODS = ("auto", "simulation")
MAX_EVENTS = 10**7


def decompose_noise(
    model: Model,
    species: str,
    method: str = "auto",
    *,
    rtol: float = 0.01,
    duration: float | None = None,
    window: Sequence[float] | None = None,
    max_events: float | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> NoiseDecomposition:
    """The stationary noise of a species or rule, as two reporters in one environment would show it.

    rtol: simulate until the standard error of each η² is this share of the total η².
    duration: instead, measure for this much time in all, not counting burn-in.
    window: average over these times, (start, end), and do not look for a stationary state.
    max_events: how many reactions one cell may fire before the search for a burn-in gives up.

    Raises ConvergenceError, and gives no figure, if the runs do not become stationary or do not mix.
    """
    from cellnoise.variability.sampling import Effort, decompose_by_simulation

    check_model(model)
    checks.choice("method", method, METHODS)
    if not isinstance(species, str) or species not in (*model.species, *model.rules):
        raise ModelError(unknown("species", species, [*model.species, *model.rules]))
    effort = Effort(
        rtol=checks.number("rtol", checks.positive("rtol", rtol), at_most=1),
        duration=None if duration is None else checks.positive("duration", duration),
        window=None if window is None else _window(window),
        max_events=MAX_EVENTS if max_events is None else checks.positive("max_events", max_events),
    )
    relevant = upstream_of(model, [model.expand(Name(species))])
    return decompose_by_simulation(relevant, species, effort, resolve_seed(rng), thread_count(threads))


def _window(given: Sequence[float]) -> tuple[float, float]:
    times = checks.ordered_times("window", given)
    if len(times) != 2 or times[0] < 0:
        raise CellNoiseError(f"window must be a start and an end, from 0 up, got {times.tolist()}")
    return float(times[0]), float(times[1])
