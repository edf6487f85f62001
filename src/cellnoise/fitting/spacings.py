"""Gains at which single molecules line up with the data's ripples.

Where the readout's noise is small, a histogram has a tooth for each count, and the likelihood has a maximum
wherever some of the model's teeth meet some of the data's. Climbing does not cross from one to the next, but
the histogram's spectrum shows the true spacing.
"""

from collections.abc import Iterator

import numpy as np

from cellnoise.estimation.optimiser import Minimum, minimise
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_RATIOS = np.geomspace(1 / 5, 5, 1000)  # to the fitted gain
_CLEAR, _UNEXPLAINED = 5, 1.5  # powers, of which sampling noise has 1
_VISIBLE = 1.5  # the least spacing, in SDs of the background
_MOST = 2


def respaced(likelihood: Likelihood, best: Minimum) -> Iterator[Minimum]:
    """The maxima at spacings that the data show and `best` does not explain."""
    for at, one in enumerate(likelihood.unknowns.each):
        if one.name != likelihood.readout_names.get("gain"):
            continue
        labels = [one.condition] if one.condition else list(likelihood.marginals)
        gains = one.value(best.point[at]) * _RATIOS
        for gain in _spacings(likelihood, best.point, labels, gains):
            start = best.point.copy()
            start[at] = one.coordinate(gain)
            try:
                reached = minimise(likelihood.problem, minimise(likelihood.problem, start, held=at).point)
            except CellNoiseError:
                continue
            yield reached
            best = min(best, reached, key=lambda minimum: minimum.cost)


def _spacings(likelihood: Likelihood, point: Floats, labels: list[str], gains: Floats) -> list[float]:
    """The strongest first."""
    waves, cells = np.zeros((len(gains), 2), complex), 0.0
    for label in labels:
        sample = likelihood.samples[label]
        excess = sample.observed - sample.cells * likelihood.chances(point, label)
        turns = sample.edges / gains[:, None]
        each_bin = np.exp(1j * np.pi * (turns[:, 1:] + turns[:, :-1])) * np.sinc(np.diff(turns))
        waves += each_bin @ np.column_stack([sample.observed, excess])[1:-1]
        cells += sample.cells
    seen, unexplained = np.abs(waves.T) ** 2 / cells
    blur = likelihood.values(point, labels[0])[likelihood.readout_names["background_sd"]]
    tops = 1 + np.flatnonzero((seen[1:-1] > seen[:-2]) & (seen[1:-1] >= seen[2:]))
    tops = tops[(seen[tops] > _CLEAR) & (unexplained[tops] > _UNEXPLAINED) & (gains[tops] > _VISIBLE * blur)]
    return [float(gains[top]) for top in tops[np.argsort(-seen[tops])][:_MOST]]
