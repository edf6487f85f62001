"""Extrinsic noise: the ways in which a parameter can differ between cells and over time."""

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError, located

MAX_CV = 100
MAX_DISCRETE = 10**6


@dataclass(frozen=True, init=False)
class LogNormalOU:
    """Multiplies parameters by exp(σz − σ²/2), so each keeps its mean and gets the given `cv`.

    z is a stationary unit Ornstein-Uhlenbeck process with correlation time `tau`, and σ² = ln(1 + cv²).
    With `tau=math.inf` each cell keeps its first value. `correlation` is that between the logarithms of
    any two of the parameters: 1 is one shared fluctuation, and 0 makes them independent.
    """

    parameters: tuple[str, ...]
    cv: float
    tau: float
    correlation: float

    def __init__(
        self, *parameters: str | Iterable[str], cv: float, tau: float, correlation: float = 1.0
    ) -> None:
        names = checks.names(
            "the fluctuating parameters", parameters[0] if len(parameters) == 1 else parameters
        )
        if not names:
            raise ModelError("name the parameter that fluctuates, as in LogNormalOU('v0', cv=1, tau=1000)")
        with located(f"noise on {', '.join(names)}"):
            lowest = -1 / max(len(names) - 1, 1)  # n variables cannot all oppose each other more than this
            vars(self).update(
                parameters=names,
                cv=checks.number("cv", cv, at_least=0, at_most=MAX_CV),
                tau=tau if isinstance(tau, float) and tau == math.inf else checks.positive("tau", tau),
                correlation=checks.number("correlation", correlation, at_least=lowest, at_most=1),
            )

    @property
    def sigma(self) -> float:
        """The standard deviation of each parameter's logarithm."""
        return math.sqrt(math.log1p(self.cv**2))

    def on(self, *parameters: str) -> "LogNormalOU":
        """The same kind of noise on other parameters."""
        return LogNormalOU(*parameters, cv=self.cv, tau=self.tau, correlation=self.correlation)

    def mixing(self) -> Floats:
        """The lower-triangular L for which z = L·w has the right correlation when the w are independent."""
        size = len(self.parameters)
        mixing, explained = np.zeros((size, size)), 0.0
        for column in range(size):  # Cholesky by hand, since the matrix may be singular
            mixing[column, column] = own = math.sqrt(max(1 - explained, 0.0))
            mixing[column + 1 :, column] = passed = (self.correlation - explained) / own if own > 1e-7 else 0
            explained += passed**2
        return mixing


@dataclass(frozen=True, eq=False)
class Static:
    """A parameter's value, drawn once for each cell from a SciPy distribution."""

    parameter: str
    distribution: Any

    def __post_init__(self) -> None:
        checks.names("the varying parameter", [self.parameter])
        with located(f"noise on {self.parameter}"):
            try:
                with np.errstate(all="ignore"):
                    self._refuse_endless_counting()
                    median = self.quantile(np.array([0.5]))
            except (AttributeError, TypeError, ValueError, ArithmeticError, RuntimeError):
                raise ModelError(
                    "expected a SciPy distribution with its parameters, such as "
                    f"scipy.stats.gamma(20, scale=0.0035), got {reprlib.repr(self.distribution)}"
                ) from None
            if median.shape != (1,) or not np.isfinite(median).all():
                raise ModelError("the distribution has no single finite median; check its parameters")

    def _refuse_endless_counting(self) -> None:
        """SciPy finds the quantiles of some discrete distributions by adding up every probability."""
        from scipy.stats import rv_discrete

        given = self.distribution
        if isinstance(getattr(given, "dist", None), rv_discrete):
            largest = given.support()[1]
            if not (largest if largest < math.inf else given.mean() + given.std()) <= MAX_DISCRETE:
                raise ModelError(
                    f"a discrete distribution's largest value, or else its mean plus its SD, must be at most "
                    f"{MAX_DISCRETE:,}; check its parameters, or use a continuous one"
                )

    @property
    def parameters(self) -> tuple[str, ...]:
        return (self.parameter,)

    @property
    def never_negative(self) -> bool:
        return bool(self.distribution.support()[0] >= 0)

    def quantile(self, probabilities: Floats) -> Floats:
        """The values below which the given fractions of cells lie."""
        inverse = getattr(self.distribution, "ppf", None) or self.distribution.icdf  # SciPy has both kinds
        return np.asarray(inverse(probabilities), dtype=np.float64)

    def at_normal(self, z: Floats) -> Floats:
        """The values that lie as far into the distribution's tails as the given standard normal numbers."""
        from scipy.special import ndtr

        from_above = getattr(self.distribution, "isf", None) or self.distribution.iccdf
        values, upper = np.empty(z.shape), z > 0  # each side from its own end, which keeps the digits
        values[~upper], values[upper] = self.quantile(ndtr(z[~upper])), from_above(ndtr(-z[upper]))
        return values

    @property
    def named(self) -> tuple[str, dict[str, float]] | None:
        """The distribution's name in scipy.stats and its arguments, or None if it has no such name."""
        from scipy import stats

        given = self.distribution
        if isinstance(given, stats.Normal):
            return "norm", {"loc": float(given.mean()), "scale": float(given.standard_deviation())}
        if isinstance(given, stats.Uniform):
            return "uniform", {"loc": float(given.a), "scale": float(given.b - given.a)}
        family = getattr(given, "dist", given)
        name = getattr(family, "name", None)
        if not isinstance(name, str) or type(getattr(stats, name, None)) is not type(family):
            return None
        keys = [*(getattr(family, "shapes", None) or "").replace(",", " ").split(), "loc", "scale"]
        arguments = dict(zip(keys, getattr(given, "args", ()), strict=False)) | getattr(given, "kwds", {})
        if any(np.size(value) != 1 for value in arguments.values()):
            return None
        return name, {key: float(np.asarray(value).item()) for key, value in arguments.items()}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Static)
            and self.parameter == other.parameter
            and (self.named or self.distribution) == (other.named or other.distribution)
        )

    def __hash__(self) -> int:
        return hash(self.parameter)


@dataclass(frozen=True, init=False, eq=False)
class Series:
    """A parameter's own value over time: one path for all cells, or a row of `values` for each.

    Between `times` it is "linear" or a "step" that holds the earlier value. A time given twice makes a
    jump. Before the first time and after the last, the value stays as it is there.
    """

    parameter: str
    times: Floats
    values: Floats
    interpolation: str

    def __init__(
        self, parameter: str, times: ArrayLike, values: ArrayLike, interpolation: str = "linear"
    ) -> None:
        checks.names("the varying parameter", [parameter])
        with located(f"series for {parameter}"):
            vars(self).update(
                parameter=parameter,
                times=checks.ordered_times("times", times, repeats=True),
                values=checks.numbers("values", values),
                interpolation=checks.choice("interpolation", interpolation, ("linear", "step")),
            )
            if self.values.ndim > 2 or self.values.shape[-1:] != self.times.shape or not self.values.size:
                raise ModelError(
                    f"values must have shape ({self.times.size},) or (cells, {self.times.size}) to match "
                    f"the times, got {self.values.shape}"
                )

    @property
    def parameters(self) -> tuple[str, ...]:
        return (self.parameter,)

    @property
    def paths(self) -> Floats:
        """The values with a row for each path."""
        return np.atleast_2d(self.values)

    def at(self, time: float, path: int = 0) -> float:
        """The value at a time; at a jump, the value after it."""
        values, after = self.paths[path], int(np.searchsorted(self.times, time, side="right"))
        if self.interpolation == "step" or after in (0, len(values)):
            return float(values[max(after - 1, 0)])
        share = (time - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        return float((1 - share) * values[after - 1] + share * values[after])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and all(
            np.array_equal(value, vars(other)[key]) for key, value in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash((self.parameter, self.interpolation, self.values.shape))


Noise = LogNormalOU | Static | Series
