"""Shifting the rows of a sample, each by a draw of its own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.convolution.shifts import Drawn, Gaussian, too_far_below_zero
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.rows import States

_MOST_ROUNDS = 5000


def shifted_sample(
    states: States, shift: Gaussian | Drawn, boundary: str, rng: np.random.Generator
) -> Floats:
    whole, moved = states.dtype.kind == "i", states.astype(np.float64)
    steps: list[tuple[list[int], Callable[[Integers], Floats]]]
    if isinstance(shift, Gaussian):
        means, sigmas = (np.broadcast_to(part, states.shape) for part in shift[:2])
        together = [list(range(states.shape[1]))]
        steps = [
            (own, partial(_gaussian, means[:, own], sigmas[:, own], shift.slopes, whole, rng))
            for own in (together if shift.slopes is not None else [[column] for column in together[0]])
        ]
        is_random = (sigmas > 0) | (False if shift.slopes is None else shift.slopes.any(axis=1))
    else:
        moved += np.rint(shift.means) if whole else shift.means
        steps = [(own, partial(_drawn, source, whole, rng)) for own, source in shift.sources]
        is_random = np.ones(states.shape, bool)
    for columns, draw in steps:
        starts, waiting = moved[:, columns], np.arange(len(moved))
        for _ in range(_MOST_ROUNDS):
            ends = starts[waiting] + draw(waiting)
            moved[waiting[:, None], columns] = ends
            waiting = waiting[((ends < 0) & is_random[waiting[:, None], columns]).any(axis=1)]
            if boundary != "renormalise" or not len(waiting):
                break
        else:
            raise too_far_below_zero()
    return moved


def _drawn(source: Any, whole: bool, rng: np.random.Generator, chosen: Integers) -> Floats:
    if isinstance(source, Distribution):
        draws = source.states_at(rng.random(len(chosen)))
    else:
        draws = source.rvs((len(chosen), 1), random_state=rng)
    return np.asarray(np.rint(draws) if whole else draws, dtype=np.float64)


def _gaussian(
    means: Floats,
    sigmas: Floats,
    slopes: Floats | None,
    whole: bool,
    rng: np.random.Generator,
    chosen: Integers,
) -> Floats:
    means, sigmas = means[chosen], sigmas[chosen]
    draws = means.copy()
    for i in range(means.shape[1]):
        centres = means[:, i] + (0 if slopes is None else (draws - means) @ slopes[i])
        draws[:, i] = (
            _whole_normal(centres, sigmas[:, i], rng) if whole else rng.normal(centres, sigmas[:, i])
        )
    return draws


def _whole_normal(centres: Floats, sigmas: Floats, rng: np.random.Generator) -> Floats:
    """Whole numbers in proportion to the Gaussian density, by rejection from a two-sided geometric."""
    draws, waiting = np.floor(centres + 0.5), np.flatnonzero(sigmas > 1e-6)
    while len(waiting):
        sigma, rest = sigmas[waiting], centres[waiting] - draws[waiting]
        scale = np.maximum(sigma, 0.5)
        steps = np.subtract(*np.floor(rng.standard_exponential((2, len(waiting))) * scale))
        best = sigma**2 / scale  # either side of zero the ratio is a parabola, with its top this far out
        tried = np.stack([steps, np.rint(rest + best), np.rint(rest - best)])
        ratios = abs(tried) / scale - (tried - rest) ** 2 / (2 * sigma**2)
        kept = rng.standard_exponential(len(waiting)) >= ratios[1:].max(axis=0) - ratios[0]
        draws[waiting[kept]] += steps[kept]
        waiting = waiting[~kept]
    return draws
