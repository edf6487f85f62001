"""The compiled methods, and the choice among them."""

from collections.abc import Callable
from functools import partial

from cellnoise.model import Model
from cellnoise.simulation.build import Build
from cellnoise.simulation.fragments import build_direct
from cellnoise.simulation.program import Program


def exact_method(model: Model) -> str:
    """The quickest exact method. It depends on the model alone, so that a seed always gives the same cells."""
    return "lanes"


def builder(method: str, *, alone: bool = False) -> Callable[[Program], Build]:
    """With `alone`, the direct method runs cells one by one in its scalar loop, to the same result."""
    return partial(build_direct, alone=alone)
