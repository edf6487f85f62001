"""The two-reporter estimators, from independent units, with standard errors by the delta method.

    η²int = ⟨(I₁ − I₂)²⟩ / 2⟨I⟩²        η²ext = (⟨I₁I₂⟩ − ⟨I⟩²) / ⟨I⟩²

A unit is a whole run in one environment, so correlations in time lie inside it and the spread between
units accounts for them exactly.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.variability.result import Figures

_WEIGHT, _LEVEL, _GAP, _PRODUCT, _DRIFT, _DRIFT_OF_SQUARES = range(6)


def time_sums(first: Floats, second: Floats, late: Floats) -> Floats:
    """What `Tally.add` needs, summed over the times on the last axis. `late` is ±1 by half of the run."""
    level, squares = (first + second) / 2, (first**2 + second**2) / 2
    terms = (
        np.ones_like(level),
        level,
        (first - second) ** 2 / 2,
        first * second,
        late * level,
        late * squares,
    )
    return np.array([term.sum(axis=-1) for term in terms])


@dataclass
class Tally:
    """Weighted sums over units. Values are measured from `centre`, so that small noise keeps its digits."""

    centre: float
    units: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros(6))
    products: Floats = field(default_factory=lambda: np.zeros((6, 6)))

    def add(self, sums: Floats, weights: Floats) -> None:
        weighted = sums / sums[_WEIGHT] * weights
        self.units += len(weights)
        self.sums += weighted.sum(axis=1)
        self.products += np.einsum("iu,ju->ij", weighted, weighted)

    @property
    def mean(self) -> float:
        return float(self.centre + self.sums[_LEVEL] / self.sums[_WEIGHT])

    def estimates(self) -> tuple[Figures, Figures]:
        """The mean and each η², and their standard errors."""
        means, unit, mean = self.sums / self.sums[_WEIGHT], np.eye(6), self.mean
        intrinsic = float(means[_GAP] / mean**2)
        extrinsic = float((means[_PRODUCT] - means[_LEVEL] ** 2) / mean**2)
        of_intrinsic = (unit[_GAP] - 2 * intrinsic * mean * unit[_LEVEL]) / mean**2
        of_extrinsic = (unit[_PRODUCT] - 2 * (means[_LEVEL] + extrinsic * mean) * unit[_LEVEL]) / mean**2
        gradients = (unit[_LEVEL], of_intrinsic, of_extrinsic, of_intrinsic + of_extrinsic)
        return Figures(mean, intrinsic, extrinsic, intrinsic + extrinsic), Figures(
            *map(self._error, gradients)
        )

    def drift(self) -> float:
        """By how many standard errors the second halves of the runs differ from the first."""
        errors = {row: self._error(np.eye(6)[row]) for row in (_DRIFT, _DRIFT_OF_SQUARES)}
        means = self.sums / self.sums[_WEIGHT]
        return max(float(abs(means[row]) / (error or math.inf)) for row, error in errors.items())

    def _error(self, gradient: Floats) -> float:
        """The standard error of a function of the weighted means."""
        influence = gradient.copy()
        influence[_WEIGHT] = -gradient @ self.sums / self.sums[_WEIGHT]
        spread = max(float(influence @ self.products @ influence), 0.0) * self.units / (self.units - 1)
        return float(math.sqrt(spread) / self.sums[_WEIGHT])
