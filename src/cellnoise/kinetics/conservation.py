"""Conservation laws, by exact elimination on the reactions' sparse changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats, Integers

Row = dict[int, Fraction | int]


class Conservation(NamedTuple):
    """`laws @ state` never changes. Law k has a 1 for `dependent[k]`, and 0 for the other dependents."""

    laws: Floats
    independent: Integers
    dependent: Integers

    @property
    def link(self) -> Floats:
        """The matrix that turns a change in the independent species into the change in all of them."""
        link = np.zeros((self.laws.shape[1], len(self.independent)))
        link[self.independent, np.arange(len(self.independent))] = 1
        link[self.dependent] = -self.laws[:, self.independent]
        return link

    def reduced(self, jacobian: Floats) -> Floats:
        """The Jacobian of the independent species, with the others following them."""
        rows = jacobian[..., self.independent, :]
        return rows[..., self.independent] - rows[..., self.dependent] @ self.laws[:, self.independent]


def conservation(species: Sequence[str], changes: Iterable[Mapping[str, float]]) -> Conservation:
    """All the sums of species that none of the changes alters."""
    index = {name: at for at, name in enumerate(species)}
    rows: dict[int, Row] = {}  # reduced echelon form, by pivot; the pivot's own 1 is left out
    mentions: defaultdict[int, set[int]] = defaultdict(set)
    for change in sorted(changes, key=len):
        row: Row = {index[name]: int(by) if by == int(by) else Fraction(by) for name, by in change.items()}
        for pivot in [column for column in row if column in rows]:
            _eliminate(row, pivot, rows[pivot])
        if not row:
            continue
        pivot = max(row)  # complexes tend to come last, so each law is left with a free form of its own
        lead = row.pop(pivot)
        row = {column: by * lead if abs(lead) == 1 else Fraction(by, lead) for column, by in row.items()}
        earlier = {other for other in mentions.pop(pivot, ()) if pivot in rows[other]}
        for other in earlier:
            _eliminate(rows[other], pivot, row)
        for column in row:
            mentions[column] |= earlier | {pivot}
        rows[pivot] = row
    dependent = {column: law for law, column in enumerate(c for c in range(len(species)) if c not in rows)}
    laws = np.zeros((len(dependent), len(species)))
    laws[list(dependent.values()), list(dependent)] = 1
    for pivot, row in rows.items():
        for column, by in row.items():
            laws[dependent[column], pivot] = -by
    return Conservation(laws, np.array(sorted(rows), dtype=np.int64), np.array([*dependent], dtype=np.int64))


def _eliminate(row: Row, pivot: int, pivot_row: Row) -> None:
    multiple = row.pop(pivot)
    for column, by in pivot_row.items():
        row[column] = row.get(column, 0) - multiple * by
        if not row[column]:
            del row[column]
