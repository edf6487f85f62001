"""The stationary linear equations (drift(z) + generator)·field + source = 0 on a grid of environments."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.variability.grid import Grid

Linear = Callable[[Floats], Floats]

MOST_VALUES = 3 * 10**7  # in any one array
_MOST_DENSE = 400  # unknowns; past this, iteration is quicker if there are several axes
_MOST_DENSE_ON_ONE_AXIS = 3000
_MOST_AS_A_VECTOR = 64  # entries in a block of covariances; a larger one is solved as a matrix


def groups_in_order(affects: np.ndarray) -> list[Integers]:
    """The sets of species that feed each other in a circle, each after all that feed it."""
    reach = affects | np.eye(len(affects), dtype=bool)
    for _ in range(len(affects).bit_length()):
        reach = reach @ reach.astype(float) > 0
    leaders = (reach & reach.T).argmax(axis=1)
    return [
        np.flatnonzero(leaders == leader) for leader in sorted(set(leaders), key=lambda at: reach[at].sum())
    ]


def solve_means(grid: Grid, drift: Floats, groups: list[Integers], source: Floats) -> Floats:
    """For a vector field, over (static, moving, species)."""
    field = np.zeros_like(source)
    for group in groups:
        rows = drift[:, :, group]
        known = source[:, :, group, None] + rows @ field[..., None]
        field[:, :, group] = _solve(grid, rows[..., group], known)[..., 0]
    return field


def solve_covariances(grid: Grid, drift: Floats, groups: list[Integers], sources: Floats) -> Floats:
    """For symmetric matrix fields C, on which the drift A acts as AC + CAᵀ.

    `sources` is over (static, moving, which field, species, species).
    """
    fields = np.zeros_like(sources)
    rows = [drift[:, :, group] for group in groups]
    for at, one in enumerate(groups):
        for other_at, other in enumerate(groups[: at + 1]):
            known = sources[..., one[:, None], other] + rows[at][:, :, None] @ fields[..., other]
            known += fields[..., one, :] @ rows[other_at][:, :, None].swapaxes(-1, -2)
            solved = _solve_block(grid, rows[at][..., one], rows[other_at][..., other], known)
            fields[..., one[:, None], other] = solved
            fields[..., other[:, None], one] = solved.swapaxes(-1, -2)
    return fields


def operator(grid: Grid, drift: Floats) -> Floats:
    """drift + generator as one matrix for each static node."""
    (statics, nodes), size = grid.shape, drift.shape[-1]
    if size == 1:
        return grid.generator + drift[..., 0] * np.eye(nodes)
    matrices = np.zeros((statics, nodes, size, nodes, size))
    matrices[:, np.arange(nodes), :, np.arange(nodes)] = drift.swapaxes(0, 1)
    matrices[:, :, np.arange(size), :, np.arange(size)] += grid.generator
    return matrices.reshape(statics, nodes * size, nodes * size)


def _solve_block(grid: Grid, left: Floats, right: Floats, sources: Floats) -> Floats:
    """For matrix fields X, on which the drift acts as left·X + X·rightᵀ."""
    size = left.shape[-1] * right.shape[-1]
    if size > _MOST_AS_A_VECTOR or grid.nodes * size**2 > MOST_VALUES:
        return np.array([_iterate_matrices(grid, *each) for each in zip(left, right, sources, strict=True)])
    vectors = sources.reshape(*grid.shape, -1, size).swapaxes(-1, -2)
    return _solve(grid, _kronecker_sum(left, right), vectors).swapaxes(-1, -2).reshape(sources.shape)


def _kronecker_sum(left: Floats, right: Floats) -> Floats:
    rows, columns = left.shape[-1], right.shape[-1]
    if rows == columns == 1:
        return left + right
    spread: Floats = left[..., :, None, :, None] * np.eye(columns)[:, None]
    spread = spread + np.eye(rows)[:, None, :, None] * right[..., None, :, None, :]
    return spread.reshape(*left.shape[:-2], rows * columns, rows * columns)


def _solve(grid: Grid, drift: Floats, sources: Floats) -> Floats:
    """`sources` is over (static, moving, component, which field)."""
    statics, nodes, size, count = sources.shape
    unknowns = nodes * size
    most = _MOST_DENSE if len(grid.taus) > 1 and size == 1 else _MOST_DENSE_ON_ONE_AXIS
    if not grid.taus or (unknowns <= most and statics * unknowns**2 <= MOST_VALUES):
        solved = np.linalg.solve(operator(grid, drift), -sources.reshape(statics, unknowns, count))
        return np.asarray(solved, np.float64).reshape(sources.shape)
    return np.array([_iterate(grid, *pair) for pair in zip(drift, sources, strict=True)])


def _iterate(grid: Grid, drift: Floats, sources: Floats) -> Floats:
    """Preconditioned by the exact inverse for decay rates that are sums of one function per axis."""
    decays = np.abs(drift.diagonal(axis1=1, axis2=2)).T
    inverses = [_SeparableInverse(grid, decay.reshape(grid.moving_shape)) for decay in decays]

    def drifted(field: Floats) -> Floats:
        return np.asarray(np.einsum("nij,nj->ni", drift, field))

    def precondition(field: Floats) -> Floats:
        return np.column_stack([inverse(column) for inverse, column in zip(inverses, field.T, strict=True)])

    return np.stack([_gmres(grid, drifted, precondition, one) for one in np.moveaxis(sources, -1, 0)], -1)


def _iterate_matrices(grid: Grid, left: Floats, right: Floats, sources: Floats) -> Floats:
    """Preconditioned by each node alone, which suits slow noise, and by their average, which suits fast."""
    if len(left) > _MOST_DENSE_ON_ONE_AXIS:
        raise Unsolvable(
            f"{left.shape[-1]} species that turn into each other are too many for so many sources"
        )
    leaving = np.ravel(reduce(np.add.outer, [g.diagonal() for g in grid.generators], np.zeros(1)))
    shifted = left + leaving[:, None, None] * np.eye(left.shape[-1])
    alone = list(map(_sylvester_inverse, shifted, right))
    if not grid.taus:
        return np.array([[alone[0](source) for source in sources[0]]])
    roots = grid.roots[0] / np.linalg.norm(grid.roots[0])
    together = _sylvester_inverse(np.tensordot(roots**2, left, 1), np.tensordot(roots**2, right, 1))

    def drifted(field: Floats) -> Floats:
        return np.asarray(left @ field + field @ right.swapaxes(1, 2))

    def precondition(field: Floats) -> Floats:
        own = np.array([inverse(matrix) for inverse, matrix in zip(alone, field, strict=True)])
        return np.asarray(own + roots[:, None, None] * together(np.tensordot(roots, field, 1)))

    return np.stack([_gmres(grid, drifted, precondition, one) for one in sources.swapaxes(0, 1)], 1)


def _sylvester_inverse(left: Floats, right: Floats) -> Linear:
    """From S to the X with left·X + X·rightᵀ + S = 0."""
    from scipy.linalg import lapack, schur

    (upper, basis), (other_upper, other_basis) = schur(left), schur(right)

    def inverse(source: Floats) -> Floats:
        solved, scale, _ = lapack.dtrsyl(upper, other_upper, basis.T @ source @ other_basis, tranb="T")
        return np.asarray(basis @ solved @ other_basis.T / -scale)

    return inverse


def _gmres(grid: Grid, drifted: Linear, precondition: Linear, source: Floats) -> Floats:
    """One field, over (moving, ...). `precondition` is nearly the inverse of −(drift + generator)."""
    from scipy.sparse.linalg import LinearOperator, gmres

    def apply(flat: Floats) -> Floats:
        field, by_axis = flat.reshape(source.shape), flat.reshape(*grid.moving_shape, -1)
        moved = sum(_along(generator, by_axis, axis) for axis, generator in enumerate(grid.generators))
        return -precondition(drifted(field) + np.reshape(moved, source.shape)).ravel()

    system = LinearOperator((source.size, source.size), apply, dtype=float)
    field, failed = gmres(system, precondition(source).ravel(), rtol=1e-11, restart=60, maxiter=5)
    if failed:
        raise Unsolvable("its equations are too stiff for so many species and noise sources")
    return np.reshape(field, source.shape)


class _SeparableInverse:
    """Nearly (decay − generator)⁻¹, by diagonalising each axis on the line through the grid's centre."""

    def __init__(self, grid: Grid, decay: Floats) -> None:
        centre = tuple(size // 2 for size in decay.shape)
        lines = [decay[(*centre[:axis], slice(None), *centre[axis + 1 :])] for axis in range(decay.ndim)]
        rises = [line - line.min() for line in lines]
        base = decay[centre] - sum(rise[at] for rise, at in zip(rises, centre, strict=True))
        base = max(base, 1e-12 * decay[centre] + 1e-300)
        own = [np.diag(rise) - generator for rise, generator in zip(rises, grid.generators, strict=True)]
        spectra, self._bases = zip(*map(np.linalg.eigh, own), strict=True)
        self._spectrum = base + np.maximum(reduce(np.add.outer, spectra), 0)
        diagonal = base + reduce(np.add.outer, [matrix.diagonal() for matrix in own])
        moving = reduce(np.add.outer, [generator.diagonal() for generator in grid.generators])
        self._scale = np.sqrt(diagonal / (decay - moving))  # makes up for a decay that is no such sum

    def __call__(self, flat: Floats) -> Floats:
        field = flat.reshape(self._scale.shape) * self._scale
        for axis, basis in enumerate(self._bases):
            field = _along(basis.T, field, axis)
        field = field / self._spectrum
        for axis, basis in enumerate(self._bases):
            field = _along(basis, field, axis)
        return np.ravel(field * self._scale)


def _along(matrix: Floats, field: Floats, axis: int) -> Floats:
    return np.moveaxis(np.tensordot(matrix, field, (1, axis)), 0, axis)
