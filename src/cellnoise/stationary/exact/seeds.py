"""Where the modes may lie, from the rate equations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.fixed_points import FixedPoint, find_fixed_points, fixed_points_of_each
from cellnoise.kinetics.linear_noise import linearised
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.starts import diluted_equations, nearest_counts
from cellnoise.model import Model
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import Chain, TooLarge
from cellnoise.stationary.exact.rays import reaches

_REACH = 7.0  # standard deviations that the set will span at the least
_LARGEST_COUNT = 1e15


class Survey(NamedTuple):
    """A model's rate equations, and all the fixed points that a search found."""

    equations: RateEquations
    points: list[FixedPoint]


def surveys(models: Sequence[Model]) -> list[Survey]:
    """One for each model. Those that differ only in their parameters share the cost of the search."""
    systems = [diluted_equations(model) for model in models]
    return list(map(Survey, systems, fixed_points_of_each(systems)))


def seeded(chain: Chain, model: Model, max_states: float, survey: Survey | None = None) -> Chain:
    """The chain with a seed at each stable state, and at each state of extinction that can be reached."""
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
    for point, (width, _) in zip(points, spreads, strict=True):
        amounts = np.array(list(point.state.values()))
        if not (point.stable or not settles or (amounts == 0).any()):
            continue
        if (counts := nearest_counts(equations, amounts)) is None:
            continue
        seed: Integers = counts.astype(np.int64)
        found = reaches(chain, initial, seed)
        if found or (point.stable and not chain.population):
            seeds[tuple(seed)] = width
            sure = sure and found and (forgets_start or reaches(chain, seed, initial))
    return replace(
        chain,
        seeds=np.array(list(seeds) or [tuple(initial)], dtype=np.int64),
        widths=np.array(list(seeds.values())) if seeds else None,
        start=None if sure and seeds and all(point.isolated for point in points) else initial,
        confined=settles or any(min(point.state.values()) > 0 and point.isolated for point in points),
    )


def stable_counts(equations: RateEquations) -> list[tuple[int, ...]]:
    """The stable states, in whole counts."""
    stable = [list(point.state.values()) for point in find_fixed_points(equations) if point.stable]
    nearest = [nearest_counts(equations, np.array(amounts)) for amounts in stable]
    return list(dict.fromkeys(tuple(map(int, counts)) for counts in nearest if counts is not None))


def _spread(equations: RateEquations, point: FixedPoint) -> tuple[Floats, float]:
    """The linear-noise standard deviations, and a low estimate of the states that the mode needs."""
    amounts = np.array(list(point.state.values()))
    if not point.stable:
        return np.sqrt(amounts), 0.0
    with np.errstate(all="ignore"):
        noise = linearised(equations, amounts)
        if not (np.isfinite(noise.jacobian).all() and np.isfinite(noise.diffusion).all()):
            return np.sqrt(amounts), 0.0
        covariance = noise.covariance()
    widths = np.sqrt(np.maximum((noise.link @ covariance @ noise.link.T).diagonal(), 0))
    # An ellipsoid, in the directions that span many states, with large jumps thinning the lattice.
    strides = np.gcd.reduce(equations.stoichiometry[equations.conservation.independent].astype(int), axis=1)
    variances = np.linalg.eigvalsh(covariance / np.outer(strides, strides))
    radii = _REACH * np.sqrt(variances[variances > 1])
    volume = np.log(radii).sum() + len(radii) / 2 * math.log(math.pi) - math.lgamma(len(radii) / 2 + 1)
    return widths, math.exp(min(volume, 700))
