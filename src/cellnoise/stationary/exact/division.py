"""A model's formulas across many states, and the counts that division resets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellnoise.model import Model
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Integers
from cellnoise.runtime.errors import ModelError


def values_in(model: Model, states: Integers) -> Mapping[str, Any]:
    """What each name in a formula stands for, across the states."""
    return {**model.parameters, **dict(zip(model.species, states.T.astype(float, order="C"), strict=True))}


def after_reset(model: Model, mothers: Integers) -> Integers:
    """The mothers' counts once division has reset those that it names."""
    assert model.division
    states, values = mothers.copy(), values_in(model, mothers)
    for name, formula in model.division.reset:
        counts = np.broadcast_to(evaluate(model.expand(formula), values), len(mothers))
        with np.errstate(invalid="ignore"):
            whole = (counts >= 0) & (np.abs(counts - counts.round()) < 1e-9)
        if not whole.all():
            raise ModelError(
                f"division sets {name} to {counts[whole.argmin()]:g}, which is not a count; "
                "use floor() or max(0, ...) in its formula"
            )
        states[:, model.species.index(name)] = counts.round()
    return states
