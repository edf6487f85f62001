"""Rate laws grouped by form, so that all the laws of one form are evaluated as one array."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cellnoise.kinetics.derivatives import derivative, is_affine
from cellnoise.model.expressions import Call, Expression, Name, Number
from cellnoise.model.operators import Evaluator, evaluator
from cellnoise.runtime.checks import Floats

Shape = int | tuple[Any, ...]  # a slot's number, or an operator and the shapes of its arguments


class Form:
    """Laws that differ only in what fills their slots.

    `columns[slot]` says where each law finds that slot's value in a table whose first columns are species.
    """

    def __init__(self, shape: Shape, is_species: Sequence[bool], members: list[list[int]]) -> None:
        self.shape = shape
        self.reactions, *self.columns = np.array(members, dtype=np.int64).T.copy()
        self.species_slots = [slot for slot, species in enumerate(is_species) if species]
        self._names = [str(slot) for slot in range(len(is_species))]

    @property
    def first_order(self) -> bool:
        return is_affine(_tree(self.shape), set(map(str, self.species_slots)))

    def evaluate(self, table: Floats, slot: int | None = None) -> Any:
        """The laws' values, or their derivatives with respect to a slot, along the last axis."""
        filled = {name: table.take(at, axis=-1) for name, at in zip(self._names, self.columns, strict=True)}
        return _evaluator(self.shape, slot)(filled)


def grouped(laws: Iterable[Expression], names: Sequence[str], species: int) -> tuple[list[Form], list[float]]:
    """The laws' forms, and the numbers in them, which follow the `names` in the table of values."""
    columns: dict[str | float, int] = {name: column for column, name in enumerate(names)}
    members = defaultdict(list)

    def shape_of(node: Expression, slots: list[int]) -> Shape:
        if isinstance(node, Call):
            return (node.operator, *[shape_of(argument, slots) for argument in node.arguments])
        column = columns.setdefault(node.value if isinstance(node, Number) else node.name, len(columns))
        if column < species and column in slots:
            return slots.index(column)
        slots.append(column)
        return len(slots) - 1

    for reaction, law in enumerate(laws):
        slots: list[int] = []
        shape = shape_of(law, slots)
        members[shape, tuple(column < species for column in slots)].append([reaction, *slots])
    forms = [Form(shape, is_species, rows) for (shape, is_species), rows in members.items()]
    return forms, [float(number) for number in list(columns)[len(names) :]]


def _tree(shape: Shape) -> Expression:
    return Name(str(shape)) if isinstance(shape, int) else Call(shape[0], tuple(map(_tree, shape[1:])))


@lru_cache(maxsize=4096)
def _evaluator(shape: Shape, slot: int | None) -> Evaluator:
    return evaluator(_tree(shape) if slot is None else derivative(_tree(shape), str(slot)))
