"""Steady states from the master equation."""

import numpy as np
from scipy import sparse
from scipy.linalg import solve_banded
from scipy.sparse.linalg import LinearOperator, bicgstab, spilu, spsolve

import cellnoise as cn
from benchmarks.groups.memory import PEAK_UNIT, WATCH
from benchmarks.report import Row, at_least, at_most
from benchmarks.timing import best_of, python
from cellnoise.stationary.exact import MasterEquation

DEEP_TOGGLE = """
import cellnoise as cn
from cellnoise.stationary.exact import MasterEquation
MasterEquation(cn.example("toggle").with_parameters(ru=1000, rv=900)).solve()
"""


def run():
    toggle = cn.example("toggle").with_parameters(ru=1000, rv=900)
    seconds, _ = _ours(toggle)
    # Its answer is not checked: rounding gives the two modes wrong weights.
    lu = {"spsolve": best_of(lambda: _by_lu(*_toggle_box()), 1)[0]}
    yield Row("toggle, 1000/900", seconds, "s", lu, at_least(20))
    equation, steps = MasterEquation(toggle), iter(range(1, 100))
    equation.solve()
    seconds, _ = best_of(lambda: equation.solve({"ru": 1000 + 5 * next(steps)}))
    yield Row("the same again, with ru 0.5% higher", seconds, "s", lu, at_least(200))
    peak = int(python("-c", WATCH, "-c", DEEP_TOGGLE)) * PEAK_UNIT / 1e6
    yield Row("its peak memory", peak, "MB", target=at_most(500, "MB"))

    repressilator = cn.Model(
        [f"-> {made}; 30/(1 + ({by}/5)^3)" for made, by in ("XZ", "YX", "ZY")]
        + [f"{x} -> ; {x}" for x in "XYZ"]
    )
    for work, model, species, box, routes in (
        (
            "three-stage gene",
            cn.example("gene"),
            "P",
            _gene_box,
            {"spsolve": _by_lu, "solve_banded": _by_band},
        ),
        (
            "repressilator",
            repressilator,
            "X",
            _repressilator_box,
            {"BiCGSTAB, ILU": _by_ilu, "BiCGSTAB, Jacobi": _by_jacobi},
        ),
    ):
        seconds, solution = _ours(model)
        mean = solution.probabilities @ solution.states[:, model.species.index(species)]
        others = {}
        for name, route in routes.items():
            others[name], (probabilities, counts) = best_of(lambda: route(*box()), 2)  # noqa: B023
            if abs(probabilities @ counts / mean - 1) > 1e-8:
                raise AssertionError(f"{name} gives a mean of {probabilities @ counts}, and cellnoise {mean}")
        yield Row(work, seconds, "s", others, at_least(2))


def _ours(model):
    MasterEquation(model).solve()
    return best_of(lambda: MasterEquation(model).solve())


def _box(shape, reactions, likely):
    """The transposed generator on a box that nothing leaves, a likely state, and the first axis's counts."""
    counts = np.indices(shape).reshape(len(shape), -1)
    strides = np.cumprod([1, *shape[:0:-1]])[::-1]
    diagonals, offsets = [], []
    for axis, step, law in reactions:
        diagonals.append(law(*counts) * (counts[axis] != (shape[axis] - 1 if step > 0 else 0)))
        offsets.append(-step * strides[axis])
    size = counts.shape[1]
    matrix = sparse.dia_array(([*diagonals, -sum(diagonals)], [*offsets, 0]), shape=(size, size), dtype=float)
    return matrix, int(strides @ likely), counts[0]


# Each box is about the smallest that leaves out a probability of 1e-11, with its longest axis first.
def _toggle_box():
    reactions = [
        (0, 1, lambda u, v: 1000 / (1 + v**2)),
        (0, -1, lambda u, v: u),
        (1, 1, lambda u, v: 900 / (1 + u**2)),
        (1, -1, lambda u, v: v),
    ]
    return _box((1220, 1110), reactions, (1000, 0))


def _gene_box():
    reactions = [
        (0, 1, lambda p, m, on: 0.2 * m),
        (0, -1, lambda p, m, on: 0.0004 * p),
        (1, 1, lambda p, m, on: 0.07 * on),
        (1, -1, lambda p, m, on: 0.005 * m),
        (2, 1, lambda p, m, on: 0.005 * (1 - on)),
        (2, -1, lambda p, m, on: 0.03 * on),
    ]
    return _box((4400, 34, 2), reactions, (1000, 2, 0))


def _repressilator_box():
    made = [(at, 1, lambda *x, at=at: 30 / (1 + (x[at - 1] / 5) ** 3)) for at in range(3)]
    return _box((62, 62, 62), made + [(at, -1, lambda *x, at=at: x[at]) for at in range(3)], (7, 7, 7))


def _anchored(matrix, likely):
    """A loss and a supply at one state make the system regular, and keep it sparse."""
    supply = np.zeros(matrix.shape[0])
    supply[likely] = -1
    matrix.data[-1] += supply
    return matrix, supply


def _by_lu(matrix, likely, counts):
    matrix, supply = _anchored(matrix, likely)
    solution = spsolve(matrix.tocsc(), supply, permc_spec="MMD_AT_PLUS_A")
    return solution / solution.sum(), counts


def _by_band(matrix, likely, counts):
    matrix, supply = _anchored(matrix, likely)
    width = matrix.offsets.max()
    bands = np.zeros((2 * width + 1, len(supply)))
    bands[width - matrix.offsets] = matrix.data
    solution = solve_banded((width, width), bands, supply, overwrite_ab=True, check_finite=False)
    return solution / solution.sum(), counts


def _by_jacobi(matrix, likely, counts):
    matrix, supply = _anchored(matrix, likely)
    scaling = sparse.diags_array(1 / matrix.diagonal())
    solution = bicgstab(matrix, supply, np.full(len(supply), 1e-4), rtol=1e-10, M=scaling)[0]
    return solution / solution.sum(), counts


def _by_ilu(matrix, likely, counts):
    matrix, supply = _anchored(matrix, likely)
    factors = spilu(matrix.tocsc(), drop_tol=0.1, fill_factor=2, permc_spec="NATURAL", diag_pivot_thresh=0)
    preconditioner = LinearOperator(matrix.shape, factors.solve)
    solution = bicgstab(matrix.tocsr(), supply, rtol=1e-10, M=preconditioner)[0]
    return solution / solution.sum(), counts
