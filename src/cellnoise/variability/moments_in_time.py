"""The exact autocovariances of a first-order network, which start from its stationary moments."""

import math

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.runtime.checks import Floats
from cellnoise.variability.decay import Decay
from cellnoise.variability.fields import MOST_VALUES, operator, solve_means
from cellnoise.variability.grid import Grid
from cellnoise.variability.moments import ENOUGH, Solution, converged
from cellnoise.variability.reporters import Reporters

_MOST_TO_PROPAGATE = 2500  # unknowns, since a matrix exponential is dense


def exact_autocovariance(reporters: Reporters, first_step: float = 0.02) -> Decay:
    """The autocovariances, whose values are over (lag, intrinsic or extrinsic).

    first_step: see `Decay`. Another one gives the same curves with other rounding errors.
    """
    solution = converged(reporters, ENOUGH)[0]
    grid, size = solution.grid, solution.drift.shape[-1]
    unknowns = grid.shape[1] * (size + 1)
    if unknowns > _MOST_TO_PROPAGATE or grid.shape[0] * unknowns**2 > MOST_VALUES:
        raise Unsolvable("it has too many species and noise sources for an exact autocorrelation")
    drift = np.zeros((*grid.shape, size + 1, size + 1))
    drift[..., :size, :size], drift[..., :size, size] = solution.drift, solution.force
    start = np.concatenate(_at_lag_zero(solution), axis=2)

    def read(states: Floats) -> Floats:
        fields = states.reshape(len(states), grid.roots.size, -1)
        averages = (grid.roots.ravel() @ fields).reshape(len(states), *start.shape[2:])
        return solution.split(solution.weights @ averages[:, :size].swapaxes(1, 2))

    steps = 48 + 4 * max(map(len, solution.groups))  # only species that turn into each other can ring
    return Decay(operator(grid, drift), start.reshape(len(start), unknowns, -1), read, steps, first_step)


def exact_integrals(reporters: Reporters) -> tuple[float, float]:
    """The two autocovariances integrated over all positive lags; infinite if one has a plateau."""
    solution = converged(reporters)[0]
    grid, (fields, levels) = solution.grid, _at_lag_zero(solution)
    own_mean = np.einsum("sn,sn->s", grid.roots, levels[:, :, 0, 1, 0]) / np.linalg.norm(grid.roots, axis=1)
    has_plateau = own_mean @ own_mean > 1e-12 * solution.variances().sum()
    totals = np.zeros((2, len(solution.weights), len(solution.weights)))
    for part, reporter in np.ndindex(2, len(solution.weights)):
        level = _integrated(grid, levels[:, :, 0, part, reporter])
        source = fields[..., part, reporter] + solution.force * level[..., None]
        totals[part, reporter] = solution.weights @ grid.average(
            solve_means(grid, solution.drift, solution.groups, source)
        )
    intrinsic, extrinsic = solution.split(totals).tolist()
    return intrinsic, math.inf if has_plateau else extrinsic


def _integrated(grid: Grid, field: Floats) -> Floats:
    """∫ exp(L·t)·field dt, without the part that never decays."""
    values = field.reshape(len(field), *grid.moving_shape)
    spectra = [np.linalg.eigh(generator) for generator in grid.generators]
    rates = np.zeros(1)
    for spectrum, basis in spectra:  # each product moves its axis to the end, so all come back in order
        values, rates = np.tensordot(values, basis, (1, 0)), np.subtract.outer(rates, spectrum)
    rates.flat[-1] = math.inf
    values = values / rates
    for _, basis in spectra:
        values = np.tensordot(values, basis.T, (1, 0))
    return values.reshape(field.shape)


def _at_lag_zero(solution: Solution) -> tuple[Floats, Floats]:
    """The fields E[u·r | z] and E[r | z], for each part of C and each reporter's deviation r."""
    levels = np.zeros((*solution.grid.shape, 1, 2, len(solution.weights)))
    levels[:, :, 0, 1] = solution.offsets @ solution.weights.T
    return (solution.covariances @ solution.weights.T).swapaxes(2, 3), levels
