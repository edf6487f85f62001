"""A distribution in brief: as text, as plain data, and as a row of a sweep."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.runtime.wording import aligned, with_error
from cellnoise.stationary.saving import FACTS

if TYPE_CHECKING:
    from cellnoise.stationary.distribution import Distribution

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
        **{name: getattr(dist, name) for name in FACTS},
    }


def _moments(dist: Distribution) -> dict[str, Any]:
    return {
        statistic: {name: getattr(dist, statistic)(name) for name in dist.species}
        for statistic in ("mean", "std", "stderr")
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
