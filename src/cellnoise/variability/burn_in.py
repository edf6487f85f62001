"""How long cells take to forget where they began.

The two reporters of a pair start apart: one in the model's initial state, the other at a stable fixed
point. Their difference is free of the extrinsic noise, however slow that is, so it shows the network's
own memory. The run is doubled in length until that difference, in every species, has lost both its mean
and its autocorrelation. A switch that is stuck, or a population that grows for ever, never gets there.
"""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.model import LogNormalOU
from cellnoise.model.expressions import Name
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.environments import knot_spacing
from cellnoise.variability.pairs import Pairs
from cellnoise.variability.schedule import Schedule
from cellnoise.variability.starts import outlook

_PAIRS = 128
_FIRST_PAIR = 2**40  # far from the environments that are measured
_SAMPLES = 16  # in the second half of the run
_LAGS = (6, 8, 10)  # several, so that an oscillation cannot hide at a zero of its autocorrelation
_MOST_CORRELATION = 0.15
_MOST_Z = 4.5
_MOST_DOUBLINGS = 60


class BurnIn(NamedTuple):
    length: float  # about ten relaxation times
    level: float  # near the mean
    events: int


def find_burn_in(pairs: Pairs, species: str, schedule: Schedule, max_events: float) -> BurnIn:
    model = pairs.model
    ahead = outlook(model)
    starts = np.array(ahead.stable_states or [list(model.initial.values())], dtype=float)
    groups = np.arange(_PAIRS) % len(starts)
    cells = pairs.start(_FIRST_PAIR + np.arange(_PAIRS), starts[groups])
    names = list(dict.fromkeys([species, *(name for name in model.species if name not in model.boundary)]))
    spacings = [knot_spacing(source) for source in model.noise if isinstance(source, LogNormalOU)]
    shortest_interval = min([*spacings, schedule.cycle or math.inf])

    span = 7 * ahead.relaxation_time if ahead.relaxation_time else 8 * ahead.first_wait
    problem = f"one relaxation of the network takes about {span / 7:.3g}"
    pace, is_absent = ahead.pace / 10, False  # a forecast is trusted only when it is far past the limit
    fired = clock = 0.0
    for _ in range(_MOST_DOUBLINGS):
        if 2 * span * max(pace, 0.01 / shortest_interval) > max_events:
            break
        times = schedule.last_switch + span * (1 + np.arange(1, _SAMPLES + 1) / _SAMPLES)
        first, second = _sample(pairs, cells, times, names)
        pace, is_absent = (cells.fired.mean() - fired) / (times[-1] - clock), not first[0].any()
        fired, clock = cells.fired.mean(), times[-1]
        problem = _memory(names, first, second, groups, starts_differ=len(starts) > 1)
        if not problem:
            return BurnIn(1.5 * span, float(np.median(first[0]).round()), int(cells.fired.sum()))
        span *= 2
    if is_absent:
        raise ConvergenceError(
            f"{species} stays at 0, so its noise is not defined; check what should make it"
        )
    raise ConvergenceError(
        f"the runs have not become stationary, or do not mix: {problem}. There is no figure to give. Look at "
        f"trajectories with simulate; if the network is only slow, raise max_events from {max_events:g}"
    )


def _sample(pairs: Pairs, cells: Cells, times: Floats, names: list[str]) -> Floats:
    """Each reporter's values, over (reporter, name, pair, time)."""
    values = np.empty((2, len(names), _PAIRS, len(times)))

    def run(share: slice, tick: Tick) -> None:
        rows = slice(2 * share.start, 2 * share.stop)
        own = Cells(cells.states[rows], cells.weights[rows])
        for stretch, *both in pairs.advance(own, times, [Name(name) for name in names], tick):
            values[:, :, share, stretch] = both

    with progress.part("Finding the burn-in"):
        pairs.share_out(run, _PAIRS, len(names) * len(times))
    return values


def _memory(names: list[str], first: Floats, second: Floats, groups: Floats, *, starts_differ: bool) -> str:
    """What still shows a memory of the start, in words; nothing if all is forgotten."""
    for name, one, other in zip(names, first, second, strict=True):
        difference = one - other
        if not difference.any():
            if name == names[0]:
                return f"{name} never varies between two reporters"
            continue
        for group in np.unique(groups):
            if _is_nonzero(difference[groups == group].mean(axis=1)):
                means = [f"{reporter[groups == group].mean():.4g}" for reporter in (one, other)]
                cause = (
                    "as in a switch stuck in one state" if starts_differ else "so the start is not forgotten"
                )
                return (
                    f"cells started in different states keep {name} near {means[0]} and {means[1]}, {cause}"
                )
        power = (difference**2).mean(axis=1)
        for lag in _LAGS:
            products = (difference[:, :-lag] * difference[:, lag:]).mean(axis=1)
            # Pooled, a few stuck pairs show; pair by pair, a few loud ones cannot drown the rest.
            pooled, each = products.sum() / power.sum(), (products[power > 0] / power[power > 0]).mean()
            if max(abs(pooled), abs(each)) > _MOST_CORRELATION:
                early, late = (one + other)[:, 0].mean() / 2, (one + other)[:, -1].mean() / 2
                if late > 1.2 * early > 0:
                    return f"the mean of {name} keeps growing (from {early:.4g} to {late:.4g} in the last stretch)"
                return f"cells keep their own level of {name}, as in a switch stuck in one state"
    return ""


def _is_nonzero(values: Floats) -> bool:
    return bool(abs(values.mean()) > _MOST_Z * values.std(ddof=1) / math.sqrt(len(values)))
