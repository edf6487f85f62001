"""A fitted model: its parameters, what the data leave open, and how well it does."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cellnoise.fitting import quality
from cellnoise.fitting.samples import ASSUMED_CELLS
from cellnoise.fitting.solving import with_values
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError, listing
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from cellnoise.model import Model

_LOST = {
    "saturated": "saturated",
    "floored": "at the bottom of the range",
    "not_positive": "not positive",
    "gated_out": "gated out",
    "missing": "without a value",
}


class FittedSample(NamedTuple):
    """The cells observed and expected between `edges`, with an open bin at each end; or OFF and ON.

    kind: "counts", "fluorescence" or "on". events: how many were censored or left out.
    values: every parameter in this sample, fitted or not.
    """

    kind: str
    edges: Floats
    observed: Floats
    expected: Floats
    events: dict[str, int]
    values: dict[str, float]

    @property
    def misplaced(self) -> float:
        """The share of cells that the model puts in the wrong place."""
        return quality.misplaced(self.observed, self.expected)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Plotted):
    """The result of `fit`. A separate parameter is named with its condition, as in "kon[A=250]".

    intervals: 95%, from the profile likelihood. An end that the data do not set is 0, infinite or a bound.
    undetermined: parameters whose interval is open, or spans more than a factor of 100.
    combinations: their ratios and products that are determined, as (value, low, high).
    """

    parameters: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    undetermined: tuple[str, ...]
    combinations: dict[str, tuple[float, float, float]]
    samples: dict[str, FittedSample]
    deviance: float
    degrees_of_freedom: int
    p_value: float
    converged: bool
    species: str
    sampling: str | None
    assumed_cells: bool
    starts: int
    agreeing_starts: int
    solves: int
    seed: int
    version: str = __version__

    @property
    def log_likelihood(self) -> float:
        """Of the binned cells, without the multinomial coefficient."""
        return float(sum(s.observed @ np.log(s.expected / s.observed.sum()) for s in self.samples.values()))

    @property
    def aic(self) -> float:
        return 2 * len(self.parameters) - 2 * self.log_likelihood

    @property
    def quality(self) -> str:
        """One of "good", "close" (the test fails, but under 5% of cells are misplaced) and "poor"."""
        if self.p_value >= quality.REJECTED:
            return "good"
        return "poor" if max(s.misplaced for s in self.samples.values()) > quality.POOR else "close"

    @property
    def verdict(self) -> str:
        """How good the fit is, in words."""
        worst = max(self.samples, key=lambda label: self.samples[label].misplaced)
        share = f"{self.samples[worst].misplaced:.1%} of the cells" + f" in {worst}" * (len(self.samples) > 1)
        if self.quality == "poor":
            return f"The fit is poor: it misplaces {share}. Do not take its values for the cells' rates."
        if self.quality == "close":
            return f"The fit is close, but the misfit is more than chance: it misplaces {share}."
        if not self.degrees_of_freedom:
            return "The fit matches the data, but they are too few to test the model."
        return "The fit is good: the misfit is no more than chance would give."

    @property
    def misfit(self) -> str:
        """The deviance test, in words."""
        chance = f"p = {self.p_value:.2g}" if self.p_value > 1e-10 else "p < 1e-10"
        return f"Deviance {self.deviance:,.1f} on {self.degrees_of_freedom} degrees of freedom, {chance}"

    @property
    def cautions(self) -> dict[str, str]:
        """A sentence for each of "parameters", "intervals", "cells" and "search" that calls for care."""
        cautions = {}
        has_intervals = self.converged or self.quality != "poor"
        if self.undetermined and has_intervals:
            only = f", only {listing(self.combinations)}" * bool(self.combinations)
            cautions["parameters"] = (
                f"The data do not determine {listing(self.undetermined)}{only}. Fix what you know from "
                "elsewhere; a steady state sets only ratios of rates."
            )
        widening = quality.Test(self.deviance, self.degrees_of_freedom, self.p_value).dispersion ** 0.5
        if widening > 1 and has_intervals:
            cautions["intervals"] = (
                f"The intervals are widened {widening:.2g} times for the misfit, and still assume the model."
            )
        if self.assumed_cells:
            cautions["cells"] = f"ON fractions without a number of cells are taken as of {ASSUMED_CELLS:,}."
        if not self.converged:
            cautions["search"] = (
                "The search stopped short of a maximum; try other starting values, or raise max_states."
            )
        return cautions

    def applied_to(self, model: Model, condition: str | None = None) -> Model:
        """The model with the fitted values, as in one condition; by default the first."""
        label = next(iter(self.samples)) if condition is None else condition
        values = self.samples[checks.choice("condition", label, self.samples)].values
        try:
            return with_values(model, values)
        except KeyError as name:
            raise CellNoiseError(f"the fit has no value for {name}; give the model that was fitted") from None

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the histograms."""
        names = [*(field.name for field in fields(self)), "log_likelihood", "aic", "quality", "verdict"]
        samples = {
            label: {"kind": s.kind, "misplaced": s.misplaced, "events": s.events, "values": s.values}
            for label, s in self.samples.items()
        }
        return {name: getattr(self, name) for name in (*names, "cautions")} | {"samples": samples}

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        import xarray as xr

        tabled = ("parameters", "intervals", "samples")
        facts = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in tabled}
        facts["samples"] = {
            label: [part.tolist() if isinstance(part, np.ndarray) else part for part in sample]
            for label, sample in self.samples.items()
        }
        table = np.array([[value, *self.intervals[name]] for name, value in self.parameters.items()])
        columns = {name: ("parameter", table[:, at]) for at, name in enumerate(("value", "low", "high"))}
        return xr.Dataset(columns, {"parameter": list(self.parameters)}, {"facts": json.dumps(facts)})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        facts = json.loads(dataset.attrs["facts"])
        names, values, lows, highs = (
            dataset[n].values.tolist() for n in ("parameter", "value", "low", "high")
        )
        facts["parameters"] = dict(zip(names, values, strict=True))
        facts["intervals"] = dict(zip(names, zip(lows, highs, strict=True), strict=True))
        facts["undetermined"] = tuple(facts["undetermined"])
        facts["combinations"] = {name: tuple(figures) for name, figures in facts["combinations"].items()}
        facts["samples"] = {
            label: FittedSample._make(np.array(p, float) if isinstance(p, list) else p for p in parts)
            for label, parts in facts["samples"].items()
        }
        return cls(**facts)

    def parameter_rows(self) -> list[list[str]]:
        """The name, value, interval and any remark, for each parameter and combination."""
        figures = {name: (value, *self.intervals[name]) for name, value in self.parameters.items()}
        rows = []
        for name, (value, low, high) in (figures | self.combinations).items():
            note = "undetermined" * (name in self.undetermined) or "at a bound" * (value in (low, high))
            rows.append([name, f"{value:.4g}", f"{low:.4g} to {high:.4g}", note])
        return rows

    def sample_rows(self) -> list[list[str]]:
        """The label, cells, share misplaced and any remark, for each sample."""
        return [
            [label, f"{sample.observed.sum():,.0f}", f"{sample.misplaced:.1%}", _remark_on(sample)]
            for label, sample in self.samples.items()
        ]

    def __repr__(self) -> str:
        lines = [
            f"Fit of {self.species}. {self.verdict}",
            *aligned([["", "value", "95% interval", ""], *self.parameter_rows()]),
            *aligned([["", "cells", "misplaced", ""], *self.sample_rows()]),
            *self.cautions.values(),
            f"{self.misfit}; AIC {self.aic:,.1f}",
            f"{self.agreeing_starts} of {self.starts} starts reached this fit; {self.solves:,} solves, "
            f"seed {self.seed}",
        ]
        # Labels come from users' files, and must not act on a terminal.
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def compare_fits(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Named fits to the same data, the best by AIC first, with their Akaike weights."""
    import pandas as pd

    if not (isinstance(fits, Mapping) and fits and all(isinstance(fit, Fit) for fit in fits.values())):
        raise CellNoiseError("expected fits by name, as in compare_fits({'simple': one, 'bursty': other})")
    data = {
        name: sorted((s.edges.tobytes(), s.observed.tobytes()) for s in fit.samples.values())
        for name, fit in fits.items()
    }
    first = next(iter(data))
    if other := [name for name in data if data[name] != data[first]]:
        raise CellNoiseError(
            f"{first!r} and {other[0]!r} were fitted to different data, so their AICs cannot be compared; "
            "use the same samples, gates and blank, and a readout in both or in neither"
        )
    rows = {name: (len(fit.parameters), fit.deviance, fit.aic, fit.quality) for name, fit in fits.items()}
    table = pd.DataFrame(rows.values(), list(rows), ["parameters", "deviance", "aic", "quality"])
    table["delta_aic"] = table["aic"] - table["aic"].min()
    odds = np.exp(-table["delta_aic"] / 2)
    return table.assign(weight=odds / odds.sum()).sort_values("aic")


def _remark_on(sample: FittedSample) -> str:
    """An ON fraction beside the fitted one, or the events that were censored or left out."""
    if sample.kind == "on":
        cells = sample.observed.sum()
        return f"{sample.observed[1] / cells:.1%} ON, fitted {sample.expected[1] / cells:.1%}"
    shown = [
        key for key in _LOST if sample.events[key] and (key != "not_positive" or sample.kind != "counts")
    ]
    return ", ".join(f"{sample.events[key]:,} {_LOST[key]}" for key in shown)
