"""The search for the best fit from several starts, and when to end it."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from cellnoise.estimation.optimiser import Minimum, covariance, minimise
from cellnoise.fitting import starts as starting
from cellnoise.fitting.climbs import climbs
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.fitting.quality import REJECTED, deviance_test
from cellnoise.fitting.spacings import respaced
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.executors import Workers
from cellnoise.stationary.exact import TooLarge

_MOST_STARTS, _AGREEING_STARTS = 8, 3
_CONVINCING = 0.02  # a p-value, above which a sharply determined fit ends the search
_SHARP = 0.5  # a standard error, in logarithms
_MOST_SETBACKS = 2  # starts that run out of states, while none has reached the data


class Search(NamedTuple):
    """Minima of the deviance, the best first: all that were found, and those that starts led to."""

    minima: list[Minimum]
    from_starts: list[Minimum]
    tried: int
    is_cramped: bool  # states ran out, and the best minimum is not at the data


def search(likelihood: Likelihood, wanted: int | None, seed: int, workers: Workers | None) -> Search:
    """With no number of starts `wanted`, it ends once the best fit is beyond doubt or beyond reach."""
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
        is_cramped = bool(setbacks and minima and is_lost(likelihood, minima[0]))
        is_hopeless = is_cramped and setbacks >= _MOST_SETBACKS
        if not wanted and minima and (is_hopeless or _is_settled(likelihood, minima)):
            break
    if not minima:
        raise failures[0]
    from_starts, tried = minima, len(minima) + len(failures)
    if tried > 1:
        likelihood.forget()
    return Search(minima if is_cramped else with_rivals(likelihood, minima), from_starts, tried, is_cramped)


def with_rivals(likelihood: Likelihood, minima: list[Minimum]) -> list[Minimum]:
    """With those on other teeth than the first's."""
    for reached in respaced(likelihood, minima[0]):
        with suppress(CellNoiseError):  # one that cannot be confirmed must not cost the fit in hand
            minima = _ranked(likelihood, minima, reached)
    return minima


def _ranked(likelihood: Likelihood, minima: list[Minimum], new: Minimum) -> list[Minimum]:
    """With one more, which must be confirmed before it can lead."""
    if not minima or new.cost < minima[0].cost:
        new = confirmed(likelihood, new)
    return sorted([*minima, new], key=lambda minimum: minimum.cost)


def confirmed(likelihood: Likelihood, minimum: Minimum) -> Minimum:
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
    is_repeated = agreeing(minima, minima[0], test.dispersion) >= _AGREEING_STARTS
    return bool((is_sharp and test.p_value > _CONVINCING) or (is_repeated and is_trusted))


def is_lost(likelihood: Likelihood, best: Minimum) -> bool:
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


def agreeing(minima: list[Minimum], best: Minimum, dispersion: float) -> int:
    return sum(minimum.cost < best.cost + dispersion for minimum in minima)
