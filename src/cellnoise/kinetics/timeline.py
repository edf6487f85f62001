"""Finds in advance when formulas in `time` do something, so that a solver cannot step over it.

Each part of a formula is looked at on its own. Time is cut finer wherever interval arithmetic allows
that part to cross more than a quarter of its range. What remains at the resolution of a float is a jump.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cellnoise.model.bounds import bounds
from cellnoise.model.expressions import TIME, Call, Expression, Name, walk
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import SimulationError

SHORTEST = 1e-30  # of the time ahead; floats get ever finer towards 0, so a search needs an end there
_START, _END = Name("<start>"), Name("<end>")
_CUTS = np.array([0, 0.1180, 0.2541, 0.3819, 0.5071, 0.6180, 0.7549, 0.8731, 1])  # uneven, against aliasing
_MOST_STRETCHES = 20_000


class Marks(NamedTuple):
    landmarks: Floats  # no step may pass two of these
    jumps: Floats  # the instants on both sides of each jump
    until: float


class Timeline:
    """The landmarks and jumps of some formulas, worked out as far ahead as is cheap."""

    def __init__(self, formulas: Iterable[Expression]) -> None:
        timed = (formula for formula in formulas if TIME.name in formula.names)
        parts = dict.fromkeys(node for formula in timed for node in walk(formula) if _shapes_time(node))
        self._parts = {part: bounds(part, _START, _END) for part in sorted(parts, key=lambda p: p.size)}
        self.names = frozenset(name for part in parts for name in part.names) - {TIME.name}
        self.forget()

    def forget(self) -> None:
        """To be called when one of `names` is given a new value."""
        self._marks = Marks(np.empty(0), np.empty(0), -math.inf)

    def next_stop(self, values: Mapping[str, float], end: float) -> float:
        """How far a solver may run from the present, which `values` describes, without a fresh start."""
        now = values[TIME.name]
        if now >= self._marks.until:
            self._marks = self.surveyed(values, now, end)
        return min(after(self._marks.jumps, now), self._marks.until)

    def leapt(self, start: float, end: float) -> float | None:
        """The landmark at which a step should have ended, if it went too far."""
        landmarks = self._marks.landmarks
        first = int(landmarks.searchsorted(start, side="right"))
        return float(landmarks[first]) if first + 1 < len(landmarks) and landmarks[first + 1] < end else None

    def surveyed(self, values: Mapping[str, float], start: float, end: float) -> Marks:
        """The marks from `start` on. They stop short of `end` if there would be too many."""
        landmarks, jumps = [np.empty(0)], [np.empty(0)]
        for part, limits in self._parts.items():
            with np.errstate(all="ignore"):
                while (marks := _survey(part, limits, values, start, end)) is None:
                    end = start + (end - start) / 8
            if end <= start:
                raise SimulationError(f"at time {start:g}, {part} changes too fast to follow; slow it down")
            landmarks.append(marks.landmarks)
            jumps.append(marks.jumps)
        return Marks(np.unique(np.concatenate(landmarks)), np.unique(np.concatenate(jumps)), end)


def after(times: Floats, now: float) -> float:
    """The first of the sorted times that lies ahead, or infinity."""
    at = times.searchsorted(now, side="right")
    return float(times[at]) if at < len(times) else math.inf


def _shapes_time(node: Expression) -> bool:
    """Whether a node does more to the clock than to shift or scale one of its arguments."""
    if not isinstance(node, Call) or TIME.name not in node.names:
        return False
    timed = [TIME.name in argument.names for argument in node.arguments]
    return not (
        (node.operator in ("+", "*", "-") and sum(timed) == 1) or (node.operator == "/" and not timed[1])
    )


def _survey(
    part: Expression, limits: tuple[Expression, ...], values: Mapping[str, float], start: float, end: float
) -> Marks | None:
    """One part's marks, or None if there are too many."""
    known = {name: values[name] for name in part.names - {TIME.name}}
    starts, ends = np.array([start]), np.array([end])
    times, levels, jumps = [], [], []
    least, most, stretches = math.inf, -math.inf, 0
    while len(starts):
        cuts = np.minimum(starts[:, None] + (ends - starts)[:, None] * _CUTS, ends[:, None])
        cuts[:, -1] = ends
        level = evaluate(part, known | {TIME.name: cuts})
        finite = np.isfinite(level)
        least, most = level[finite].min(initial=least), level[finite].max(initial=most)
        times.append(cuts.ravel())
        levels.append(level.ravel())
        starts, ends = cuts[:, :-1], cuts[:, 1:]
        low, high = (evaluate(limit, known | {_START.name: starts, _END.name: ends}) for limit in limits)
        rounding = 1e-12 * max(abs(least), abs(most))
        unsure = ~np.less_equal(high - low, (most - least) / 4 + rounding)
        unsure = unsure & (finite[:, :-1] | finite[:, 1:]) & (ends > starts)
        finest = ends - starts <= np.maximum(np.spacing(starts), SHORTEST * end)
        jumps += [starts[unsure & finest], ends[unsure & finest]]
        starts, ends = starts[unsure & ~finest], ends[unsure & ~finest]
        stretches += len(starts)
        if stretches > _MOST_STRETCHES:
            if most - least > rounding:
                return None
            break  # a constant with loose bounds, such as time − min(time, 100) before 100
    moments, first = np.unique(np.concatenate(times), return_index=True)
    quarter = np.nan_to_num(np.round(4 * (np.concatenate(levels)[first] - least) / (most - least)))
    return Marks(moments[1:][quarter[1:] != quarter[:-1]], np.concatenate(jumps), end)
