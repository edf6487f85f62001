"""The counts that a run starts from, where they are not the model's own."""

import reprlib
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np

from cellnoise.model import Model
from cellnoise.model.definitions import MAX_COUNT
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError, located
from cellnoise.runtime.seeds import uniforms


@runtime_checkable
class Population(Protocol):
    """What cells can be drawn from, as they can from a Distribution."""

    species: tuple[str, ...]

    def states_at(self, draws: checks.Floats) -> Any:
        """A row of counts for each uniform random number."""


def drawn_counts(initial: Any, seed: int, cells: int) -> Any:
    """Each cell's counts if `initial` is a population, and otherwise `initial` itself."""
    if not isinstance(initial, Population):
        return initial
    with located("initial"):
        states = initial.states_at(uniforms(seed, "initial counts", np.arange(cells))[0])
    return dict(zip(initial.species, states.T, strict=True))


def starting_counts(
    model: Model, initial: Any, cells: int, *, whole: bool
) -> tuple[Model, dict[str, checks.Floats]]:
    """The model with the counts that it can hold, and those that differ by cell or are fractions."""
    if not isinstance(initial, Mapping | None):
        raise CellNoiseError(f"initial must map species to counts, got {reprlib.repr(initial)}")
    shared, each = {}, {}
    with located("initial"):
        for name, given in (initial or {}).items():
            counts = checks.numbers(f"the count of {name}", given)
            if counts.ndim and counts.shape != (cells,):
                raise ModelError(f"{name} needs one count, or {cells} (one a cell), got shape {counts.shape}")
            checked = counts if whole else np.where(counts < 0, counts, np.round(counts))
            wrong = (checked != np.round(checked)) | (checked < 0) | (checked > MAX_COUNT)
            shared[name] = float(checked.flat[wrong.argmax()])  # the model then words any fault
            if counts.ndim or counts != checked:
                each[name] = np.broadcast_to(counts.round() if whole else counts, cells)
        model = model.with_initial(shared) if shared else model
        for target, formula in model.start_formulas.items():
            for name in sorted(model.expand(formula).names & each.keys()):
                if (each[name] != model.initial[name]).any():
                    raise ModelError(
                        f"the starting value of {target} is worked out from {name}, which must then be one "
                        f"whole number for all cells; give {target} a value of its own"
                    )
        return model, each
