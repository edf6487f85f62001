"""Gains and backgrounds at which single molecules line up with the data's ripples.

Where the readout's noise is small, a histogram has a tooth for each count, and the likelihood has a maximum
wherever some of the model's teeth meet some of the data's. Climbing does not cross from one to the next, but
the histogram's spectrum shows the true spacing, and the background can be moved a tooth at a time.
"""

from collections.abc import Iterator

import numpy as np

from cellnoise.estimation.optimiser import Minimum, minimise
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_RATIOS = np.geomspace(1 / 5, 5, 1000)  # to the fitted gain
_CLEAR, _UNEXPLAINED = 5, 1.5  # powers, of which sampling noise has 1
_VISIBLE, _TOOTH = 1.5, 3  # the least spacing, in SDs of the tooth at this count
_MOST_SPACINGS, _MOST_TEETH = 2, 50


def respaced(likelihood: Likelihood, best: Minimum) -> Iterator[Minimum]:
    """The maxima on other teeth than those of `best`."""
    for key, search in (("gain", _other_gains), ("background", _other_backgrounds)):
        for at, one in enumerate(likelihood.unknowns.each):
            if one.name == likelihood.readout_names.get(key):
                labels = [one.condition] if one.condition else list(likelihood.marginals)
                found = list(search(likelihood, best, at, labels))
                best = min([best, *found], key=lambda minimum: minimum.cost)
                yield from found


def _other_gains(likelihood: Likelihood, best: Minimum, at: int, labels: list[str]) -> Iterator[Minimum]:
    """At the strongest spacings that the data show and `best` does not explain."""
    gains = likelihood.unknowns.each[at].value(best.point[at]) * _RATIOS
    seen, unexplained = _powers(likelihood, best.point, labels, gains)
    tops = 1 + np.flatnonzero((seen[1:-1] > seen[:-2]) & (seen[1:-1] >= seen[2:]))
    tops = tops[(seen[tops] > _CLEAR) & (unexplained[tops] > _UNEXPLAINED)]
    for top in tops[np.argsort(-seen[tops])][:_MOST_SPACINGS]:
        if reached := _moved(likelihood, best, at, float(gains[top])):
            yield reached


def _other_backgrounds(
    likelihood: Likelihood, best: Minimum, at: int, labels: list[str]
) -> Iterator[Minimum]:
    """A tooth at a time to either side, for as long as that helps."""
    gain = likelihood.values(best.point, labels[0])[likelihood.readout_names["gain"]]
    if _powers(likelihood, best.point, labels, np.array([gain]))[0, 0] < _CLEAR:
        return
    background = likelihood.unknowns.each[at]
    for side in (-1, 1):
        last = best
        for _ in range(_MOST_TEETH):
            reached = _moved(likelihood, last, at, background.value(last.point[at]) + side * gain)
            if reached:
                yield reached
            if not reached or reached.cost > last.cost - 1:
                break
            last = reached


def _moved(likelihood: Likelihood, minimum: Minimum, at: int, value: float) -> Minimum | None:
    """The maximum reached by holding one unknown at a value until the others have followed."""
    start = minimum.point.copy()
    start[at] = likelihood.unknowns.each[at].coordinate(value)
    try:
        return minimise(likelihood.problem, minimise(likelihood.problem, start, held=at).point)
    except CellNoiseError:
        return None


def _powers(likelihood: Likelihood, point: Floats, labels: list[str], spacings: Floats) -> Floats:
    """The spectrum of the cells, and of what the model leaves unexplained."""
    waves, cells = np.zeros((len(spacings), 2), complex), 0.0
    for label in labels:
        sample = likelihood.samples[label]
        excess = sample.observed - sample.cells * likelihood.chances(point, label)
        turns = sample.edges / spacings[:, None]
        each_bin = np.exp(1j * np.pi * (turns[:, 1:] + turns[:, :-1])) * np.sinc(np.diff(turns))
        waves += each_bin @ np.column_stack([sample.observed, excess])[1:-1]
        cells += sample.cells
    # Where the readout blurs the first few teeth away, any power comes from broad modes.
    values, names = likelihood.values(point, labels[0]), likelihood.readout_names
    blur = np.hypot(values[names["background_sd"]], _TOOTH * values[names["cv"]] * spacings)
    return np.asarray(np.abs(waves.T) ** 2 / cells * (spacings > _VISIBLE * blur))
