"""`decompose_noise`: a species' noise, split into its intrinsic and extrinsic parts."""

from collections.abc import Iterable, Sequence

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.model import Model, check_model
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.variability.burn_in import MAX_EVENTS
from cellnoise.variability.moments import decompose_by_moments
from cellnoise.variability.reporters import Reporters, reporters_of
from cellnoise.variability.result import Figures, NoiseDecomposition

METHODS = ("auto", "moments", "simulation", "langevin", "ucna")


def decompose_noise(
    model: Model,
    species: str,
    method: str = "auto",
    *,
    shared: str | Iterable[str] = (),
    rtol: float = 0.01,
    duration: float | None = None,
    window: Sequence[float] | None = None,
    max_events: float | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> NoiseDecomposition:
    """The stationary noise of a species or rule, as two reporters in one environment would show it.

    method: "auto" solves the "moments" of a first-order network exactly, and otherwise, or if given a
        duration or a window, uses "simulation". "langevin" and "ucna" are approximate theories.
    shared: species that exist once for both reporters, so that their fluctuations count as extrinsic.
    rtol: simulate until the standard error of each η² is this share of the total η².
    duration: instead, measure for this much time in all, not counting burn-in.
    window: average over these times, (start, end), and do not look for a stationary state.
    max_events: how many reactions one cell may fire before the search for a burn-in gives up.

    Raises ConvergenceError, and gives no figure, if there is no stationary variance or the runs do not mix.
    """
    check_model(model)
    checks.choice("method", method, METHODS)
    reporters = reporters_of(model, species, shared)
    rtol = checks.sampling_tolerance(rtol)
    duration = None if duration is None else checks.positive("duration", duration)
    max_events = MAX_EVENTS if max_events is None else checks.positive("max_events", max_events)
    span = None if window is None else _window(window)
    if span and method not in ("auto", "simulation"):
        raise CellNoiseError(f"method {method!r} gives the stationary noise; for a window, use 'simulation'")

    if method in ("langevin", "ucna"):
        return _by_theory(reporters, method)
    if method == "moments" or (method == "auto" and not duration and not span):
        try:
            return decompose_by_moments(reporters)
        except Unsolvable as error:
            if method == "moments":
                raise type(error)(f"the moments cannot be solved: {error}; use method='simulation'") from None

    from cellnoise.variability.sampling import Effort, decompose_by_simulation

    effort = Effort(rtol, duration, span, max_events)
    return decompose_by_simulation(reporters, effort, resolve_seed(rng), thread_count(threads))


def _by_theory(reporters: Reporters, method: str) -> NoiseDecomposition:
    from cellnoise.variability.langevin import langevin_theory
    from cellnoise.variability.ucna import ucna_moments

    if method == "ucna":
        mean, intrinsic, extrinsic = ucna_moments(reporters)
    else:
        mean, own, common = langevin_theory(reporters)
        intrinsic, extrinsic = own.variance, common.variance
    squared = Figures(mean, intrinsic / mean**2, extrinsic / mean**2, (intrinsic + extrinsic) / mean**2)
    return NoiseDecomposition(reporters.species, squared, Figures(0.0, 0.0, 0.0, 0.0), method)


def _window(given: Sequence[float]) -> tuple[float, float]:
    times = checks.ordered_times("window", given)
    if len(times) != 2 or times[0] < 0:
        raise CellNoiseError(f"window must be a start and an end, from 0 up, got {times.tolist()}")
    return float(times[0]), float(times[1])
