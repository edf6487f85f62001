"""The compiled methods, and the choice among them."""

import copy
from collections.abc import Callable
from functools import partial

from cellnoise.model import Model
from cellnoise.model.expressions import ZERO
from cellnoise.runtime.errors import ModelError
from cellnoise.simulation.build import Build
from cellnoise.simulation.fragments import build_direct
from cellnoise.simulation.program import Program
from cellnoise.simulation.sparse import build_sparse

# On the lanes a step costs in proportion to the number of reactions. The sparse method overtakes them near
# 50 reactions for one cell, and near 200 for an ensemble.
MOST_FOR_LANES = 100
LANES_LIMIT = 500  # which take over ten seconds to compile


def exact_method(model: Model) -> str:
    """The quickest exact method. It depends on the model alone, so a seed always gives the same cells."""
    return "lanes" if sum(law != ZERO for law in model.laws) <= MOST_FOR_LANES else "sparse"


def builder(method: str, *, alone: bool = False) -> Callable[[Program], Build]:
    """With `alone`, the direct method runs cells one by one in its scalar loop, to the same result."""
    if method == "sparse":
        return build_sparse
    return partial(_build_lanes, alone=alone)


def _build_lanes(program: Program, *, alone: bool) -> Build:
    """Reactions whose rate is the constant 0 are left out, so that they cost nothing to compile or run."""
    idle = {index for index, law in enumerate(program.model.laws) if law == ZERO}
    kept = [index for index in range(len(program.propensities)) if index not in idle] or [0]
    if len(kept) > LANES_LIMIT:
        raise ModelError(
            f"the model has {len(kept):,} reactions, and method='lanes' has a limit of {LANES_LIMIT}, since "
            "more would take long to compile and run slowly; use method='sparse' or 'auto'"
        )
    lean = copy.copy(program)
    lean.propensities = [program.propensities[index] for index in kept]
    lean.changes = [program.changes[index] for index in kept]
    return build_direct(lean, alone=alone)
