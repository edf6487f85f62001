"""How good a fit is: by a test, and by the size of the misfit, since enough cells reject any model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cellnoise.estimation.optimiser import Minimum, covariance
from cellnoise.fitting.samples import Sample, pooled
from cellnoise.runtime.checks import Floats

REJECTED = 1e-3  # a p-value
POOR = 0.05  # of a sample's cells

_COARSE_BINS = 16


class Test(NamedTuple):
    """The deviance against the chi-squared distribution."""

    deviance: float
    degrees_of_freedom: int
    p_value: float

    @property
    def dispersion(self) -> float:
        """The factor on variances, when the misfit is more than sampling could give."""
        return self.deviance / max(self.degrees_of_freedom, 1) if self.p_value < REJECTED else 1.0


def deviance_test(minimum: Minimum, samples: Iterable[Sample]) -> Test:
    """Only the directions that the data determine use up a degree of freedom."""
    determined = int((np.linalg.eigvalsh(covariance(minimum.jacobian)) < 10).sum())
    freedom = max(sum(len(sample.observed) - 1 for sample in samples) - determined, 0)
    return Test(minimum.cost, freedom, float(chdtrc(max(freedom, 1), minimum.cost)))


def misplaced(observed: Floats, expected: Floats) -> float:
    """The share of cells that would have to move for the model to match, in bins coarse enough to be sure."""
    starts = pooled(observed, observed.sum() / _COARSE_BINS) if len(observed) > _COARSE_BINS else None
    excess = observed - expected if starts is None else np.add.reduceat(observed - expected, starts)
    return float(np.abs(excess).sum() / (2 * observed.sum()))
