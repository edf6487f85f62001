"""The linear noise approximation: small fluctuations about a stable fixed point.

    dδ = J·δ dt + white noise of strength S·diag(a)·Sᵀ        J·C + C·Jᵀ + S·diag(a)·Sᵀ = 0

It is worked out for the independent species, since conserved totals would make J singular.
"""

from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.rates import RateEquations, Values
from cellnoise.runtime.checks import Floats


class LinearNoise(NamedTuple):
    """The fluctuations of the independent species. `link` turns them into those of all species."""

    jacobian: Floats
    diffusion: Floats
    link: Floats

    def covariance(self, diffusion: Floats | None = None) -> Floats:
        """Of the independent species, when driven by the reactions' own noise or by `diffusion`."""
        from scipy.linalg import solve_continuous_lyapunov

        driving = self.diffusion if diffusion is None else diffusion
        if not driving.size:
            return driving
        solution = np.asarray(solve_continuous_lyapunov(self.jacobian, -driving))
        return (solution + solution.T) / 2


def linearised(equations: RateEquations, state: Floats, parameters: Values = None) -> LinearNoise:
    """About a state at which the equations stand still."""
    conservation = equations.conservation
    changes = equations.stoichiometry[conservation.independent]
    return LinearNoise(
        conservation.reduced(equations.jacobian(state, parameters)),
        (changes * equations.rates(state, parameters)) @ changes.T,
        conservation.link,
    )
