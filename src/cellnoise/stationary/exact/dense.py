"""Subtraction-free elimination of small chains, in NumPy."""

import numpy as np

from cellnoise.runtime.checks import Floats

_SMALL = 16


def dwell_times(rates: Floats, exits: Floats) -> Floats:
    """The mean time spent in state j before exit, after a start in state i, at [i, j].

    This is the inverse of minus the generator. The diagonal of `rates` is ignored: each pivot is the sum
    of the rates that leave, so nothing cancels. A class with no exit gives NaN.
    """
    size = len(exits)
    with np.errstate(all="ignore"):
        if size <= _SMALL:
            table = np.concatenate([np.eye(size), rates, exits[:, None]], axis=1)
            for at, row in enumerate(table):
                pivot = row[size + at + 1 :].sum()
                row /= pivot if pivot > 0 else np.nan
                inflow = table[:, size + at].copy()
                inflow[at] = 0
                table += inflow[:, None] * row
            return table[:, :size]
        half = size // 2
        onward = rates[:half, half:]
        first = dwell_times(rates[:half, :half], exits[:half] + onward.sum(axis=1))
        visits, returns = rates[half:, :half] @ first, first @ onward
        second = dwell_times(rates[half:, half:] + visits @ onward, exits[half:] + visits @ exits[:half])
        back = second @ visits
        return np.block([[first + returns @ back, returns @ second], [back, second]])


def balance(rates: Floats) -> Floats:
    """The stationary distribution of a chain whose states all communicate."""
    rates, weights = rates.copy(), np.ones(len(rates))
    leaving = np.zeros(len(rates))
    for at in range(len(rates) - 1, 0, -1):
        leaving[at] = rates[at, :at].sum()
        rates[:at, :at] += np.outer(rates[:at, at], rates[at, :at] / leaving[at])
    for at in range(1, len(rates)):
        inflow = weights[:at] @ rates[:at, at]
        weights[:at] *= leaving[at] / (inflow + leaving[at])  # scaled as it goes, so it cannot overflow
        weights[at] = inflow / (inflow + leaving[at])
    return weights
