"""The stationary linear equations (drift(z) + generator)·field + source = 0 on a grid of environments."""

from functools import reduce

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.kinetics.grid import Grid
from cellnoise.runtime.checks import Floats, Integers

MOST_VALUES = 3 * 10**7  # in any one array
_MOST_DENSE = 400  # unknowns; past this, iteration is quicker if there are several axes
_MOST_DENSE_ON_ONE_AXIS = 3000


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
    fields, count = np.zeros_like(sources), sources.shape[2]
    rows = [drift[:, :, group] for group in groups]
    for at, one in enumerate(groups):
        for other_at, other in enumerate(groups[: at + 1]):
            size = len(one) * len(other)
            if grid.roots.size * size**2 > MOST_VALUES:
                raise Unsolvable(f"{len(one)} species that turn into each other are too many")
            known = sources[..., one[:, None], other] + rows[at][:, :, None] @ fields[..., other]
            known += fields[..., one, :] @ rows[other_at][:, :, None].swapaxes(-1, -2)
            block = _kronecker_sum(rows[at][..., one], rows[other_at][..., other])
            solved = _solve(grid, block, known.reshape(*grid.shape, count, size).swapaxes(-1, -2))
            fields[..., one[:, None], other] = solved = solved.swapaxes(-1, -2).reshape(known.shape)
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
    """GMRES, preconditioned by the exact inverse for decay rates that are sums of one function per axis."""
    from scipy.sparse.linalg import LinearOperator, gmres

    shape, size = grid.moving_shape, drift.shape[-1]
    inverses = [_SeparableInverse(grid, np.abs(drift[:, at, at]).reshape(shape)) for at in range(size)]

    def apply(flat: Floats) -> Floats:
        field = flat.reshape(-1, size)
        moved = sum(_along(g, field.reshape(*shape, size), axis) for axis, g in enumerate(grid.generators))
        return -np.ravel(np.einsum("nij,nj->ni", drift, field).ravel() + np.ravel(moved))

    def precondition(flat: Floats) -> Floats:
        columns = flat.reshape(-1, size).T
        return np.column_stack([inverse(c) for inverse, c in zip(inverses, columns, strict=True)]).ravel()

    unknowns = len(drift) * size
    system = LinearOperator((unknowns, unknowns), lambda flat: precondition(apply(flat)), dtype=float)
    fields = []
    for source in np.moveaxis(sources, -1, 0):
        field, failed = gmres(system, precondition(source.ravel()), rtol=1e-11, restart=60, maxiter=5)
        if failed:
            raise Unsolvable("its equations are too stiff to solve with so many noise sources")
        fields.append(field.reshape(source.shape))
    return np.stack(fields, axis=-1)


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
