"""The daughters that a mother can have."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cellnoise.model import Model
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.rays import runs

MAX_OUTCOMES = 10_000_000


def values_in(model: Model, states: Integers) -> Mapping[str, Any]:
    """What each name in a formula stands for, across the states."""
    return {**model.parameters, **dict(zip(model.species, states.T.astype(float, order="C"), strict=True))}


def daughters(model: Model, mothers: Integers) -> tuple[Integers, Integers, Floats]:
    """For each outcome of a division: the mother's row, the daughter, and its probability."""
    from scipy.special import gammaln

    assert model.division
    halved = [model.species.index(name) for name in model.division.partition]
    if (mothers[:, halved] + 1.0).prod(axis=1).sum() > MAX_OUTCOMES:
        raise TooLarge.because(f"division has more than {MAX_OUTCOMES:,} outcomes")
    states, values = mothers.copy(), values_in(model, mothers)
    for name, formula in model.division.reset:
        counts = np.broadcast_to(evaluate(model.expand(formula), values), len(mothers))
        with np.errstate(invalid="ignore"):
            whole = (counts >= 0) & (np.abs(counts - counts.round()) < 1e-9)
        if not whole.all():
            raise ModelError(
                f"division sets {name} to {counts[whole.argmin()]:g}, which is not a count; "
                "use floor() or max(0, ...) in its formula"
            )
        states[:, model.species.index(name)] = counts.round()
    rows, logs = np.arange(len(mothers)), np.zeros(len(mothers))
    for column in halved:
        owners, kept = runs(states[:, column] + 1)
        factorials = gammaln(np.arange(1, states[:, column].max(initial=0) + 2))
        rows, states = rows[owners], states.take(owners, axis=0)
        had = states[:, column]
        logs = logs[owners] + factorials[had] - factorials[kept] - factorials[had - kept] - had * np.log(2)
        states[:, column] = kept
    return rows, states, np.exp(logs)
