"""The coordinate in which noise is the same everywhere.

If D grows with intensity as x^k, then y = ∫ dx/√D(x) is x^(1 − k/2), or log x when k is 2.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats

_POWERS = {"log": 0.0, "sqrt": 0.5, "linear": 1.0}
_NAMES = {0.0: "log10", 0.5: "square root", 1.0: "linear"}


@dataclass(frozen=True)
class Coordinate:
    """y = log10(x) for power 0, and otherwise x**power. It always rises with the intensity x."""

    power: float = 0.0

    def __post_init__(self) -> None:
        power = checks.number("the coordinate's power", self.power, at_least=0, at_most=2)
        object.__setattr__(self, "power", power)

    @property
    def name(self) -> str:
        return _NAMES.get(self.power, f"power {self.power:g}")

    def label(self, quantity: str = "intensity") -> str:
        """The name of an axis."""
        forms = {0.0: "log10 {}", 0.5: "√{}", 1.0: "{}"}
        return forms.get(self.power, f"{{}}^{self.power:g}").format(quantity)

    def forward(self, x: Any) -> Floats:
        """y at each intensity. Only the linear coordinate goes below zero; the others give NaN there."""
        x = np.asarray(x, dtype=np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(x**self.power if self.power else np.log10(x))

    def inverse(self, y: Any) -> Floats:
        """The intensity at each y. Below the start of a curved power's range, it is 0."""
        y = np.asarray(y, dtype=np.float64)
        if self.power == 1:
            return np.asarray(y)
        return np.asarray(np.maximum(y, 0) ** (1 / self.power) if self.power else 10**y)

    def derivative(self, x: Any) -> Floats:
        """dy/dx at each intensity."""
        x = np.asarray(x, dtype=np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray((self.power or 1 / math.log(10)) * x ** (self.power - 1))

    def scale_diffusion(self, diffusion: Any, gain: Any) -> Any:
        """D on an instrument that reads `gain` times as much. In the log coordinate it is the same."""
        return diffusion * gain ** (2 * self.power)


def as_coordinate(given: Coordinate | str | float) -> Coordinate:
    """A coordinate from "log", "sqrt", "linear", a power, or itself."""
    if isinstance(given, Coordinate):
        return given
    if not isinstance(given, str):
        return Coordinate(given)
    try:
        power = float(given)
    except ValueError:
        spelt = {name: power for power, name in _NAMES.items()}
        power = spelt[given] if given in spelt else _POWERS[checks.choice("coordinate", given, _POWERS)]
    return Coordinate(power)
