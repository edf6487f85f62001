"""The two-reporter estimators, from independent units, with standard errors by the delta method.

    η²int = ⟨(I₁ − I₂)²⟩ / 2⟨I⟩²        η²ext = (⟨I₁I₂⟩ − ⟨I⟩²) / ⟨I⟩²

A unit is a whole run in one environment, so correlations in time lie inside it and the spread between
units accounts for them exactly. Where rare units carry much of an estimate, it usually falls short by more
than that spread suggests, and its error is widened to match.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.variability.result import Figures
from cellnoise.variability.tails import skewness_with_tail

_WEIGHT, _LEVEL, _GAP, _PRODUCT, _DRIFT, _DRIFT_OF_SQUARES = range(6)
_UNITS_KEPT = 2**16  # to judge the skewness of one
_PER_SKEWNESS = (2 * 1.96**2 + 1) / (6 * 1.96)  # by the Edgeworth expansion of Student's t at 2.5%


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


def in_sequence(parts: list[Floats]) -> Floats:
    """The time sums of runs, from those of their equally long parts."""
    sums, middle = np.sum(parts, axis=0), (len(parts) - 1) / 2
    sums[_DRIFT:] = sum(
        np.sign(place - middle) * np.array([part[_LEVEL], part[_GAP] + part[_PRODUCT]])
        if place != middle
        else part[_DRIFT:]
        for place, part in enumerate(parts)
    )
    return np.asarray(sums)


@dataclass
class Tally:
    """Weighted sums over units. Values are measured from `centre`, so that small noise keeps its digits."""

    centre: float
    all_intrinsic: bool = False  # known beforehand, which spares the noisy estimate of a covariance that is 0
    units: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros(6))
    products: Floats = field(default_factory=lambda: np.zeros((6, 6)))
    kept: Floats = field(default_factory=lambda: np.zeros((6, 0)))

    def add(self, sums: Floats, weights: Floats) -> None:
        weighted = sums / sums[_WEIGHT] * weights
        self.units += len(weights)
        self.sums += weighted.sum(axis=1)
        self.products += np.einsum("iu,ju->ij", weighted, weighted)
        self.kept = np.hstack([self.kept, weighted[:, : _UNITS_KEPT - self.kept.shape[1]]])

    @property
    def mean(self) -> float:
        return float(self.centre + self.sums[_LEVEL] / self.sums[_WEIGHT])

    def estimates(self, *, allow_for_skewness: bool = True) -> tuple[Figures, Figures]:
        """The mean and each η², and their standard errors."""
        means, unit, mean = self.sums / self.sums[_WEIGHT], np.eye(6), self.mean
        intrinsic = float(means[_GAP] / mean**2)
        extrinsic = float((means[_PRODUCT] - means[_LEVEL] ** 2) / mean**2)
        of_intrinsic = (unit[_GAP] - 2 * intrinsic * mean * unit[_LEVEL]) / mean**2
        of_extrinsic = (unit[_PRODUCT] - 2 * (means[_LEVEL] + extrinsic * mean) * unit[_LEVEL]) / mean**2
        if self.all_intrinsic:
            intrinsic, extrinsic = intrinsic + extrinsic, 0.0
            of_intrinsic, of_extrinsic = of_intrinsic + of_extrinsic, np.zeros(6)
        gradients = (unit[_LEVEL], of_intrinsic, of_extrinsic, of_intrinsic + of_extrinsic)
        errors = (self._error(g) * (self._allowance(g) if allow_for_skewness else 1) for g in gradients)
        return Figures(mean, intrinsic, extrinsic, intrinsic + extrinsic), Figures(*errors)

    def drift(self) -> float:
        """By how many standard errors the second halves of the runs differ from the first."""
        errors = {row: self._error(np.eye(6)[row]) for row in (_DRIFT, _DRIFT_OF_SQUARES)}
        means = self.sums / self.sums[_WEIGHT]
        return max(float(abs(means[row]) / (error or math.inf)) for row, error in errors.items())

    def _error(self, gradient: Floats) -> float:
        """The standard error of a function of the weighted means."""
        influence = self._influence(gradient)
        spread = max(float(influence @ self.products @ influence), 0.0) * self.units / (self.units - 1)
        return float(math.sqrt(spread) / self.sums[_WEIGHT])

    def _allowance(self, gradient: Floats) -> float:
        """The factor by which skewness lengthens the upper arm of a 95% interval."""
        skewness = skewness_with_tail(np.einsum("i,iu", self._influence(gradient), self.kept))
        return 1 + _PER_SKEWNESS * skewness / math.sqrt(self.units)

    def _influence(self, gradient: Floats) -> Floats:
        """What each of a unit's sums adds to a function of the weighted means."""
        influence = gradient.copy()
        influence[_WEIGHT] = -gradient @ self.sums / self.sums[_WEIGHT]
        return influence
