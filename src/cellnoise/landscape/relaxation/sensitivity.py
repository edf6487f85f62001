"""What the same data would imply with another D."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.relaxation.starts import as_starts
from cellnoise.runtime import checks

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.landscape.landscape import Landscape


def sensitivity(
    land: Landscape, factors: Any, starts: Any, times: Any, threshold: float | None
) -> xr.Dataset:
    """The gates, times and threshold stay those of the landscape as it is."""
    import xarray as xr

    factors = checks.ordered_times("the factors", np.unique(checks.numbers("the factors", factors)))
    starts = as_starts(land, starts)
    usual = land.relax(starts, times, threshold=threshold, intervals=False)
    others = [land.with_D(land.D * factor) for factor in factors]
    rates = [other.switching_rates() for other in others]
    sorts = [other.relax(starts, usual.times, threshold=usual.threshold, intervals=False) for other in others]
    return xr.Dataset(
        {
            "up": ("factor", [each.up for each in rates]),
            "down": ("factor", [each.down for each in rates]),
            "fraction": (("factor", "dish", "time"), np.array([sort.fraction for sort in sorts])),
        },
        coords={"factor": factors, "dish": list(usual.dishes), "time": usual.times},
        attrs={"time_unit": land.time_unit, "threshold": usual.threshold},
    )
