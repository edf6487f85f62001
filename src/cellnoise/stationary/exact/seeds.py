"""Where the modes may lie, from the rate equations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.fixed_points import FixedPoint, find_fixed_points, fixed_points_of_each
from cellnoise.kinetics.linear_noise import linearised
from cellnoise.kinetics.orbits import states_on_cycles
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.starts import diluted_equations, nearest_counts
from cellnoise.model import Model
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import listing
from cellnoise.stationary.exact.chain import Chain, TooLarge, endless
from cellnoise.stationary.exact.rays import reaches

_REACH = 7.0  # standard deviations that the set will span at the least
_LARGEST_COUNT, _LARGEST_RATE = 1e15, 1e200
_DOUBLINGS, _WELL_ON = 2 ** np.arange(50), 11


class Survey(NamedTuple):
    """A model's rate equations, and all the fixed points that a search found."""

    equations: RateEquations
    points: list[FixedPoint]


def surveys(models: Sequence[Model]) -> list[Survey]:
    """One for each model. Those that differ only in their parameters share the cost of the search."""
    systems = [diluted_equations(model) for model in models]
    return list(map(Survey, systems, fixed_points_of_each(systems)))


def seeded(chain: Chain, model: Model, max_states: float, survey: Survey | None = None) -> Chain:
    """The chain with a seed at each stable state, limit cycle or its centre, and reachable extinction."""
    initial = np.array(list(model.initial.values()), dtype=np.int64)
    equations, points = survey or surveys([model])[0]
    points = [point for point in points if max(point.state.values()) < _LARGEST_COUNT]
    settles = any(point.stable for point in points)
    spreads = [_spread(equations, point) for point in points]
    if (needed := sum(size for _, size in spreads)) > max_states:
        raise TooLarge.needing(needed, max_states)

    seeds: dict[tuple[int, ...], Floats] = {}
    sure = True  # that the initial state has no bearing on the result
    forgets_start = settles and equations.first_order and not model.division
    places = [(amounts, np.sqrt(amounts), True) for amounts in states_on_cycles(equations, points)]
    for point, (width, _) in zip(points, spreads, strict=True):
        amounts = point.amounts
        repelling = int((point.eigenvalues.real > 0).sum())  # one between two modes, more in a cycle
        if not settles or point.stable or repelling > 1 or (amounts == 0).any():
            places.append((amounts, width, point.stable or (settles and repelling > 1 and all(amounts))))
    for amounts, width, holds_mode in places:
        if (counts := nearest_counts(equations, amounts)) is None:
            continue
        seed: Integers = counts.astype(np.int64)
        found = reaches(chain, initial, seed)
        if found or (holds_mode and not chain.population):
            seeds[tuple(seed)] = width
            sure = sure and found and (forgets_start or reaches(chain, seed, initial))
    return replace(
        chain,
        seeds=np.array(list(seeds) or [tuple(initial)], dtype=np.int64),
        widths=np.array(list(seeds.values())) if seeds else None,
        start=None if sure and seeds and all(point.isolated for point in points) else initial,
        confined=settles or any(min(point.state.values()) > 0 and point.isolated for point in points),
    )


def refuse_runaway(chain: Chain) -> None:
    """Raise if cells can get to where one species is all that changes, and it grows without end.

    So it is with prey whose predators have died out. Growing a set of states would take long to show that.
    """
    if chain.division_rate:
        return
    origin = chain.seeds[0] if chain.start is None else chain.start
    for column, steps in enumerate(chain.jumps.T):
        for base in [0 * origin, *chain.seeds] if (steps > 0).any() else ():
            line = np.tile(base, (len(_DOUBLINGS), 1))
            line[:, column] = origin[column] + _DOUBLINGS * np.gcd.reduce(steps)
            if _runs_away(chain, line, column) and reaches(chain, origin, line[_WELL_ON]):
                gone = listing(np.array(chain.names)[(line[0] == 0) & (origin > 0)].tolist())
                when = f" once no {gone} is left," if gone else ""
                raise endless(chain.names[column], f"grows without end{when}")


def _runs_away(chain: Chain, line: Integers, column: int) -> bool:
    """Whether cells keep to a line of ever higher counts of one species, and drift out along it."""
    rates, steps = chain.rates(line), chain.jumps[:, column]
    leaves = np.delete(chain.jumps, column, axis=1).any(axis=1)
    if rates[:, leaves].any() or not ((rates >= 0) & (rates < _LARGEST_RATE)).all():
        return False
    never_slows = (np.diff(rates @ (steps > 0)) >= 0).all()  # a rate that falls may vanish between two counts
    outruns_noise = rates @ steps * line[:, column] > rates @ steps**2
    return bool(never_slows and outruns_noise[-_WELL_ON:].all())


def stable_counts(equations: RateEquations) -> list[tuple[int, ...]]:
    """The stable states, in whole counts."""
    stable = [list(point.state.values()) for point in find_fixed_points(equations) if point.stable]
    nearest = [nearest_counts(equations, np.array(amounts)) for amounts in stable]
    return list(dict.fromkeys(tuple(map(int, counts)) for counts in nearest if counts is not None))


def _spread(equations: RateEquations, point: FixedPoint) -> tuple[Floats, float]:
    """The linear-noise standard deviations, and a low estimate of the states that the mode needs."""
    amounts = point.amounts
    if not point.stable:
        return np.sqrt(amounts), 0.0
    with np.errstate(all="ignore"):
        noise = linearised(equations, amounts)
        if not (np.isfinite(noise.jacobian).all() and np.isfinite(noise.diffusion).all()):
            return np.sqrt(amounts), 0.0
        covariance = noise.covariance()
    widths = np.sqrt(np.maximum((noise.link @ covariance @ noise.link.T).diagonal(), 0))
    # A spread far past zero shows that the linearisation has failed, as it does for the exclusive switch.
    sound = equations.first_order | (widths <= 2 * amounts + 1)
    # An ellipsoid, in the directions that span many states, with large jumps thinning the lattice.
    independent = equations.conservation.independent
    strides = np.gcd.reduce(equations.stoichiometry[independent].astype(int), axis=1)
    kept = np.ix_(sound[independent], sound[independent])
    variances = np.linalg.eigvalsh((covariance / np.outer(strides, strides))[kept])
    radii = _REACH * np.sqrt(variances[variances > 1])
    volume = np.log(radii).sum() + len(radii) / 2 * math.log(math.pi) - math.lgamma(len(radii) / 2 + 1)
    # Many narrow directions multiply too. Even a promoter's states give more than this for their variance.
    combinations = 2 * np.minimum(variances, 1).sum()
    return np.where(sound, widths, np.sqrt(amounts)), math.exp(min(max(volume, combinations), 700))
