"""Lasting oscillations that coexist with a stable state, which a search for fixed points cannot show."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from cellnoise.kinetics.fixed_points import FixedPoint
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.stepping import Stretch
from cellnoise.model.expressions import TIME
from cellnoise.runtime.checks import Floats

_LEAST_TURN = 0.1  # radians in one relaxation time, for a point to count as the centre of a spiral
_MOST_STARTS = 6
_STEPS = 500  # of the solver, in each of three legs; that is some ten turns
_RTOL, _ATOL = 1e-5, 1e-6
_LONGEST = 1e4  # relaxation times
_FARTHEST = 10  # times a point's own amounts
_LARGEST = 1e9


def states_on_cycles(equations: RateEquations, points: Sequence[FixedPoint]) -> list[Floats]:
    """A state on each limit cycle that is met from the initial state, or from around a spiral's centre."""
    stable = [point for point in points if point.stable]
    if not stable or equations.first_order or any(TIME.name in law.names for law in equations.laws):
        return []
    starts = [start for point in points for start in _around(equations, point)]
    if not starts:
        return []
    until = _LONGEST / min(-point.eigenvalues[0].real for point in stable)
    known, found = np.array([point.amounts for point in stable]), []
    for start in [equations.initial, *starts][:_MOST_STARTS]:
        path = np.array(list(islice(_path(equations, start, until, known), 3 * _STEPS)))
        if len(path) == 3 * _STEPS and _keeps_swinging(path):
            known = np.concatenate([known, path[-_STEPS:]])
            found.append(path[-1])
    return found


def _around(equations: RateEquations, point: FixedPoint) -> list[Floats]:
    """Starts in the plane of a spiral: far out if it winds inwards, and close by if it winds outwards."""
    values = point.eigenvalues
    turns = np.abs(values.imag) > _LEAST_TURN * np.abs(values.real)
    if not (turns.any() if point.stable else (values.real > 0).sum() > 1):
        return []
    conservation, centre = equations.conservation, point.amounts
    values, vectors = np.linalg.eig(conservation.reduced(equations.jacobian(centre)))
    away = (
        conservation.link @ vectors[:, np.angle(-values).argmax() if point.stable else values.argmax()].real
    )
    shares = away / (centre + 1e-6)
    sides = [sign / max((-sign * shares).max(), np.abs(shares).max() / _FARTHEST) for sign in (1, -1)]
    sides = sides if point.stable else [0.1 / np.abs(shares).max()]
    return [np.maximum(centre + side * away, 0) for side in sides]


def _path(equations: RateEquations, start: Floats, until: float, known: Floats) -> Iterator[Floats]:
    """The solver's steps, until they come within two Poisson SDs of a known state, which noise bridges."""
    roots = np.sqrt(known)
    stretch = Stretch(equations, lambda _: {}, start, 0.0, until, (_RTOL, np.full(len(start), _ATOL)))
    while not stretch.spent and stretch.step():
        state = np.maximum(stretch.state, 0)
        if state.max() > _LARGEST or (np.abs(np.sqrt(state) - roots) < 1).all(axis=1).any():
            return
        yield state


def _keeps_swinging(path: Floats) -> bool:
    """Whether the last two legs span the same range, and one that is wider than the noise."""
    _, earlier, later = np.ptp(np.sqrt(path).reshape(3, _STEPS, -1), axis=1).max(axis=1)
    return bool(later > 1 and 0.9 * earlier < later < 2 * earlier)
