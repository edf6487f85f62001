"""The valley rule, made continuous.

The lowest count between two peaks jumps as parameters move, and the ON fraction jumps with it, by several
points, so some fractions could never be matched. A parabola through the three lowest values places the
border between counts, and the cells at that count are shared out in proportion.
"""

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary.distribution import Distribution


def share_above_valley(chances: Floats, name: str) -> float:
    """The ON fraction, from the probability of each count."""
    counts = np.arange(len(chances))
    table = Distribution("n", counts[:, None], chances, method="direct", error=1e-7)
    try:
        found = table.on_fraction("n")
    except CellNoiseError:
        raise CellNoiseError(
            f"the model gives {name} one peak and no shoulder, so nothing parts ON from OFF; start from "
            "values that give two peaks, or give a border, as in versus=10"
        ) from None
    if found.rule == "valley":
        border = _lowest(chances, int(found.border))
    else:
        border = _lowest(np.abs(np.diff(chances)), int(found.border)) + 0.5
    return float(chances @ (counts + 0.5 - border).clip(0, 1))


def _lowest(curve: Floats, near: int) -> float:
    at = int(np.clip(near, 1, len(curve) - 2))
    before, middle, after = curve[at - 1 : at + 2]
    bend = before - 2 * middle + after
    return at + (float(np.clip((before - after) / (2 * bend), -1, 1)) if bend > 0 else 0.0)
