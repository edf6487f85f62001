"""BiCGSTAB with an incomplete factorisation, for one mode in three or more dimensions.

There elimination fills in badly. This method subtracts, so it is trusted only if its residual is small
even when multiplied by the chain's slowest time.
"""

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.stationary.exact.compiled import kernel
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.states import OUTSIDE

_FEWEST_STATES = 4000
_WIDEST_CUT = 250  # states across the longest axis; below this, elimination is as quick
_STEPS = 400
_RESTARTS = 5
_LUMPED = 0.7  # saves about a third of the steps; near 1 the iteration stalls
_ROUNDING = 1e-14  # of all flux


def suits(graph: Graph) -> bool:
    """Whether the states are spread widely in three or more dimensions."""
    if graph.size < _FEWEST_STATES:
        return False
    extents = np.sort([np.ptp(column) + 1 for column in graph.columns])
    return bool(
        np.linalg.matrix_rank(graph.chain.jumps) >= 3
        and graph.size / extents[-1] > _WIDEST_CUT
        and graph.size / extents[-1] / extents[-2] > 3
    )


def stationary(graph: Graph, pin: int, guess: Floats, share_of_leak: float) -> tuple[Floats, float]:
    """The distribution when leaks return to the pin, and the flux that it leaves unbalanced.

    `guess` covers the first states. It stops at this share of the flux that leaks, or near rounding.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator, bicgstab

    size = graph.size
    order = np.lexsort(
        [(counts - counts.min()).astype(np.min_scalar_type(np.ptp(counts))) for counts in graph.columns]
    )
    ranks = np.empty(size, dtype=np.int32)
    ranks[order] = np.arange(size)
    origins, targets, rates = graph.listed()
    tails, heads = ranks[origins], ranks[np.where(targets == OUTSIDE, pin, targets)]
    lower, upper = (
        csr_array((rates[part], (heads[part], tails[part])), shape=(size, size))
        for part in (np.flatnonzero(tails < heads), np.flatnonzero(tails > heads))
    )
    outflow = np.bincount(tails, rates * (tails != heads), size)
    # A step down and then up returns to its state, or else makes fill, a share of which counts as returning.
    onward = _LUMPED * upper.T.multiply(lower.sum(axis=0)[None]).tocsr()
    pivots, loops = outflow, onward + (1 - _LUMPED) * lower.multiply(upper.T)
    for _ in range(8):  # these approach the incomplete factorisation's pivots from above
        pivots = np.maximum(outflow - loops @ (1 / pivots), 1e-3 * outflow)
    scales, excess = 1 / pivots, 2 * pivots - outflow

    def swept(vector: Floats, backward: bool, by: Floats = scales) -> Floats:
        part = upper if backward else lower
        kernel("sweep")(part.indptr, part.indices, part.data, by, vector, backward)
        return vector

    def preconditioned(vector: Floats) -> Floats:
        """Eisenstat's form, which needs the two sweeps and no product with the whole matrix."""
        progress.report("Solving the master equation", None)
        vector = pivots * vector
        half = swept(vector.copy(), True)
        vector -= excess * half
        half += swept(vector, False)
        return half

    def imbalance(vector: Floats) -> Floats:
        return np.asarray(lower @ vector + upper @ vector - outflow * vector)

    def smoothed(vector: Floats) -> Floats:
        """Gauss-Seidel sweeps, which give the faint tails positive values of the right size."""
        vector = np.maximum(vector, 0)
        for _ in range(2):
            vector = swept(np.asarray(upper @ vector), False, 1 / outflow)
            vector = swept(np.asarray(lower @ vector), True, 1 / outflow)
        return np.asarray(vector / vector.sum())

    operator = LinearOperator((size, size), preconditioned, dtype=np.float64)
    estimate, leaking = np.zeros(size), graph.leaking[order]
    estimate[ranks[: len(guess)]] = guess
    with np.errstate(all="ignore"):
        estimate = smoothed(estimate)
        for _ in range(_RESTARTS):
            residual = imbalance(estimate)
            allowed = max(_ROUNDING * (outflow @ estimate), share_of_leak * (leaking @ estimate))
            needed = allowed / np.abs(residual).sum()
            if not needed < 1:
                break
            scale = np.linalg.norm(side := swept(residual, False))
            step = bicgstab(operator, side / scale, rtol=max(needed / 3, 1e-13), maxiter=_STEPS)[0]
            estimate += scale * swept(pivots * step, True)
            estimate = smoothed(estimate / estimate.sum())
        return estimate[ranks], float(np.abs(imbalance(estimate)).sum())
