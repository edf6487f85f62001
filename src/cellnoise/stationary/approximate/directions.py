"""The directions in which the Gibbs sampler steps, and the reactions that each step balances."""

from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.linear_noise import linearised
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.approximate.network import Network


class Directions(NamedTuple):
    """A step's ratio is (forward/backward)^power, where each flow is a sum of rates times shares."""

    steps: Floats  # by direction and species
    shares: Floats  # by direction and reaction, negative for those that go backward
    powers: Floats


def of_species(network: Network, factors: Integers) -> Directions:
    """The paper's eq. 9: all that makes a species balances all that removes it. With factors, its eq. 7."""
    steps = network.steps * factors[network.axes, None]
    return Directions(steps, network.jumps.T.astype(np.float64), np.ones(len(steps)))


def of_reactions(network: Network, centre: Floats) -> Directions:
    """One direction v for each distinct change ν that a reaction makes.

    A reaction with no reverse has nothing to balance it, so all reactions take part, each with the share
    νᵀ·w, where w = (−2·C·Jᵀ)⁻¹·v comes from the linear noise approximation at the mode. The power then
    gives log P its true slope to first order. For independent reversible pairs the shares are ±1 and 0,
    and this is detailed balance for the pair itself.
    """
    linear = _linearised(network, centre)
    if linear is None:
        raise ModelError(
            "moves='reactions' needs a stable fixed point about which every species fluctuates; "
            "use other moves, or method 'auto'"
        )
    jacobian, covariance = linear
    active = network.changes.any(axis=1)
    changes = network.changes[active] // np.gcd.reduce(network.jumps[active], axis=1)[:, None]
    leading = changes[np.arange(len(changes)), (changes != 0).argmax(axis=1)]
    steps = np.unique(changes * np.sign(leading)[:, None], axis=0).astype(np.float64)
    covectors = np.linalg.solve(-2 * covariance @ jacobian.T, steps[:, network.axes].T)
    shares = (network.changes[:, network.axes] @ covectors).T
    shares[np.abs(shares) < 1e-9 * np.abs(shares).max(axis=1, keepdims=True)] = 0
    return Directions(steps, shares, np.abs(shares) @ network.equations.rates(centre))


def width_mismatch(network: Network) -> float | None:
    """The worst factor by which eq. 9 misjudges the variance in some direction, at any mode.

    The linear noise approximation is the judge, so the answer is None where there is none.
    """
    worst = 1.0
    for centre in network.centres:
        if (linear := _linearised(network, centre)) is None:
            return None
        jacobian, covariance = linear
        turnover = network.equations.rates(centre) @ np.abs(network.changes[:, network.axes])
        # The curvature of −ln P that the steps' ratios imply, of which a line feels the symmetric part.
        assumed = -2 * jacobian / (turnover * np.diag(network.steps[:, network.axes]))[:, None]
        ratios = np.maximum(np.linalg.eigvals(covariance @ (assumed + assumed.T) / 2).real, 1e-12)
        worst = max(worst, float(ratios.max()), float(1 / ratios.min()))
    return worst


def _linearised(network: Network, centre: Floats) -> tuple[Floats, Floats] | None:
    """The axes' Jacobian and covariance, unless the point is unstable or some direction is still."""
    if not network.modes:
        return None
    noise = linearised(network.equations, centre)
    spreads = np.linalg.eigvalsh(covariance := noise.covariance())
    return (noise.jacobian, covariance) if spreads[0] > 1e-13 * max(spreads[-1], 1) else None
