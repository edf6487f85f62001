"""The climbs from a fit's starts, here or on an executor's workers."""

import copy
from collections.abc import Iterator
from functools import partial
from itertools import islice

from cellnoise.estimation.optimiser import Minimum, minimise
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.fitting.solving import Marginal
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.executors import Workers


def climb(likelihood: Likelihood, start: Floats) -> Minimum:
    """The maximum of the likelihood that one start leads to."""
    likelihood.begin_climb(start)
    return minimise(likelihood.problem, start)


def climbs(
    likelihood: Likelihood, starts: Iterator[Floats], workers: Workers | None
) -> Iterator[Minimum | CellNoiseError]:
    """What each start leads to, leaving the likelihood as that climb left it.

    Workers climb ahead. If the caller makes the solving more careful meanwhile, those climbs are redone, so
    the fit is the same as with no workers.
    """
    if workers is None:
        for number, start in enumerate(starts, 1):
            likelihood.stage = f"Fitting from start {number}"
            yield _attempt(likelihood, start)
        return
    waiting: list[Floats] = []
    while waiting := waiting or list(islice(starts, workers.count)):
        likelihood.forget()
        care = _care(likelihood)
        work = partial(_on_a_copy, likelihood)
        found = list(workers.stream("Fitting", work, waiting, lambda _: 1 / len(waiting), ordered=True))
        for _, (outcome, marginals) in found:
            if _care(likelihood) != care:
                break
            for label, marginal in likelihood.marginals.items():
                vars(marginal).update(
                    vars(marginals[label]), solves=marginal.solves + marginals[label].solves
                )
            del waiting[0]
            yield outcome


def _attempt(likelihood: Likelihood, start: Floats) -> Minimum | CellNoiseError:
    try:
        return climb(likelihood, start)
    except CellNoiseError as error:
        return error


def _on_a_copy(likelihood: Likelihood, start: Floats) -> tuple[Minimum | CellNoiseError, dict[str, Marginal]]:
    own = copy.deepcopy(likelihood)
    for marginal in own.marginals.values():
        marginal.solves = 0
    return _attempt(own, start), dict(own.marginals)


def _care(likelihood: Likelihood) -> list[tuple[float, bool]]:
    return [marginal.care for marginal in likelihood.marginals.values()]
