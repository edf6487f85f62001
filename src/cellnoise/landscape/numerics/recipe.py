"""The ingredients of one landscape: the estimate, or one of its bootstrap replicates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cellnoise.estimation.mixtures import Mixture
from cellnoise.landscape.numerics.chain import Chain
from cellnoise.landscape.numerics.terrain import (
    Terrain,
    borders,
    integral,
    log_pdf,
    normalised,
    without_growth,
)
from cellnoise.runtime.checks import Floats

CORRECTIONS = ("exact", "reweight")


@dataclass(frozen=True, eq=False)
class Recipe:
    """A mixture, D, and growth on the grid `y`.

    `correction` says how growth is taken out of the mixture: "exact", by "reweight"ing its two components
    to `ratio`, or None if it holds no effect of growth.
    """

    y: Floats
    mixture: Mixture
    D: float
    growth: Floats
    correction: str | None
    ratio: float | None = None

    @cached_property
    def terrain(self) -> Terrain:
        mixture = self.mixture
        if self.ratio is not None:
            low = mixture.means == mixture.means.min()
            mixture = mixture._replace(weights=np.where(low, self.ratio, 1) / (1 + self.ratio))
        logs = log_pdf(mixture, self.y)
        if self.correction == "exact":
            logs = without_growth(self.y, logs, self.growth, self.D).log_density
        return Terrain(self.y, normalised(self.y, logs), self.growth, self.D)

    @cached_property
    def steady(self) -> Floats:
        """The density of the growing population, which is what a cytometer sees."""
        if self.correction == "exact":
            return np.exp(normalised(self.y, log_pdf(self.mixture, self.y)))
        if np.ptp(self.growth) == 0:
            return np.exp(self.terrain.log_density)
        return Chain(self.terrain, borders(self.y)).steady() / self.terrain.step

    @cached_property
    def below(self) -> Floats:
        """The share of the growing population below each node."""
        totals = integral(self.y, self.steady)
        return np.asarray(totals / totals[-1])

    def covering(self, low: float, high: float) -> Self:
        """The same, on a grid that reaches at least this far. Growth keeps its value at the old ends."""
        step = self.terrain.step
        more = np.ceil(np.maximum([self.y[0] - low, high - self.y[-1]], 0) / step).astype(int)
        if not more.any():
            return self
        y = self.y[0] + step * np.arange(-more[0], len(self.y) + more[1])
        return replace(self, y=y, growth=np.pad(self.growth, tuple(more), mode="edge"))
