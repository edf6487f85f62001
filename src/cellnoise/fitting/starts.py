"""Where the search begins: the model's values, then the data's modes, then random places."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np

from cellnoise.estimation.optimiser import Problem, minimise
from cellnoise.fitting.likelihood import Likelihood
from cellnoise.fitting.solving import with_values
from cellnoise.kinetics.fixed_points import find_fixed_points
from cellnoise.kinetics.starts import diluted_equations
from cellnoise.model import Model
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import stream

_SPREAD = math.log(3)
_PULL = 0.05  # towards the model's values, which settles what the modes leave open
_MOST_SAMPLES = 4


def starts(likelihood: Likelihood, seed: int) -> Iterator[Floats]:
    """Without end. Each is worked out only when it is asked for."""
    centres = [likelihood.unknowns.start]
    yield centres[0]
    with suppress(CellNoiseError):
        if np.abs((matched := from_modes(likelihood)) - centres[0]).max() > 0.05:
            centres.append(matched)
            yield matched
    for number in itertools.count():
        centre = centres[-1 - number % len(centres)]
        yield np.random.default_rng(stream(seed, "fit start", number)).normal(centre, _SPREAD)


def from_modes(likelihood: Likelihood) -> Floats:
    """Values at which the rate equations' stable states lie at the data's peaks.

    Where the data have more peaks than the equations have stable states, the mean stands in for them.
    """
    unknowns, names = likelihood.unknowns, likelihood.readout_names
    labels = [label for label in likelihood.marginals if likelihood.samples[label].kind != "on"]
    if not labels:
        return np.asarray(unknowns.start)
    if all(one.condition is None for one in unknowns.each):
        labels = labels[:: -math.ceil(len(labels) / _MOST_SAMPLES)]
    peaks = {label: likelihood.samples[label].modes() for label in labels}
    formula = likelihood.model.formula(likelihood.species)

    @lru_cache(4 * len(labels))
    def stable_levels(model: Model) -> Floats:
        states = [point.state for point in find_fixed_points(diluted_equations(model)) if point.stable]
        if not states:
            raise CellNoiseError("the rate equations have no stable state")
        return np.array([evaluate(formula, {**model.parameters, **state}) for state in states])

    def residuals(point: Floats) -> Floats:
        progress.report("Matching the modes", None)
        gaps = [_PULL * (point - unknowns.start)]
        for label, places in peaks.items():
            values, sample = likelihood.values(point, label), likelihood.samples[label]
            levels = stable_levels(with_values(likelihood.model, values).without_noise())
            gain, background = (values[names["gain"]], values[names["background"]]) if names else (1, 0)
            targets = np.resize(places if 0 < len(places) <= len(levels) else sample.mean, 2)
            # Logarithms above a molecule or so, and linear below.
            unit = min(gain, abs(sample.mean) + 1e-9)
            apart = np.arcsinh((gain * levels + background) / unit) - np.arcsinh(targets / unit)[:, None]
            gaps.append(apart[[0, 1], np.abs(apart).argmin(axis=1)])
        return np.concatenate(gaps)

    return minimise(Problem(residuals, unknowns.low, unknowns.high), unknowns.start, steps=10).point
