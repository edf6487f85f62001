"""The shape of a channel's histogram on the log scale, in which peaks and valleys are sought."""

import numpy as np
from scipy.special import ndtr

from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import Mixture
from cellnoise.estimation.valleys import peaks
from cellnoise.measurements.channel import Channel
from cellnoise.runtime.checks import Floats

_PILE_DECADES = 1.0


class Outline:
    """Density at each edge of a histogram, with an entry at each end for the events that are out of range.

    Such a pile is taken to be a decade wide. The cut-off tail of a peak is then lower than the density
    beside it, and only a population of its own stands out. `heights`, the smoother
    `broad_heights` and `slopes` are matrices that act on counts.
    """

    def __init__(self, data: Histogram, channel: Channel) -> None:
        self.edges = data.edges
        self.places = np.pad(data.edges, 1, mode="edge")
        width = _bandwidth(data)
        self.heights = np.pad(self._smoothing(data.edges, width), 1)
        self.broad_heights = np.pad(self._smoothing(data.edges, 1.8 * width), 1)
        step = width / 2
        ahead, behind = (self._smoothing(data.edges + move, 1.5 * width) for move in (step, -step))
        self.slopes = np.pad((ahead - behind) / (2 * step), 1)

        found = peaks(*self.apply(self.heights, data))
        first = found.min() if len(found) else np.argmax(self.heights @ data.counts)
        for matrix in (self.heights, self.broad_heights):
            matrix[0, 0] = matrix[-1, -1] = 1 / _PILE_DECADES
        if _is_noise_of_peak(channel.values, 10 ** self.places[first]):
            # All that lies below this peak is part of it, so no border may be found there.
            self.heights[:first] = self.broad_heights[:first] = self.slopes[:first] = 0
        self._at_ends = np.abs(self.places[:, None] - data.edges[[0, -1]]).min(axis=1) < 2 * width

    def apply(self, matrix: Floats, data: Histogram) -> tuple[Floats, Floats]:
        """The curve and its standard errors."""
        return matrix @ data.counts, np.sqrt(matrix**2 @ data.counts)

    def smoothed(self, mixture: Mixture, total: float) -> tuple[Floats, Floats]:
        """A mixture seen as data are. Its peaks need no test but at the ends, where they may be artefacts."""
        expected = total * np.diff(mixture.cdf(self.edges), prepend=0, append=1).clip(0)
        heights, errors = self.apply(self.heights, Histogram(self.edges, expected))
        return heights, errors * self._at_ends

    def of_mixture(self, mixture: Mixture) -> Floats:
        below, within = mixture.cdf(self.edges[[0, -1]])
        piles = below * self.heights[0, 0], (1 - within) * self.heights[-1, -1]
        return np.concatenate([piles[:1], mixture.pdf(self.edges), piles[1:]])

    def cut(self, data: Histogram, place: int) -> tuple[float, float]:
        """The share of events above an entry of the outline, and where that entry lies."""
        edge = min(max(place - 1, 0), len(self.edges) - 1)
        return float(data.counts[edge + 1 :].sum() / data.total), float(self.edges[edge])

    def _smoothing(self, places: Floats, width: float) -> Floats:
        """A Gaussian kernel over evenly filled bins, scaled up where it reaches beyond the range."""
        shares = np.diff(ndtr(((self.edges - places[:, None]) / width).clip(-5, 5)))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True) / np.diff(self.edges))


def _bandwidth(data: Histogram) -> float:
    """Narrower than Silverman's rule, which blurs two peaks, but wide enough to hide uneven levels."""
    reached = np.concatenate([[0], data.counts[1:-1].cumsum()])
    low, high = np.interp(np.array([0.16, 0.84]) * reached[-1], reached, data.edges)
    return float(max(0.3 * (high - low) * reached[-1] ** -0.2, np.ptp(data.edges) / 100))


def _is_noise_of_peak(values: Floats, peak: float) -> bool:
    """Whether the values that are not positive belong with the first peak of the positive ones.

    Noise around zero has a peak on the log scale, which is not a second population. It shows as negative
    values of the peak's size, or as positive ones that run on down to zero densely enough for the pile.
    """
    pile, positive = values[values <= 0], values[values > 0]
    if len(pile) == 0:
        return False
    near = max(peak / 30, positive.min())
    reaching = (positive <= near).sum() + 3 * (near < peak / 10)  # a small count may be low by chance
    return bool(-np.median(pile) > peak / 3 or len(pile) < 2 * peak * reaching / near)
