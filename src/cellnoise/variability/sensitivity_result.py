"""The result of a stochastic sensitivity analysis."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cellnoise.runtime.attempts import failure_text
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.runtime.wording import aligned, with_error
from cellnoise.variability.result import Figures, NoiseDecomposition

if TYPE_CHECKING:
    import xarray as xr

COMBINATIONS = ("independent", "shared")

_ROUNDING = 1e-12  # of the total η²: less added noise than this is none
_LEAST_Z = 3  # standard errors by which a ratio's denominator must be above 0
_TIED = 2  # standard errors of a difference


class Probe(NamedTuple):
    """The parameters that fluctuate in one trial, and how."""

    parameters: tuple[str, ...]
    kind: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class NoiseSensitivity(Plotted):
    """What each parameter's fluctuation does to a species. Index it by name, as in `result["extrinsic"]`.

    Over `parameter`: `mean`, `intrinsic`, `extrinsic` and `total` while it fluctuates, and `added`, the rise
    in extrinsic η² over the model as given. Over `parameter` and `partner`, if pairs were tried:
    `independent` and `shared`, each added(i, j) / (added(i) + added(j)). Every figure has a `…_stderr`.
    """

    table: xr.Dataset

    def __getitem__(self, name: str) -> xr.DataArray:
        if name not in self.table:
            remedy = f"{name} is only found with pairs=True" if str(name).startswith(COMBINATIONS) else ""
            raise CellNoiseError(remedy or unknown("figure", name, map(str, self.table)))
        return self.table[name]

    @property
    def ranking(self) -> list[str]:
        """The parameters, from the one that adds most noise. Any that failed come last."""
        order = np.argsort(-self["added"].values, kind="stable")
        return [str(name) for name in self["parameter"].values[order]]

    @property
    def has_pairs(self) -> bool:
        return "partner" in self.table.dims

    @property
    def failures(self) -> dict[str, str]:
        """Why each trial that failed did so."""
        names = self["parameter"].values
        found = dict(zip(map(str, names), self["parameter_failure"].values, strict=True))
        for kind in COMBINATIONS if self.has_pairs else ():
            texts = self[f"{kind}_failure"].values
            for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
                found[f"{names[i]} and {names[j]}, {kind}"] = texts[i, j]
        return {trial: str(text) for trial, text in found.items() if text}

    def to_dict(self) -> dict[str, Any]:
        """Plain data. Each list follows the order of `parameter`."""
        arrays = {str(name): array.values.tolist() for name, array in self.table.variables.items()}
        figures = {name: values for name, values in arrays.items() if not name.endswith("_failure")}
        return {**self.table.attrs, "ranking": self.ranking, **figures, "failures": self.failures}

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        return self.table.copy()

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        return cls(dataset)

    @property
    def title(self) -> str:
        return "Noise in {species} when a parameter fluctuates (cv {cv:g}, tau {tau:.4g})".format(
            **self.table.attrs
        )

    def _ranks(self) -> list[str]:
        """The places that each parameter of `ranking` could hold, given the errors."""
        ranked = self.table.sel(parameter=self.ranking)
        added = ranked["added"].values
        # The baseline's error is the same in all, so only each trial's own can part two of them.
        noise, error = ranked["extrinsic"].values, ranked["extrinsic_stderr"].values
        own = error * np.maximum(2 * noise, error)  # of η², undoing `NoiseDecomposition.stderr`
        doubt = _TIED * np.hypot.outer(own, own) + 1e-9 * abs(np.add.outer(added, added))
        is_above = np.subtract.outer(added, added) > doubt
        best, worst = 1 + is_above.sum(axis=0), np.isfinite(added).sum() - is_above.sum(axis=1)
        return [
            "-" if math.isnan(value) else f"{first}" if first == last else f"{first}-{last}"
            for value, first, last in zip(added, best, worst, strict=True)
        ]

    def __repr__(self) -> str:
        ranked = self.table.sel(parameter=self.ranking)
        columns = ("added", *Figures._fields)
        ranks = self._ranks()
        rows = [["rank", "", "added η²", *Figures._fields, "method"]]
        for place, name in enumerate(self.ranking):
            cells = [
                with_error(ranked[c].values[place], ranked[f"{c}_stderr"].values[place]) for c in columns
            ]
            rows.append([ranks[place], name, *cells, str(ranked["method"].values[place])])
        given = [
            with_error(self[f"baseline_{c}"].item(), self[f"baseline_{c}_stderr"].item()) for c in columns[1:]
        ]
        lines = [self.title, *aligned([*rows, ["", "(none)", "", *given, ""]])]
        if any("-" in rank[1:] for rank in ranks):
            lines.append(
                f"A range of ranks is a tie: added η² differs by at most {_TIED} standard errors"
                + "; a lower rtol may part them" * bool((self["added_stderr"] > 0).any())
            )
        for kind in COMBINATIONS if self.has_pairs else ():
            matrix = ranked.sel(partner=self.ranking)
            entries = zip(self.ranking, matrix[kind].values, matrix[f"{kind}_stderr"].values, strict=True)
            rows = [[name, *map(with_error, values, errors)] for name, values, errors in entries]
            lines += [
                f"Pairs, {kind}: added η² over the sum of each alone",
                *aligned([["", *self.ranking], *rows]),
            ]
        return "\n".join([*lines, *(f"Failed for {trial}: {text}" for trial, text in self.failures.items())])


def tabulate(
    baseline: NoiseDecomposition,
    outcomes: Mapping[Probe, NoiseDecomposition | Exception],
    attrs: dict[str, Any],
) -> NoiseSensitivity:
    """The result of some trials, whose errors are independent but for the baseline that all subtract."""
    import xarray as xr

    found = {probe: o for probe, o in outcomes.items() if isinstance(o, NoiseDecomposition)}
    singles = [probe for probe in outcomes if len(probe.parameters) == 1]
    names = [probe.parameters[0] for probe in singles]
    level, variance = baseline.squared.extrinsic, baseline.squared_stderr.extrinsic**2

    def rise(probe: Probe) -> tuple[float, float]:
        if probe not in found:
            return math.nan, math.nan
        added = found[probe].squared.extrinsic - level
        is_rounding = abs(added) < _ROUNDING * baseline.squared.total
        return 0.0 if is_rounding else added, found[probe].squared_stderr.extrinsic ** 2

    added, spread = np.array(list(map(rise, singles))).T
    arrays: dict[str, Any] = {
        "added": ("parameter", added),
        "added_stderr": ("parameter", np.sqrt(spread + variance)),
    }
    for name in Figures._fields:
        values = [getattr(found[p], name) if p in found else math.nan for p in singles]
        errors = [getattr(found[p].stderr, name) if p in found else math.nan for p in singles]
        arrays |= {name: ("parameter", values), f"{name}_stderr": ("parameter", errors)}
        arrays[f"baseline_{name}"] = getattr(baseline, name)
        arrays[f"baseline_{name}_stderr"] = float(getattr(baseline.stderr, name))
    arrays["method"] = ("parameter", [found[p].method if p in found else "" for p in singles])
    arrays["parameter_failure"] = ("parameter", [failure_text(outcomes[probe]) for probe in singles])

    coords, dims = {"parameter": names}, ("parameter", "partner")
    for kind in COMBINATIONS if len(outcomes) > len(singles) else ():
        both, both_spread = np.full((2, len(names), len(names)), np.nan)
        texts = np.full(both.shape, "", object)
        for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
            probe, mirrored = Probe((names[i], names[j]), kind), ([i, j], [j, i])
            both[mirrored], both_spread[mirrored] = rise(probe)
            texts[mirrored] = failure_text(outcomes[probe])
        apart, apart_spread = np.add.outer(added, added), np.add.outer(spread, spread)
        apart[~(apart > _LEAST_Z * np.sqrt(apart_spread + 4 * variance))] = np.nan
        ratio = both / apart
        error = np.sqrt(both_spread + ratio**2 * apart_spread + (2 * ratio - 1) ** 2 * variance) / apart
        arrays |= {kind: (dims, ratio), f"{kind}_stderr": (dims, error), f"{kind}_failure": (dims, texts)}
        coords["partner"] = names
    return NoiseSensitivity(
        xr.Dataset(arrays, coords, {"species": baseline.species, **attrs, "version": baseline.version})
    )
