"""A distribution as the Dataset that is saved, and back."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.model.parser import parse
from cellnoise.stationary import rows

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.stationary.distribution import Distribution

_LABELS = {"unit": "units", "basin": "basins", "stratum": "_strata"}
FACTS = ("method", "details", "error", "is_sample", "basin_weights_known", "version")


def to_dataset(dist: Distribution) -> xr.Dataset:
    """A variable for each species, beside the rows' weights and labels."""
    import xarray as xr

    # Species keep their names where no format can object, and the rest go by number.
    taken = {"state", "probability", "weight_in_basin", *_LABELS}
    columns = [
        name if name.isascii() and name.isidentifier() and name not in taken else f"species {number}"
        for number, name in enumerate(dist.species, 1)
    ]
    variables = dict(zip(columns, dist.states.T, strict=True))
    if dist.basin_weights_known:
        variables["probability"] = dist.probabilities
    else:
        labels = dist.mode_labels
        variables["weight_in_basin"] = dist._weights / rows.totals(labels, dist._weights)[labels]
    variables |= {name: labels for name, key in _LABELS.items() if (labels := getattr(dist, key)) is not None}
    about = {name: getattr(dist, name) for name in FACTS} | {
        "species": dict(zip(columns, dist.species, strict=True)),
        "definitions": {name: str(tree) for name, tree in dist.definitions.items()},
    }
    return xr.Dataset(
        {name: ("state", values) for name, values in variables.items()},
        attrs={"distribution": json.dumps(about, default=lambda number: number.tolist())},
    )


def stored_fields(dataset: xr.Dataset) -> dict[str, Any]:
    """The attributes of the distribution that `to_dataset` was called on."""
    about = json.loads(dataset.attrs["distribution"])
    species = tuple(about["species"].values())
    states = rows.checked_states(
        species, np.column_stack([dataset[name].values for name in about["species"]])
    )
    weights = dataset["probability" if about["basin_weights_known"] else "weight_in_basin"].values
    return {
        "species": species,
        "states": states,
        "_weights": rows.shares("the probabilities", weights, len(states), "states"),
        "definitions": {name: parse(text) for name, text in about["definitions"].items()},
        **{key: dataset[name].values for name, key in _LABELS.items() if name in dataset},
        **{name: about[name] for name in FACTS},
    }
