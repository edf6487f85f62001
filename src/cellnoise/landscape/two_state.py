"""The two-state model with growth, fitted to a sort-and-relax experiment.

With L cells in the state that is counted and H in the other,

    L′ = (gL − away) L + back H,    H′ = away L + (gH − back) H,

and the fraction L / (L + H) is fitted by least squares.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cellnoise.landscape.sorting import Sorting, read_sorting
from cellnoise.landscape.storing import Stored, printable, with_limits
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, listing, unknown
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

_UNSEEN = 1e-4  # a rate times the length of the experiment, below which it is no different from zero
_NUDGE = 1e-7
_INSTANT = 7.0  # the two rates times the first time, beyond which all relaxation was missed


@dataclass(frozen=True, eq=False, repr=False)
class TwoStateFit(Stored):
    """The rates `away` from the counted state and `back` to it, per `time_unit`, with 95% `intervals`.

    If the fraction is that of dim cells, they are a landscape's `up` and `down`. `times`, `dish`, `measured`
    and `fitted` have an entry for each measurement, and `starts` has each dish's fraction at time 0.
    """

    DIMENSIONS: ClassVar = dict.fromkeys(("times", "dish", "measured", "fitted"), ("row",))

    away: float
    back: float
    intervals: dict[str, tuple[float, float]]
    growth: tuple[float, float]
    starts: dict[str, float]
    quantity: str
    time_unit: str
    times: Floats
    dish: Any
    measured: Floats
    fitted: Floats
    notes: tuple[str, ...] = ()
    version: str = __version__

    @property
    def error(self) -> float:
        """The root mean square of the residuals."""
        return float(np.sqrt(np.mean((self.measured - self.fitted) ** 2)))

    @property
    def steady_fraction(self) -> float:
        """Where every dish ends, growth included."""
        gap = self.growth[0] - self.growth[1]
        lead = gap - self.away - self.back
        return 2 * self.back / (math.sqrt(lead**2 + 4 * gap * self.back) - lead)

    def predict(self, start: Any, times: Any) -> Floats:
        """The fraction at each time, in a dish that begins at `start`."""
        return _fraction(self.away, self.back, self.growth[0] - self.growth[1], start, np.asarray(times))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"error": self.error, "steady_fraction": self.steady_fraction}

    def __repr__(self) -> str:
        rows = [[name, with_limits(getattr(self, name), self.intervals[name])] for name in ("away", "back")]
        growth = "{:.4g} in the counted state, {:.4g} in the other".format(*self.growth)
        rows += [
            ["growth", growth if self.growth[0] != self.growth[1] else "equal"],
            ["steady fraction", f"{self.steady_fraction:.3f}"],
            ["starts", ", ".join(f"{name} {start:.3g}" for name, start in self.starts.items())],
            ["residuals", f"{self.error:.2g} (root mean square of {len(self.times)})"],
        ]
        title = f"Two-state fit of {self.quantity}: rates per {self.time_unit}, with 95% intervals"
        return printable([title, *aligned(rows), *self.notes])


def fit_two_state(
    data: Any, *, growth: Any = None, starts: Mapping[str, float] | None = None, **columns: Any
) -> TwoStateFit:
    """Fit the rates of switching between two states to fractions measured after a sort.

    data: a table with a time, a dish and a fraction in each row; `columns` are those of `read_sorting`.
    growth: "equal", or the growth rates of the counted state and of the other, per unit of the table's time.
    starts: each dish's fraction at time 0. By default it is the table's; failing that, two dishes are taken
        for pure sorts.
    """
    from scipy.optimize import least_squares
    from scipy.special import stdtrit

    table = data if isinstance(data, Sorting) else read_sorting(data, **columns)
    rates = _growth(growth)
    first, notes = _starts(table, starts or {})
    later = table.times > 0
    times, dish, measured = table.times[later], table.dish[later], table.fraction[later]
    if len(times) < 3:
        raise CellNoiseError(f"two rates need at least 3 fractions after time 0, got {len(times)}")
    begun, span = np.array(list(first.values()))[dish], times.max()

    def residuals(logs: Floats, begun: Floats = begun) -> Floats:
        away, back = np.exp(logs)
        return _fraction(away, back, rates[0] - rates[1], begun, times) - measured

    bounds = math.log(_UNSEEN / span / 100), math.log(10 * _INSTANT / times.min())
    axis = np.linspace(*bounds, 26)[1:-1]
    guess = min((np.array([a, b]) for a in axis for b in axis), key=lambda logs: (residuals(logs) ** 2).sum())
    best = least_squares(residuals, guess, bounds=bounds, gtol=1e-14)
    found = np.exp(best.x)
    if found.sum() * times.min() > _INSTANT:
        raise CellNoiseError(
            f"the dishes had relaxed by the first measurement, at {times.min():g} ({table.time_unit}), so "
            "the rates cannot be told; measure sooner after the sort"
        )
    # Errors are found for the rates themselves, which stay meaningful when one is near zero.
    slopes, spare = np.asarray(best.jac) / found, len(times) - 2
    response = np.linalg.pinv(slopes.T @ slopes) @ slopes.T  # of each rate to each measurement
    # A start that was measured errs as the other fractions do, and moves its whole dish.
    carried = response * (residuals(best.x, begun + _NUDGE) - best.fun) / _NUDGE
    squares = (response**2).sum(axis=1)
    for at, name in enumerate(table.dishes):
        if name not in (starts or {}) and (rows := ((table.dish == at) & ~later).sum()):
            squares += carried[:, dish == at].sum(axis=1) ** 2 / rows
    variances = squares * 2 * best.cost / spare
    reach = stdtrit(spare, 0.975) * np.sqrt(variances)
    intervals = {}
    for name, rate, half in zip(("away", "back"), found.tolist(), reach.tolist(), strict=True):
        intervals[name] = max(rate - half, 0.0), rate + half
        if half >= rate or rate * span < _UNSEEN:
            notes.append(f"The rate {name} cannot be told from zero.")
    facts = rates, first, table.quantity, table.time_unit, times, dish, measured, measured + best.fun
    return TwoStateFit(float(found[0]), float(found[1]), intervals, *facts, tuple(notes))


def _fraction(away: float, back: float, gap: float, start: Any, times: Floats) -> Floats:
    """From the 2 × 2 exponential, divided by its cosh so that nothing overflows."""
    lean = (gap - away + back) / 2
    root = math.sqrt(lean**2 + away * back)
    reach = np.tanh(root * times) / root
    counted = start + reach * (lean * start + back * (1 - start))
    other = 1 - start + reach * (away * start - lean * (1 - start))
    return np.asarray(counted / (counted + other))


def _growth(growth: Any) -> tuple[float, float]:
    if isinstance(growth, str) and growth == "equal":
        return 0.0, 0.0
    if growth is None or isinstance(growth, str) or checks.numbers("growth", growth).shape != (2,):
        raise CellNoiseError(
            "unequal growth looks like switching, so say how the states grow: give two rates, the counted "
            "state's first, or growth='equal'"
        )
    return float(growth[0]), float(growth[1])


def _starts(table: Sorting, given: Mapping[str, float]) -> tuple[dict[str, float], list[str]]:
    for name in given:
        if name not in table.dishes:
            raise CellNoiseError(unknown("dish", name, table.dishes))
    starts, earliest = {}, []
    for at, name in enumerate(table.dishes):
        times, fractions = table.times[table.dish == at], table.fraction[table.dish == at]
        earliest.append(float(fractions[times == times.min()].mean()))
        if name in given:
            starts[name] = checks.number(f"the start of {name!r}", given[name], at_least=0, at_most=1)
        elif times.min() == 0:
            starts[name] = earliest[-1]
    if not starts and len(earliest) == 2 and earliest[0] != earliest[1]:
        pure = {
            name: float(value == max(earliest)) for name, value in zip(table.dishes, earliest, strict=True)
        }
        return pure, ["The table has no time 0, so both sorts are taken to be pure."]
    if missing := [repr(name) for name in table.dishes if name not in starts]:
        raise CellNoiseError(
            f"no fraction at time 0 for {listing(missing)}; add such rows, or give the starts"
        )
    return starts, []
