"""The exact noise of a first-order network in a fluctuating environment z.

Given z, the counts x drift as A(z)·x + b(z). With u = x − ⟨x⟩, f = b + A⟨x⟩ and L the environment's
generator, the conditional moments m = E[u | z] and C = E[u uᵀ | z] obey closed linear equations:

    0 = (A + L)·m + f                   0 = A·C + C·Aᵀ + L·C + (f mᵀ + m fᵀ) + Σⱼ νⱼνⱼᵀ·E[aⱼ | z]

The first source is felt alike by two reporters, so its part of C is extrinsic. The second is the
reactions' own shot noise, and its part is intrinsic. They are solved on finer and finer grids.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.first_order import FirstOrder, Unsolvable, first_order, linear_terms
from cellnoise.kinetics.grid import Axis, Grid, axes_of
from cellnoise.model.expressions import TIME, Expression
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.variability.decay import Decay
from cellnoise.variability.existence import NotConverged, check_stable
from cellnoise.variability.fields import (
    MOST_VALUES,
    groups_in_order,
    operator,
    solve_covariances,
    solve_means,
)
from cellnoise.variability.reporters import Reporters
from cellnoise.variability.result import Figures, NoiseDecomposition

__all__ = ["NotConverged", "Unsolvable", "decompose_by_moments", "exact_autocovariance", "exact_integrals"]

MAX_SPECIES = 300
_AIM, _ENOUGH = 1e-6, 1e-4  # the change between two grids; the finer one is far closer than that
_MOST_NODES_ON_AN_AXIS = 250
_MOST_NODES = 300_000
_MOST_TO_PROPAGATE = 2500  # unknowns, since a matrix exponential is dense


class _Solution(NamedTuple):
    grid: Grid
    groups: list[Integers]
    drift: Floats  # A
    force: Floats  # f
    offsets: Floats  # m
    covariances: Floats  # C, intrinsic then extrinsic
    mean: float  # of a reporter
    weights: Floats  # of x, in the first reporter and in any second

    def split(self, products: Floats) -> Floats:
        """The intrinsic and extrinsic parts of covariances over (..., part of C, reporter, reporter)."""
        if len(self.weights) == 1:
            return products[..., 0, 0]
        both = products.sum(axis=-3)
        own, across = (both[..., 0, 0] + both[..., 1, 1]) / 2, (both[..., 0, 1] + both[..., 1, 0]) / 2
        return np.stack([own - across, across], axis=-1)

    def variances(self) -> Floats:
        return self.split(self.weights @ self.grid.average(self.covariances) @ self.weights.T)

    def at_lag_zero(self) -> tuple[Floats, Floats]:
        """The fields E[u·r | z] and E[r | z], for each part of C and each reporter's deviation r."""
        levels = np.zeros((*self.grid.shape, 1, 2, len(self.weights)))
        levels[:, :, 0, 1] = self.offsets @ self.weights.T
        return (self.covariances @ self.weights.T).swapaxes(2, 3), levels


def decompose_by_moments(reporters: Reporters) -> NoiseDecomposition:
    solution, figures, errors = _converged(reporters, _AIM)
    details = {"nodes": solution.grid.roots.size}
    return NoiseDecomposition(
        reporters.species, Figures(*figures.tolist()), Figures(*errors.tolist()), "moments", details
    )


def exact_autocovariance(reporters: Reporters, first_step: float = 0.02) -> Decay:
    """The autocovariances, whose values are over (lag, intrinsic or extrinsic).

    first_step: see `Decay`. Another one gives the same curves with other rounding errors.
    """
    solution = _converged(reporters, _ENOUGH)[0]
    grid, size = solution.grid, solution.drift.shape[-1]
    unknowns = grid.shape[1] * (size + 1)
    if unknowns > _MOST_TO_PROPAGATE or grid.shape[0] * unknowns**2 > MOST_VALUES:
        raise Unsolvable("it has too many species and noise sources for an exact autocorrelation")
    drift = np.zeros((*grid.shape, size + 1, size + 1))
    drift[..., :size, :size], drift[..., :size, size] = solution.drift, solution.force
    start = np.concatenate(solution.at_lag_zero(), axis=2)

    def read(states: Floats) -> Floats:
        fields = states.reshape(len(states), grid.roots.size, -1)
        averages = (grid.roots.ravel() @ fields).reshape(len(states), *start.shape[2:])
        return solution.split(solution.weights @ averages[:, :size].swapaxes(1, 2))

    steps = 48 + 4 * max(map(len, solution.groups))  # only species that turn into each other can ring
    return Decay(operator(grid, drift), start.reshape(len(start), unknowns, -1), read, steps, first_step)


def exact_integrals(reporters: Reporters) -> tuple[float, float]:
    """The two autocovariances integrated over all positive lags; infinite if one has a plateau."""
    solution = _converged(reporters, _AIM)[0]
    grid, (fields, levels) = solution.grid, solution.at_lag_zero()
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


def _converged(reporters: Reporters, aim: float) -> tuple[_Solution, Floats, Floats]:
    """The solution on a grid fine enough, its mean and η², and how much they changed in the last step."""
    model = reporters.model
    if model.events or model.division:
        raise Unsolvable(f"it has {'events' if model.events else 'division'}")
    if len(model.species) - len(model.boundary) > MAX_SPECIES:
        raise Unsolvable(f"it has more than {MAX_SPECIES} species")
    axes = axes_of(model)
    solve = _solver(reporters, first_order(model), axes)
    spread = max((getattr(axis.source, "sigma", 0.8) ** 2 for axis in axes), default=0.0)
    size = 3 + math.ceil((16 if len(axes) == 1 else 8) * min(spread, 2))
    found: list[tuple[_Solution, Floats, Floats]] = []
    while size <= _MOST_NODES_ON_AN_AXIS:
        grid = Grid(model, axes, size)
        nodes = math.prod(grid.shape)
        if nodes > _MOST_NODES or nodes * len(model.reactions) * (len(model.species) + 1) > MOST_VALUES:
            break
        with np.errstate(all="ignore"):
            solution = solve(grid)
            squares = solution.variances() / solution.mean**2
        if solution.mean == 0:
            raise ConvergenceError(f"the mean of {reporters.species} is 0, so its noise is not defined")
        figures = np.array([solution.mean, *squares, squares.sum()])
        if not np.isfinite(figures).all():
            break
        errors = np.abs(figures - found[-1][1]) if found else np.full(4, math.inf if axes else 0.0)
        found.append((solution, figures, errors))
        if _within(aim, figures, errors):
            return found[-1]
        size += max(size // (2 + len(axes)), 1)
    if found and _within(_ENOUGH, *found[-1][1:]):
        return found[-1]
    if size <= _MOST_NODES_ON_AN_AXIS and len(axes) > 1:
        raise NotConverged(
            f"they have not converged on the largest grid for {len(axes)} independent fluctuations"
        )
    if found and _is_too_fast(found[-1][0]):
        raise NotConverged("the noise is so much faster than the network that rounding swamps them")
    raise NotConverged(
        f"they have not converged: extreme environments dominate, so the mean or variance of "
        f"{reporters.species} may not exist"
    )


def _is_too_fast(solution: _Solution) -> bool:
    decays = np.abs(np.median(solution.drift.diagonal(axis1=-2, axis2=-1), axis=(0, 1)))
    return bool(min(solution.grid.taus, default=math.inf) * decays.min() < 1e-9)


def _within(tolerance: float, figures: Floats, errors: Floats) -> bool:
    return bool(
        errors[0] <= tolerance * abs(figures[0]) and errors[1:].max() <= tolerance * figures[3] + 1e-20
    )


def _solver(reporters: Reporters, network: FirstOrder, axes: list[Axis]) -> Callable[[Grid], _Solution]:
    model, changes = reporters.model, network.changes
    embedding = network.embedding(model.initial)
    formulas = filter(None, (reporters.first, reporters.second))
    readout = np.array([_weights(reporters, network, formula) for formula in formulas]) @ embedding
    weights, size = readout[:, :-1], changes.shape[1]
    if not size:
        raise Unsolvable("none of its species changes")
    kicks = (changes[:, :, None] * changes[:, None, :]).reshape(len(changes), -1)
    groups: list[Integers] = []

    def solve(grid: Grid) -> _Solution:
        rates = network.propensities({**model.initial, **grid.parameters}, grid.shape) @ embedding
        whole = changes.T @ rates
        drift, roots = whole[..., :-1], grid.roots[..., None]
        groups[:] = groups or groups_in_order(drift.any(axis=(0, 1)))
        check_stable(reporters, network, axes, grid, drift, groups)
        means = solve_means(grid, drift, groups, whole[..., -1] * roots)
        mean = grid.average(means)
        force, offsets = whole @ np.append(mean, 1), means - roots * mean
        sources = np.empty((*grid.shape, 2, size, size))
        fluxes = (rates @ np.concatenate([means, roots], axis=-1)[..., None])[..., 0]
        sources[:, :, 0] = (fluxes @ kicks).reshape(*grid.shape, size, size)
        pushes = force[..., :, None] * offsets[..., None, :]
        sources[:, :, 1] = pushes + pushes.swapaxes(-1, -2)
        covariances = solve_covariances(grid, drift, groups, sources)
        level = float(readout[0] @ np.append(mean, 1))
        return _Solution(grid, groups, drift, force, offsets, covariances, level, weights)

    return solve


def _weights(reporters: Reporters, network: FirstOrder, formula: Expression) -> Floats:
    """A reporter as a row that acts on (every species, 1)."""
    model, terms = reporters.model, linear_terms(formula, network.moving)
    if terms is None or not formula.names.isdisjoint({TIME.name, *model.fluctuating}):
        raise Unsolvable(f"{reporters.species} is not a fixed sum of species")
    row = np.zeros(len(model.species) + 1)
    for name, term in terms.items():
        row[network.moving[name] if name else -1] = evaluate(term, {**model.parameters, **model.initial})
    return row
