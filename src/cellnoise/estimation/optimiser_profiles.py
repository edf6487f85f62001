"""Profile intervals: how far one coordinate can move, with the others refitted, for a given rise in cost.

The root of the rise is nearly linear in the distance, so a secant finds the end in a few steps. Where the
cost is quadratic the Jacobian predicts the end, and one evaluation confirms it.
"""

import math
from collections.abc import Callable

import numpy as np

from cellnoise.estimation.optimiser import Minimum, Problem, covariance, minimise
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

REACH = math.log(100)  # an interval that goes further is open

_CLOSE = 0.06  # of the root of the rise; the rest is made up by proportion
_LONGEST_STEP = 1.2
_TRIALS = 14
_FLAT = 1.0  # a rise in cost over one step


class LowerPoint(Exception):
    """A profile came upon a point that is clearly better than the supposed minimum."""

    def __init__(self, point: Floats) -> None:
        self.point = point


def profile_end(
    problem: Problem,
    best: Minimum,
    at: int,
    side: int,
    rise: float,
    *,
    strict: bool = True,
    is_dear: Callable[[Floats], bool] = lambda _: False,
) -> float:
    """The end of coordinate `at`'s interval on a side, −1 or 1. It is infinite if none is found.

    If `strict`, a clearly better point on the way raises LowerPoint. A profile that is flat at a point
    that `is_dear` to work out is taken to stay so.
    """
    spread = covariance(best.jacobian)[at]
    origin, heading = float(best.point[at]), side * spread / spread[at]
    room = min(REACH, abs((problem.high if side > 0 else problem.low)[at] - origin))
    near, near_root, near_point = 0.0, 0.0, best.point
    far, far_root = math.inf, math.inf
    distance = min(math.sqrt(rise * spread[at]), _LONGEST_STEP / np.abs(heading).max(), room)
    for trial in range(_TRIALS):
        point = (near_point + (distance - near) * heading).clip(problem.low, problem.high)
        cost = problem.cost(point)
        root = math.sqrt(max(cost - best.cost, 0) / rise)
        as_predicted = trial == 0 and abs(root - 1) < _CLOSE and distance**2 > 0.99 * rise * spread[at]
        if root > 0.7 and not as_predicted and len(point) > 1:
            point, cost = _refitted(problem, point, near_point, at, rise)
            root = math.sqrt(max(cost - best.cost, 0) / rise)
        if strict and cost < best.cost - rise / 8:
            raise LowerPoint(point)
        if abs(root - 1) < _CLOSE:
            return origin + side * min(distance / root, room)
        if root > 1:
            far, far_root = distance, root
        elif distance >= room or ((root**2 - near_root**2) * rise < _FLAT and is_dear(point)):
            return side * math.inf
        else:
            heading = (point - near_point) / (distance - near)
            slope = max((root - near_root) / (distance - near), 1e-9)
            near, near_root, near_point = distance, root, point
        if far == math.inf:
            distance = min(near + min((1 - near_root) / slope, _LONGEST_STEP), room)
        else:
            share = (1 - near_root) / (far_root - near_root) if far_root < math.inf else 0.5
            distance = near + (far - near) * min(max(share, 0.15), 0.85)
    return origin + side * (far if far_root < math.inf else math.inf)


def _refitted(problem: Problem, guess: Floats, last: Floats, at: int, rise: float) -> tuple[Floats, float]:
    """From the guess, or if that cannot be worked out, from the last point on the profile."""
    for start in (guess, np.where(np.arange(len(guess)) == at, guess, last)):
        try:
            return minimise(problem, start, held=[at], settled=rise / 20, steps=12)[:2]
        except CellNoiseError:
            continue
    return guess, math.inf
