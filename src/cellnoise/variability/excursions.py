"""Waiting for rare excursions, which can hold most of a variance although a usual run meets none."""

import math

import numpy as np

from cellnoise.kinetics.starts import Threshold
from cellnoise.runtime import progress
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.simulation.excursions import FEWEST_MET, Ascent
from cellnoise.simulation.shares import values_at
from cellnoise.variability.burn_in import BurnIn
from cellnoise.variability.pairs import Pairs

_FIRST_CELLS = 256
_FIRST_CELL = 2**41  # far from the environments that are measured
_MOST_EVENTS = 1e11  # that are spent on excursions unless a duration is given


def time_to_meet_excursions(pairs: Pairs, found: BurnIn, rtol: float, duration: float | None = None) -> float:
    """The least time to measure pairs for, so that excursions that matter show in the standard errors."""
    least = 0.0
    if duration:  # about the precision that it gives
        rtol = max(rtol, math.sqrt(0.1 * found.length / duration))
    for threshold in found.thresholds:
        with progress.part("Looking for rare excursions"):
            rate, share = rate_and_share(pairs, found, threshold)
        if share <= rtol / 2:
            continue
        wanted, shortest = (share / rtol) ** 2, FEWEST_MET / (2 * rate)
        events = max(wanted, FEWEST_MET) / rate * found.pace
        if (duration < shortest) if duration else (events > _MOST_EVENTS):
            problem = f"measuring them would take about {events:.1g} reactions. Raise rtol, or give"
            if duration:
                problem = "this duration may meet none. Give"
            raise ConvergenceError(
                f"rare excursions past a threshold hold about {share:.0%} of the variance of "
                f"{pairs.reporters.species}. A cell makes one in a time of about {1 / rate:.1g}, so "
                f"{problem} decompose_noise a duration of at least {1.1 * shortest:.2g}; method 'langevin' "
                "describes the cells that stay at rest"
            )
        least = max(least, shortest, wanted / (20 * rate))  # from a tenth of the way, the errors lead on
    return least


def rate_and_share(pairs: Pairs, found: BurnIn, threshold: Threshold) -> tuple[float, float]:
    """How often one cell makes an excursion, and their share of the reporter's variance; 0 if not rare."""
    engine, burn_in, formulas = pairs.engine, found.length, [pairs.reporters.first]
    cells = pairs.start(_FIRST_CELL + np.arange(_FIRST_CELLS // pairs.cells_each), found.shortcut)
    values_at(engine, cells, np.array([burn_in]), [], pairs.threads)
    survey = Ascent(engine, threshold, formulas, cells, burn_in, burn_in, pairs.seed, pairs.threads).survey()
    if not survey or not survey.added[0]:
        return 0.0, 0.0
    return survey.rate, float(survey.added[0] / (survey.added[0] + survey.resting[0]))
