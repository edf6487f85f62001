"""A distribution as text, as plain data, and as the Dataset that is saved."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.model.parser import parse
from cellnoise.runtime.wording import aligned, with_error
from cellnoise.stationary import rows

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.stationary.distribution import Distribution

_LABELS = {"unit": "units", "basin": "basins", "stratum": "_strata"}
_FACTS = ("method", "details", "error", "is_sample", "basin_weights_known", "version")
_MOST_SPECIES, _MOST_MODES = 12, 6


def summary(dist: Distribution) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in dist.species:
        for statistic in ("mean", "std"):
            figures[f"{statistic}_{name}"] = getattr(dist, statistic)(name)
            figures[f"{statistic}_{name}_stderr"] = dist.stderr(name, statistic)
    return figures | {"truncation_error": np.nan if dist.error is None else dist.error, "method": dist.method}


def to_dict(dist: Distribution) -> dict[str, Any]:
    """Figures that need unknown weights are None."""
    known = dist.basin_weights_known
    weights = dist.mode_weights.tolist() if known else None
    return {
        "species": list(dist.species),
        **(_moments(dist) if known else dict.fromkeys(("mean", "std", "stderr"))),
        "modes": [_moments(mode) for mode in dist.modes],
        "mode_weights": weights,
        "mode_weights_stderr": dist.mode_weights_stderr.tolist() if known else None,
        "rows": len(dist.states),
        **{name: getattr(dist, name) for name in _FACTS},
    }


def _moments(dist: Distribution) -> dict[str, Any]:
    return {
        statistic: {name: getattr(dist, statistic)(name) for name in dist.species}
        for statistic in ("mean", "std", "stderr")
    }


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
    about = {name: getattr(dist, name) for name in _FACTS} | {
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
        **{name: about[name] for name in _FACTS},
    }


def described(dist: Distribution) -> str:
    """What it is, each species' mean and SD, and the modes if there are several."""
    size = f"{len(dist.states):,} {'sample' if dist.is_sample else 'state'}{'s' * (len(dist.states) > 1)}"
    error = "" if dist.error is None else f", truncation error {dist.error:.2g}"
    lines, names = [f"Distribution by {dist.method}: {size}{error}"], dist.species[:_MOST_SPECIES]
    if dist.basin_weights_known:
        table = [
            [n, with_error(dist.mean(n), dist.stderr(n)), with_error(dist.std(n), dist.stderr(n, "std"))]
            for n in names
        ]
        lines += aligned([["", "mean", "SD"], *table])
    if len(dist.modes) > 1 or not dist.basin_weights_known:
        modes = dist.modes[:_MOST_MODES]
        weights = ["unknown"] * len(modes)
        if dist.basin_weights_known:
            weights = list(map(with_error, dist.mode_weights, dist.mode_weights_stderr))[:_MOST_MODES]
        table = [[n, *(f"{mode.mean(n):.4g} ({mode.std(n):.3g})" for mode in modes)] for n in names]
        lines.append(f"{len(dist.modes)} mode{'s' * (len(modes) > 1)}, with each species' mean (SD)")
        lines += aligned([["", *(f"modes[{i}]" for i in range(len(modes)))], ["weight", *weights], *table])
    if hidden := len(dist.species) - len(names):
        lines.append(f"  and {hidden:,} more species")
    if not dist.basin_weights_known:
        lines.append("The modes did not exchange cells; give their weights with with_weights([...]).")
    if note := dist.details.get("note"):
        lines.append(note)
    return "\n".join(lines)
