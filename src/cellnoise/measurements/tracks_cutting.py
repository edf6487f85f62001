"""Cutting rows into pieces that each follow one cell."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cellnoise.measurements.channel import Mask
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

_HALVED = 0.5**0.5  # midway, on the log scale, between no change and a half
_STAYS_BELOW = 0.8


def changes(values: NDArray[Any]) -> Mask:
    """Where each run of equal values begins."""
    return np.append(True, values[1:] != values[:-1])


def connected(count: int, one: Integers, other: Integers) -> Integers:
    """A label for each of `count` items, shared by those that the pairs join."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


@dataclass
class Rows:
    """A table's rows in order of chain, then time. A chain is what the file gives as one cell."""

    source: Integers  # the place in the table
    track: Integers
    time: Floats
    first: Mask  # a piece begins here
    born: Mask
    divides: Mask
    mother: Integers  # of a newborn: its mother's last row, or -1
    relatives: list[tuple[Integers, Integers]] = field(default_factory=list)  # pairs of rows in one lineage

    @classmethod
    def sorted(cls, chain: Integers, track: Integers, time: Floats) -> Self:
        first = changes(chain)
        in_order = (chain[1:] >= chain[:-1]).all() and (first[1:] | (time[1:] >= time[:-1])).all()
        order = np.arange(len(time)) if in_order else _order(chain, time)
        born, divides = np.zeros((2, len(order)), bool)
        return cls(
            order, track[order], time[order], changes(chain[order]), born, divides, np.full(len(order), -1)
        )

    @classmethod
    def linked(cls, earlier: Integers, later: Integers, track: Integers | None, time: Floats) -> Self:
        """From links between rows. A chain ends wherever links fork (a division) or meet (a merger)."""
        count = len(time)
        forks = np.bincount(earlier, minlength=count)[earlier] > 1
        meets = np.bincount(later, minlength=count)[later] > 1
        plain = ~(forks | meets)
        chain = connected(count, earlier[plain], later[plain])
        rows = cls.sorted(chain, chain if track is None else track, time)
        place = np.empty(count, np.int64)
        place[rows.source] = np.arange(count)
        rows.divide(place[earlier[forks & ~meets]], place[later[forks & ~meets]])
        rows.relatives.append((place[earlier[meets]], place[later[meets]]))
        return rows

    @property
    def last(self) -> Mask:
        return np.append(self.first[1:], True)

    @property
    def repeats(self) -> Mask:
        """Rows at the same time as the row before, in one chain."""
        return ~self.first & ~changes(self.time)

    def divide(self, mothers: Integers, daughters: Integers) -> None:
        """Record divisions, from each mother's last row to a daughter's first."""
        self.first[daughters] = self.born[daughters] = self.divides[mothers] = True
        self.mother[daughters] = mothers

    def divide_after(self, mothers: Integers) -> None:
        """Record divisions after which a chain, if it goes on, follows one daughter."""
        self.divides[mothers] = True
        going_on = mothers[~self.last[mothers]]
        self.divide(going_on, going_on + 1)

    def divide_before(self, daughters: Integers) -> None:
        self.born[daughters] = True
        self.divide_after(daughters[~self.first[daughters]] - 1)

    def halvings(self, amount: Floats) -> Integers:
        """Rows at which an amount halves and stays down, so that one bad frame is not a division."""
        known = np.flatnonzero(amount > 0)
        level, piece = amount[known], self.first.cumsum()[known]
        at = np.flatnonzero((level[1:] < _HALVED * level[:-1]) & (piece[1:] == piece[:-1])) + 1

        def neighbour(places: Integers, step: int) -> Floats:
            beside = np.clip(places + step, 0, len(known) - 1)
            return level[np.where(piece[beside] == piece[places], beside, places)]

        before = np.minimum(level[at - 1], neighbour(at - 1, -1))
        return known[at[np.maximum(level[at], neighbour(at, 1)) < _STAYS_BELOW * before]]

    def pieces(self, value: Floats, size: Floats | None, names: NDArray[np.str_]) -> dict[str, Any]:
        """The arrays of `Tracks`, without rows whose value is NaN. `names` has an entry for each track."""
        kept = ~np.isnan(value)
        if not kept.any():
            raise CellNoiseError("no row has a cell, a time and a value; check the choice of columns")
        piece = self.first.cumsum() - 1
        firsts, lasts = np.flatnonzero(self.first), np.flatnonzero(self.last)
        lengths = np.bincount(piece[kept], minlength=len(firsts))
        filled = np.flatnonzero(lengths)
        filled_place = np.append(np.where(lengths > 0, (lengths > 0).cumsum() - 1, -1), -1)
        firsts, lasts = firsts[filled], lasts[filled]
        mothers = self.mother[firsts]
        track = np.unique(self.track[firsts], return_inverse=True)[1]
        return {
            "time": self.time[kept],
            "value": value[kept],
            "size": None if size is None else size[kept],
            "offsets": np.append(0, lengths[filled].cumsum()),
            "id": _numbered(names[self.track[firsts]], track, self.time[firsts]),
            "track": track,
            "parent": filled_place[np.where(mothers < 0, -1, piece[mothers])],
            "lineage": np.unique(self._lineages()[self.track[firsts]], return_inverse=True)[1],
            "born": self.born[firsts],
            "divided": self.divides[lasts],
            "start": self.time[firsts],
            "end": self.time[lasts],
        }

    def _lineages(self) -> Integers:
        """A label for each track."""
        daughters = np.flatnonzero(self.mother >= 0)
        one, other = np.hstack([(daughters, self.mother[daughters]), *self.relatives])
        return connected(int(self.track.max()) + 1, self.track[one], self.track[other])


def _order(chain: Integers, time: Floats) -> Integers:
    """One sort of integers is several times faster than `lexsort`."""
    import pandas as pd

    rank, distinct = pd.factorize(time, sort=True)
    return np.argsort(chain * len(distinct) + rank)


def _numbered(names: NDArray[np.str_], track: Integers, start: Floats) -> NDArray[np.str_]:
    counts, order = np.bincount(track), np.lexsort((start, track))
    number = np.empty_like(order)
    number[order] = np.arange(len(order)) - (counts.cumsum() - counts)[track[order]] + 1
    suffix = np.strings.add("#", number.astype(f"U{len(str(counts.max()))}"))
    return np.strings.add(names, np.where(counts[track] > 1, suffix, ""))
