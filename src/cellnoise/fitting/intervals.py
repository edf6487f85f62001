"""What the data say about each parameter, and about those that they cannot tell apart."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from cellnoise.estimation.optimiser import Minimum, covariance
from cellnoise.estimation.optimiser_profiles import profile_end
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.fitting.spacings import blurred
from cellnoise.fitting.unknowns import Unknown

RISE = 3.841459  # in deviance, for 95%

_WIDEST = math.log(100)  # of an interval that still counts as a finding
_WIDEST_COMBINATION = math.log(4)
_MANY_MOLECULES = 1000
_CHANCE = 12  # in deviance; what teeth can gain by following sampling noise, at the best of many spacings


class Findings(NamedTuple):
    intervals: dict[str, tuple[float, float]]
    undetermined: tuple[str, ...]
    combinations: dict[str, tuple[float, float, float]]


def findings(
    likelihood: Likelihood, minima: Sequence[Minimum], dispersion: float, *, strict: bool
) -> Findings:
    """Profile intervals about the first minimum, which reach any other that is nearly as good."""
    best, rise, unknowns = minima[0], RISE * dispersion, likelihood.unknowns.each
    # Data that do not show single molecules fit ever more and dimmer ones alike, at ever dearer solves.
    most = max(_MANY_MOLECULES, 2 * likelihood.molecules(best.point))
    end_of = partial(profile_end, is_dear=lambda at: likelihood.molecules(at) > most)
    smooth = [pair for pair in blurred(likelihood, best) if pair[1].cost < best.cost + _CHANCE * dispersion]
    intervals, undetermined = {}, []
    for at, one in enumerate(unknowns):
        likelihood.stage = f"Finding the interval of {one.label}"
        low, high = (end_of(likelihood.problem, best, at, side, rise, strict=strict) for side in (-1, 1))
        for problem, rival in smooth:
            lowest, highest = (end_of(problem, rival, at, side, rise, strict=False) for side in (-1, 1))
            low, high = min(low, lowest), max(high, highest)
        for rival in minima[1:]:
            if (room := rise + best.cost - rival.cost) > 0 and not low <= rival.point[at] <= high:
                side = 1 if rival.point[at] > high else -1
                end = end_of(likelihood.problem, rival, at, side, room, strict=False)
                low, high = min(low, end), max(high, end)
        intervals[one.label] = one.value(low), one.value(high)
        if one.coordinate(intervals[one.label][1]) - one.coordinate(intervals[one.label][0]) > _WIDEST:
            undetermined.append(at)
    labels = tuple(unknowns[at].label for at in undetermined)
    return Findings(intervals, labels, _combinations(unknowns, undetermined, best, rise))


def nothing_found(unknowns: Sequence[Unknown]) -> Findings:
    """For a search that could not reach the data."""
    intervals = {one.label: (one.value(-math.inf), one.value(math.inf)) for one in unknowns}
    return Findings(intervals, tuple(intervals), {})


def _combinations(
    unknowns: Sequence[Unknown], loose: list[int], best: Minimum, rise: float
) -> dict[str, tuple[float, float, float]]:
    """Ratios and products of undetermined parameters that are determined, enough to link each group."""
    spread, found = covariance(best.jacobian), {}
    loose = [at for at in loose if not unknowns[at].unit]
    for place, first in enumerate(loose):
        for second, sign in ((other, sign) for other in loose[:place:-1] for sign in (-1, 1)):
            variance = spread[first, first] + spread[second, second] + 2 * sign * spread[first, second]
            if (reach := math.sqrt(rise * max(variance, 0))) < _WIDEST_COMBINATION / 2:
                one, other = unknowns[first], unknowns[second]
                value = one.value(best.point[first]) * other.value(best.point[second]) ** sign
                name = f"{one.label}{'/' if sign < 0 else '*'}{other.label}"
                found[name] = value, value / math.exp(reach), value * math.exp(reach)
                break
    return found
