"""The exact noise of a first-order network in a fluctuating environment z.

Given z, the counts x drift as A(z)·x + b(z). With u = x − ⟨x⟩, f = b + A⟨x⟩ and L the environment's
generator, the conditional moments m = E[u | z] and C = E[u uᵀ | z] obey closed linear equations:

    0 = (A + L)·m + f                   0 = A·C + C·Aᵀ + L·C + (f mᵀ + m fᵀ) + Σⱼ νⱼνⱼᵀ·E[aⱼ | z]

The first source is felt alike by two reporters, so its part of C is extrinsic. The second is the
reactions' own shot noise, and its part is intrinsic. They are solved on finer and finer grids.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.first_order import FirstOrder, Unsolvable, first_order, linear_terms
from cellnoise.kinetics.noise_axes import Axis, axes_of, has_kink
from cellnoise.model import Model
from cellnoise.model.expressions import TIME, Expression
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.variability.existence import NotConverged, check_stable
from cellnoise.variability.fields import MOST_VALUES, groups_in_order, solve_covariances, solve_means
from cellnoise.variability.grid import Grid
from cellnoise.variability.reporters import Reporters
from cellnoise.variability.result import Figures, NoiseDecomposition
from cellnoise.variability.sparse_grids import combined, first_levels

MAX_SPECIES = 300
_AIM, ENOUGH = 1e-6, 1e-4  # the change between two grids; the finer one is far closer than that
_MOST_NODES_ON_AN_AXIS = 250
_SIZE_FOR_A_KINK = 20  # reaches 7.6 SDs; small grids that all stop short of a kink would agree
_MOST_NODES = 300_000
_MOST_NODES_AT_FIRST = 50_000  # past this, sparse grids are tried before a full one
# For their error: at first, after a tenth of the work allowed, and at its end.
_SPARSE_AIMS = (1e-4, 1e-3, 1e-2)
_MOST_SPARSE_WORK, _NODES_PER_GRID = 3e7, 30  # in nodes times pairs of species; a grid's own cost


class Solution(NamedTuple):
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


def decompose_by_moments(reporters: Reporters) -> NoiseDecomposition:
    if sparse := _on_sparse_grids(reporters):
        nodes, figures, errors = sparse
    else:
        solution, figures, errors = converged(reporters)
        nodes = solution.grid.nodes
    return NoiseDecomposition(
        reporters.species, Figures(*figures.tolist()), Figures(*errors.tolist()), "moments", {"nodes": nodes}
    )


def _axes(model: Model) -> list[Axis]:
    """Refuses what is no plain network, or is too large."""
    if model.events or model.division:
        raise Unsolvable(f"it has {'events' if model.events else 'division'}")
    if len(model.species) - len(model.boundary) > MAX_SPECIES:
        raise Unsolvable(f"it has more than {MAX_SPECIES} species")
    return axes_of(model)


def _first_size(axes: list[Axis]) -> int:
    spread = max((getattr(axis.source, "sigma", 0.8) ** 2 for axis in axes), default=0.0)
    return 3 + math.ceil((16 if len(axes) == 1 else 8) * min(spread, 2))


def _fits(model: Model, grid: Grid) -> bool:
    return grid.nodes <= min(_MOST_NODES, MOST_VALUES / (len(model.reactions) * (len(model.species) + 1)))


def _on_sparse_grids(reporters: Reporters) -> tuple[int, Floats, Floats] | None:
    """The nodes used, the mean and η², and their errors; None where one full grid is the better way."""
    model, nodes, work = reporters.model, 0, 0.0
    axes = _axes(model)
    # Runaway growth may need several sources to be extreme at once, which only a full grid shows.
    if _first_size(axes) ** len(axes) <= _MOST_NODES_AT_FIRST or first_order(model).can_multiply:
        return None
    if has_kink(model):  # which makes the surpluses erratic
        return None
    solve = _solver(reporters, first_order(model), axes)

    def figures(sizes: list[int]) -> Floats | None:
        nonlocal nodes, work
        grid = Grid(model, axes, sizes)
        nodes += grid.nodes
        work += (grid.nodes + _NODES_PER_GRID) * (len(model.species) + 2) ** 2
        if work > _MOST_SPARSE_WORK or not _fits(model, grid):
            return None
        with np.errstate(all="ignore"), suppress(Unsolvable):
            solution = solve(grid)
            found = np.append(solution.mean, solution.variances() / np.square(solution.mean))
            return found if np.isfinite(found).all() else None
        return None

    early, late, last = _SPARSE_AIMS
    least = first_levels(model, axes)
    found = combined(
        figures, least, lambda *now: _within(early if work < _MOST_SPARSE_WORK / 10 else late, *now)
    )
    return (nodes, *found) if found and _within(last, *found) else None


def converged(reporters: Reporters, aim: float = _AIM) -> tuple[Solution, Floats, Floats]:
    """The solution on a grid fine enough, its mean and η², and how much they changed in the last step."""
    model = reporters.model
    axes = _axes(model)
    solve, size = _solver(reporters, first_order(model), axes), _first_size(axes)
    if has_kink(model):
        size = max(size, _SIZE_FOR_A_KINK)
    found: list[tuple[Solution, Floats, Floats]] = []
    while size <= _MOST_NODES_ON_AN_AXIS:
        grid = Grid(model, axes, [size] * len(axes))
        if not _fits(model, grid):
            break
        with np.errstate(all="ignore"):
            solution = solve(grid)
            squares = solution.variances() / np.square(solution.mean)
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
    if found and _within(ENOUGH, *found[-1][1:]):
        return found[-1]
    if has_kink(model):
        raise NotConverged("a rate bends or jumps at some value of a fluctuating parameter")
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


def _is_too_fast(solution: Solution) -> bool:
    decays = np.abs(np.median(solution.drift.diagonal(axis1=-2, axis2=-1), axis=(0, 1)))
    return bool(min(solution.grid.taus, default=math.inf) * decays.min() < 1e-9)


def _within(tolerance: float, figures: Floats, errors: Floats) -> bool:
    return bool(
        errors[0] <= tolerance * abs(figures[0]) and errors[1:].max() <= tolerance * figures[3] + 1e-20
    )


def _solver(reporters: Reporters, network: FirstOrder, axes: list[Axis]) -> Callable[[Grid], Solution]:
    model, changes = reporters.model, network.changes
    embedding = network.embedding(model.initial)
    formulas = filter(None, (reporters.first, reporters.second))
    readout = np.array([_weights(reporters, network, formula) for formula in formulas]) @ embedding
    weights, size = readout[:, :-1], changes.shape[1]
    if not size:
        raise Unsolvable("none of its species changes")
    orders: dict[bytes, list[Integers]] = {}

    def solve(grid: Grid) -> Solution:
        rates = network.propensities({**model.initial, **grid.parameters}, grid.shape) @ embedding
        whole = changes.T @ rates
        drift, roots = whole[..., :-1], grid.roots[..., None]
        affects = drift.any(axis=(0, 1))
        groups = orders[affects.tobytes()] = orders.get(affects.tobytes()) or groups_in_order(affects)
        check_stable(reporters, network, axes, grid, drift, groups)
        means = solve_means(grid, drift, groups, whole[..., -1] * roots)
        mean = grid.average(means)
        force, offsets = whole @ np.append(mean, 1), means - roots * mean
        sources = np.empty((*grid.shape, 2, size, size))
        fluxes = (rates @ np.concatenate([means, roots], axis=-1)[..., None])[..., 0]
        sources[:, :, 0] = (changes.T * fluxes[..., None, :]) @ changes
        pushes = force[..., :, None] * offsets[..., None, :]
        sources[:, :, 1] = pushes + pushes.swapaxes(-1, -2)
        covariances = solve_covariances(grid, drift, groups, sources)
        level = float(readout[0] @ np.append(mean, 1))
        return Solution(grid, groups, drift, force, offsets, covariances, level, weights)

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
