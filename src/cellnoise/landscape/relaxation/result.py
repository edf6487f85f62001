"""The predicted course of a sorting experiment."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cellnoise.landscape.storing import Stored, printable, with_limits
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

_MOST_ROWS = 9


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Stored):
    """The `fraction` of cells below the intensity `threshold`, by dish and time.

    `density` is the whole distribution, by dish, time and bin; `edges` are in the coordinate of this `power`.
    `purity_time` is when each dish first has less than `purity` of its cells on the side where most began:
    0 if it never had as many, and inf if it always will. Each `_limits` has the two ends of 95% intervals
    along a first axis, and `stderr` is the Langevin ensemble's sampling error.
    """

    DIMENSIONS: ClassVar = {
        "times": ("time",),
        "fraction": ("dish", "time"),
        "fraction_limits": ("end", "dish", "time"),
        "stderr": ("dish", "time"),
        "purity_time": ("dish",),
        "purity_time_limits": ("end", "dish"),
        "edges": ("edge",),
        "density": ("dish", "time", "bin"),
        "steady_density": ("bin",),
    }

    dishes: tuple[str, ...]
    times: Floats
    threshold: float
    fraction: Floats
    fraction_limits: Floats
    stderr: Floats
    steady_fraction: float
    purity: float | None
    purity_time: Floats
    purity_time_limits: Floats
    edges: Floats
    density: Floats
    steady_density: Floats
    power: float
    quantity: str
    time_unit: str
    growth: str
    method: str
    seed: int | None = None
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    version: str = __version__

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the distributions."""
        return self._plain(without=("edges", "density", "steady_density"))

    def lines(self) -> list[str]:
        """The figures, without the warnings."""
        rows = [[self.time_unit, *self.dishes]]
        stride = max(math.ceil((len(self.times) - 1) / (_MOST_ROWS - 1)), 1)
        for at in sorted({*range(0, len(self.times), stride), len(self.times) - 1}):
            pairs = zip(self.fraction[:, at], self.fraction_limits[:, :, at].T, strict=True)
            rows.append([f"{self.times[at]:g}", *(with_limits(*pair, ".3f") for pair in pairs)])
        if self.purity:
            pairs = zip(self.purity_time, self.purity_time_limits.T, strict=True)
            words = (with_limits(*pair).replace("inf", "never") for pair in pairs)
            rows.append([f"under {100 * self.purity:g}% pure at", *words])
        title = f"Fraction below {self.threshold:.4g} after sorting; it settles at {self.steady_fraction:.3f}"
        lines = [title, *aligned(rows), *self.notes]
        if self.method == "langevin":
            lines.append(
                f"By Langevin cells, seed {self.seed}; standard errors up to {np.max(self.stderr):.2g}"
            )
        return lines

    def __repr__(self) -> str:
        return printable([*self.warnings, *self.lines(), f"Growth: {self.growth}"])
