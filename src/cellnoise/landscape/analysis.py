"""Everything that a landscape says, as one result."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.landscape import description
from cellnoise.landscape.landscape import Landscape
from cellnoise.landscape.rates import SwitchingRates, WaitingTimes
from cellnoise.landscape.relaxation.result import Relaxation
from cellnoise.landscape.sorting import Sorting, read_sorting
from cellnoise.landscape.storing import nested, part_of, printable
from cellnoise.measurements.time_units import UNNAMED
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.runtime.executors import Executor
from cellnoise.runtime.seeds import Seed
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    import xarray as xr

_PARTS: dict[str, Any] = {
    "landscape": Landscape,
    "rates": SwitchingRates,
    "waiting": WaitingTimes,
    "relaxation": Relaxation,
}
_FACTORS = (0.5, 0.9, 1.1, 2.0)


@dataclass(frozen=True, eq=False, repr=False)
class LandscapeAnalysis(Plotted):
    """A landscape with its rates, waiting times and a predicted sort.

    `sensitivity` is as `Landscape.sensitivity_to_D` gives it. `predicted` has a fraction for each of the
    `measured` ones. `label` says what the data are, if that needs saying.
    """

    landscape: Landscape
    rates: SwitchingRates
    waiting: WaitingTimes
    relaxation: Relaxation
    sensitivity: xr.Dataset
    measured: Sorting | None = None
    predicted: Floats | None = None
    label: str = ""

    @property
    def errors(self) -> dict[str, float]:
        """For each measured dish, the root mean square of measured less predicted fractions."""
        if self.measured is None or self.predicted is None:
            return {}
        squares, dish = (self.measured.fraction - self.predicted) ** 2, self.measured.dish
        return {
            name: float(np.sqrt(squares[dish == at].mean())) for at, name in enumerate(self.measured.dishes)
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes."""
        figures = {"label": self.label, "warnings": self.landscape.warnings}
        figures |= {name: getattr(self, name).to_dict() for name in _PARTS}
        sensitivity = {name: array.values.tolist() for name, array in self.sensitivity.variables.items()}
        return figures | {"sensitivity": sensitivity, "errors": self.errors}

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        import xarray as xr

        parts = {name: getattr(self, name).to_dataset() for name in _PARTS}
        parts["sensitivity"] = self.sensitivity.drop_vars("dish")
        if self.measured:
            columns = {name: ("row", getattr(self.measured, name)) for name in Sorting._fields[:3]}
            columns["predicted"] = "row", self.predicted
            parts["measured"] = xr.Dataset(columns, attrs={"facts": json.dumps(self.measured[3:])})
        return nested(parts).assign_attrs(label=self.label)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        parts = {name: kind.from_dataset(part_of(dataset, name)) for name, kind in _PARTS.items()}
        parts["sensitivity"] = part_of(dataset, "sensitivity").assign_coords(
            dish=list(parts["relaxation"].dishes)
        )
        if table := part_of(dataset, "measured"):
            dishes, quantity, unit = json.loads(table.attrs["facts"])
            times, dish, fraction = (table[name].values for name in Sorting._fields[:3])
            parts["measured"] = Sorting(times, dish, fraction, tuple(dishes), quantity, unit)
            parts["predicted"] = table["predicted"].values
        return cls(**parts, label=dataset.attrs["label"])

    def __repr__(self) -> str:
        rows = [["", "up", "down", "largest change in a fraction"]]
        for factor in self.sensitivity["factor"].values:
            case = self.sensitivity.sel(factor=factor)
            rates = (f"{float(case[way]):.3g}".replace("nan", "no rate") for way in ("up", "down"))
            change = np.abs(case["fraction"].values - self.relaxation.fraction).max()
            rows.append([f"D × {factor:g}", *rates, f"{change:.2f}"])
        errors = [[name, f"{error:.3f}"] for name, error in self.errors.items()]
        waiting, sort = (
            [line for line in part.lines() if line not in self.rates.notes]
            for part in (self.waiting, self.relaxation)
        )
        blocks = [
            [self.label] * bool(self.label),
            list(self.landscape.warnings),
            self.rates.lines(),
            waiting * bool(np.isfinite(self.waiting.cell).any()),
            sort,
            ["Measured less predicted fractions (root mean square)", *aligned(errors)] * bool(errors),
            ["If D were wrong", *aligned(rows)],
            description.lines(self.landscape),
        ]
        return "\n\n".join(printable(block) for block in blocks if block)


def analyse_landscape(
    landscape: Landscape,
    starts: Any = None,
    times: Any = None,
    *,
    threshold: float | None = None,
    purity: float | None = 0.9,
    measured: Any = None,
    method: str = "fokker-planck",
    rng: Seed = None,
    label: str = "",
    executor: Executor = None,
) -> LandscapeAnalysis:
    """Rates, waiting times, a predicted sort and its sensitivity to D. The arguments are those of `relax`.

    measured: fractions below the threshold, as for `read_sorting`, in dishes named as in `starts`.
    """
    table = predicted = None
    if measured is not None:
        table = measured if isinstance(measured, Sorting) else read_sorting(measured)
        if table.time_unit == UNNAMED != landscape.time_unit:
            raise CellNoiseError(
                "the measured times have no unit; put it in their heading, as in 'time (day)'"
            )
        table = table.in_unit(landscape.time_unit)
        predicted = _predicted(landscape, table, starts, threshold)
        if times is None and table.times.max() > 0:
            times = np.linspace(0, table.times.max(), 41)
    relaxation = landscape.relax(
        starts, times, threshold=threshold, purity=purity, method=method, rng=rng, executor=executor
    )
    sensitivity = landscape.sensitivity_to_D(_FACTORS, starts, relaxation.times, threshold)
    parts = landscape.switching_rates(), landscape.waiting_times(executor=executor), relaxation, sensitivity
    return LandscapeAnalysis(landscape, *parts, table, predicted, label)


def _predicted(landscape: Landscape, table: Sorting, starts: Any, threshold: float | None) -> Floats:
    """A fraction for each row of the table."""
    when, column = np.unique(table.times, return_inverse=True)
    course = landscape.relax(starts, when, threshold=threshold, intervals=False)
    for name in table.dishes:
        if name not in course.dishes:
            problem = unknown("dish", name, course.dishes)
            raise CellNoiseError(f"each measured dish needs a gate or a sample of its name: {problem}")
    rows = np.array([course.dishes.index(name) for name in table.dishes])[table.dish]
    predicted: Floats = course.fraction[rows, column]
    miss, flipped = (np.abs(shares - predicted).mean() for shares in (table.fraction, 1 - table.fraction))
    if miss > max(0.5, 5 * flipped):
        raise CellNoiseError(
            f"{table.quantity!r} looks like the share of cells above {course.threshold:.4g}; "
            "give the share below it"
        )
    return predicted
