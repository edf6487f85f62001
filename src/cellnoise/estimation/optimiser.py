"""Least squares where each evaluation is dear and some fail: Gauss-Newton steps within a trust region.

Coordinates are such that 1 is a large step in each, as for logarithms. Directions in which the cost is flat
are left alone, so a parameter that the data do not fix stays near its start.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_NUDGE = 1e-6
_LONGEST_STEP, _SHORTEST_STEP = 1.5, 1e-7
_RIDGE = 1e-2  # the curvature of a standard error of 10


class Problem(NamedTuple):
    """`residuals` raises a CellNoiseError where it cannot be worked out."""

    residuals: Callable[[Floats], Floats]
    low: Floats
    high: Floats

    def cost(self, point: Floats) -> float:
        """The sum of squares, or infinity where there is none."""
        try:
            total = float(np.square(self.residuals(point)).sum())
        except CellNoiseError:
            return np.inf
        return total if np.isfinite(total) else np.inf

    def linearised(self, point: Floats, held: Collection[int] = ()) -> tuple[Floats, Floats]:
        """The residuals and their Jacobian, whose `held` columns are left at zero."""
        residuals = self.residuals(point)
        jacobian = np.zeros((len(residuals), len(point)))
        for at, unit in enumerate(np.eye(len(point))):
            if at not in held:
                nudge = _NUDGE if point[at] + _NUDGE <= self.high[at] else -_NUDGE
                jacobian[:, at] = (self.residuals(point + nudge * unit) - residuals) / nudge
        return residuals, jacobian


class Minimum(NamedTuple):
    """It has not `converged` if the steps ran out, or if it is `blocked` by points that have no cost."""

    point: Floats
    cost: float
    jacobian: Floats
    converged: bool
    blocked: bool = False


def minimise(
    problem: Problem, start: Floats, *, held: Collection[int] = (), settled: float = 0.01, steps: int = 60
) -> Minimum:
    """The nearest minimum, with `held` coordinates kept still. It ends when a step gains under `settled`."""
    point, radius = start.clip(problem.low, problem.high), 1.0
    for _ in range(steps):
        residuals, jacobian = problem.linearised(point, held)
        cost, gradient = float(residuals @ residuals), residuals @ jacobian
        free = ~((point <= problem.low) & (gradient > 0) | (point >= problem.high) & (gradient < 0))
        enough, blocked = settled * max(1.0, cost / len(residuals)), False
        while True:
            step = _step(jacobian * free, gradient * free, radius)
            promised = cost - float(np.square(residuals + jacobian @ step).sum())
            if promised < enough / 10 or radius < _SHORTEST_STEP:
                return Minimum(point, cost, jacobian, not blocked, blocked)
            moved = (point + step).clip(problem.low, problem.high)
            gain, length = cost - problem.cost(moved), float(np.linalg.norm(step))
            blocked = blocked or gain == -np.inf
            if gain < promised / 4:
                radius = length / 3
            elif gain > promised / 2:
                radius = min(max(radius, 2 * length), _LONGEST_STEP)
            if gain > 0:
                break
        point, cost = moved, cost - gain
        if max(gain, promised) < enough:
            return Minimum(point, cost, jacobian, not blocked, blocked)
    return Minimum(point, cost, jacobian, False)


def covariance(jacobian: Floats) -> Floats:
    """The inverse of the information. A flat direction gets a standard error of a thousand."""
    curvatures, axes = np.linalg.eigh(jacobian.T @ jacobian)
    return np.asarray(axes / np.maximum(curvatures, 1e-6) @ axes.T)


def _step(jacobian: Floats, gradient: Floats, radius: float) -> Floats:
    """The least damped step that is no longer than `radius`."""
    curvatures, axes = np.linalg.eigh(jacobian.T @ jacobian)
    slopes = gradient @ axes
    least = max(_RIDGE, 1e-10 * curvatures[-1])
    dampings = np.geomspace(least, max(least, float(np.linalg.norm(slopes)) / radius), 200)
    steps = -slopes / (curvatures.clip(0) + dampings[:, None])
    return np.asarray(axes @ steps[np.argmax(np.linalg.norm(steps, axis=1) <= radius * (1 + 1e-9))])
