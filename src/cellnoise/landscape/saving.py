"""A landscape as labelled arrays. Its ingredients are saved, and all else is worked out again."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import Mixture
from cellnoise.landscape.checks import Check
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.growth import Growth
from cellnoise.landscape.inference.evidence import Evidence
from cellnoise.landscape.inference.sample import Sample
from cellnoise.landscape.numerics.recipe import Recipe
from cellnoise.landscape.storing import nested, part_of

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.landscape.landscape import Landscape


def to_dataset(land: Landscape) -> xr.Dataset:
    import xarray as xr

    recipe, evidence = land.estimate, land.evidence
    facts: dict[str, Any] = {"power": land.coordinate.power, "time_unit": land.time_unit}
    facts |= {"growth": land.growth_source, "correction": recipe.correction, "ratio": recipe.ratio}
    parts = {"estimate": _stacked((recipe,)).assign(potential=("node", land.potential(recipe.y)))}
    if land.replicates:
        parts["replicates"] = _stacked(land.replicates)
    if evidence:
        edges, counts = evidence.sample.histogram
        parts["sample"] = xr.Dataset({"top": ("bin", np.append(edges, np.inf)), "events": ("bin", counts)})
        parts["diffusion"] = evidence.diffusion.to_dataset()
        parts |= {"growth": evidence.growth.to_dataset()} if evidence.growth else {}
        facts |= {"sample": evidence.sample[1:], "gain": evidence.gain, "seed": evidence.seed}
        facts["checks"] = [check.to_dict() for check in evidence.checks]
    return nested(parts).assign_attrs(landscape=json.dumps(facts))


def from_dataset(
    dataset: xr.Dataset,
) -> tuple[Recipe, Coordinate, str, str, tuple[Recipe, ...], Evidence | None]:
    """The fields of a `Landscape`."""
    facts, evidence = json.loads(dataset.attrs["landscape"]), None
    (estimate,), replicates = (_recipes(part_of(dataset, name), facts) for name in ("estimate", "replicates"))
    if "sample" in facts:
        bins, growth, (name, counts, history, noise) = (
            part_of(dataset, "sample"),
            part_of(dataset, "growth"),
            facts["sample"],
        )
        evidence = Evidence(
            Sample(
                Histogram(bins["top"].values[:-1], bins["events"].values), name, counts, tuple(history), noise
            ),
            Diffusion.from_dataset(part_of(dataset, "diffusion")),
            facts["gain"],
            Growth.from_dataset(growth) if growth else None,
            tuple(Check(**check) for check in facts["checks"]),
            facts["seed"],
        )
    return estimate, Coordinate(facts["power"]), facts["time_unit"], facts["growth"], replicates, evidence


def _stacked(recipes: tuple[Recipe, ...]) -> xr.Dataset:
    import xarray as xr

    mixtures = np.zeros((len(recipes), 3, max(len(recipe.mixture.means) for recipe in recipes)))
    for parts, recipe in zip(mixtures, recipes, strict=True):
        parts[:, : len(recipe.mixture.means)] = recipe.mixture[:3]
    return xr.Dataset(
        {
            "y": ("node", recipes[0].y),
            "D": ("member", [recipe.D for recipe in recipes]),
            "growth": (("member", "node"), np.array([recipe.growth for recipe in recipes])),
            "mixture": (("member", "part", "component"), mixtures),
        }
    )


def _recipes(stack: xr.Dataset, facts: dict[str, Any]) -> tuple[Recipe, ...]:
    if not stack:
        return ()
    y, members = (
        stack["y"].values,
        zip(*(stack[name].values for name in ("mixture", "D", "growth")), strict=True),
    )
    return tuple(
        Recipe(
            y, Mixture(*parts[:, parts[0] > 0]), float(diffusion), growth, facts["correction"], facts["ratio"]
        )
        for parts, diffusion, growth in members
    )
