"""The ON fraction of a measured sample."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import Mixture
from cellnoise.measurements.channel import describe_counts
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.version import __version__

if TYPE_CHECKING:
    import xarray as xr

_PARTS = ("weights", "means", "sigmas")
_FACTS = ("method", "rule", "channel", "counts", "history", "peaks", "resamples", "seed", "version")
_RULES = {
    "weight": "the weight of the brighter of two Gaussians, which are equally likely at {:.4g}",
    "valley": "cells above the valley at {:.4g}",
    "shoulder": "cells above a shoulder at {:.4g}; there is no second peak",
    "given": "cells above the given threshold of {:.4g}",
}
_REMEDIES = {"mixture": "give a threshold, or ask for 2 components", "valley": "give a threshold"}


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredOnFraction(Plotted):
    """The share of ON cells, its 95% interval, and the threshold on the linear scale.

    `rule` says how the cells were divided: "weight", "valley", "shoulder", "given", or "none" if they are
    one population, when the figures are NaN. `histogram` and `mixture` are of log10 values.
    """

    fraction: float
    interval: tuple[float, float]
    threshold: float
    method: str
    rule: str
    channel: str
    counts: dict[str, int]
    history: tuple[str, ...]
    histogram: Histogram
    mixture: Mixture | None = None
    peaks: int = 0  # that stand clear in the histogram, if they were sought
    resamples: int = 0
    seed: int | None = None
    version: str = __version__

    @property
    def unimodal(self) -> bool:
        """Whether no second population was found."""
        return self.rule == "none"

    @property
    def verdict(self) -> str:
        """The result in one line."""
        if self.unimodal:
            return "one population, so no ON fraction"
        return "{:.2%} ON (95%: {:.2%} to {:.2%})".format(self.fraction, *self.interval)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the histogram."""
        mixture = self.mixture and {name: getattr(self.mixture, name).tolist() for name in _PARTS}
        figures = {
            name: getattr(self, name) for name in ("fraction", "interval", "threshold", "unimodal", *_FACTS)
        }
        return figures | {"mixture": mixture}

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        import xarray as xr

        dataset = xr.Dataset(
            {
                "value": ("quantity", [self.fraction, *self.interval, self.threshold]),
                "log10_top": ("bin", np.append(self.histogram.edges, np.inf)),
                "events": ("bin", self.histogram.counts),
            },
            coords={"quantity": ["fraction", "low", "high", "threshold"]},
            attrs={"facts": json.dumps({name: getattr(self, name) for name in _FACTS})},
        )
        if self.mixture is None:
            return dataset
        parts = {name: ("component", getattr(self.mixture, name)) for name in _PARTS}
        return dataset.assign(parts).assign_attrs(log_likelihood=self.mixture.log_likelihood)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        fraction, low, high, threshold = dataset["value"].values.tolist()
        facts = json.loads(dataset.attrs["facts"])
        facts["history"] = tuple(facts["history"])
        facts["histogram"] = Histogram(dataset["log10_top"].values[:-1], dataset["events"].values)
        if "component" in dataset.dims:
            weights, means, sigmas = (dataset[name].values for name in _PARTS)
            facts["mixture"] = Mixture(weights, means, sigmas, dataset.attrs["log_likelihood"])
        return cls(fraction, (low, high), threshold, **facts)

    def __repr__(self) -> str:
        if self.unimodal:
            how = f"no second peak stands clear; to divide the cells anyway, {_REMEDIES[self.method]}"
        else:
            how = _RULES[self.rule].format(self.threshold)
        if self.peaks > 2:
            how += f"; but there are {self.peaks} peaks, so check the plot, and give a threshold if need be"
        method = f"a mixture of {len(self.mixture.means)} on the log scale" if self.mixture else self.method
        resampling = f", {self.resamples:,} resamples, seed {self.seed}" * bool(self.resamples)
        lines = [how, f"by {method}{resampling}", describe_counts(self.counts), *self.history]
        return "\n  ".join([f"{self.channel}: {self.verdict}", *lines])
