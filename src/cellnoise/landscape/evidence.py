"""The measurements behind a landscape, and whether they bear it out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellnoise.landscape.building import valley
from cellnoise.landscape.checks import Check, check_drift, check_lines, check_noise_floor, matters
from cellnoise.landscape.diffusion_result import Diffusion
from cellnoise.landscape.growth import Growth, estimate_growth
from cellnoise.landscape.sample import Sample
from cellnoise.measurements.channel import Channel
from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_MISFIT = 0.02  # a gap between cumulative distributions
_CLIFF = 10  # events in an end bin over all those beyond it
_GROWTH_TOLERANCE = 0.02  # of the mean rate of growth
_SLOWEST, _FASTEST = 0.2, 2  # given growth over that of the divisions; death makes it slower


@dataclass(frozen=True, eq=False)
class Evidence:
    """`gain` is the cytometer's reading over the microscope's. `growth` is None if it was given."""

    sample: Sample
    diffusion: Diffusion
    gain: float
    growth: Growth | None
    checks: tuple[Check, ...]
    seed: int

    @property
    def warnings(self) -> tuple[str, ...]:
        failed = [check for check in self.checks if not check.passed]
        cause = "The data contradict the model" if self.diffusion.passed else "Not simple diffusion"
        return (f"{cause}: do not trust the figures below", *check_lines(failed)) if failed else ()


def check_landscape(land: Landscape, evidence: Evidence, channel: Channel) -> tuple[Check, ...]:
    """The checks that need the landscape itself."""
    found = [
        check_drift(evidence.diffusion, land.force, evidence.gain),
        check_noise_floor(channel, land.coordinate.inverse(land.minima)),
        _check_mixture(land, evidence.sample),
    ]
    return (*found, _check_growth(land, evidence)) if evidence.growth is None else tuple(found)


def _check_mixture(land: Landscape, sample: Sample) -> Check:
    data, mixture = sample.histogram, land.estimate.mixture
    for end, (beyond, last) in zip(
        land.coordinate.inverse(land.known), (data.counts[:2], data.counts[:-3:-1]), strict=True
    ):
        if last > max(_CLIFF * beyond, data.counts[1:-1].max() / _CLIFF, 2 * _CLIFF):
            statement = (
                f"the sample stops short at {end:.3g}, which looks like a wall; do not gate on the reporter"
            )
            return Check("mixture", False, statement)
    gap = float(np.abs(data.counts[:-1].cumsum() / data.total - mixture.cdf(data.edges)).max())
    failed = bool(gap > max(_MISFIT, 1.95 / np.sqrt(data.total)))  # Kolmogorov's limit at 0.001
    statement = f"the fitted and measured cumulative distributions differ by up to {gap:.1%}"
    return Check("mixture", not failed, statement + "; try more components" * failed, gap)


def _check_growth(land: Landscape, evidence: Evidence) -> Check:
    """Growth that was given or declared, against the divisions in the tracks."""
    recipe, resolved = land.estimate, evidence.sample.resolved(land.coordinate)
    place = valley(recipe.mixture, resolved) or float(np.interp(0.5, recipe.below, recipe.y))
    border = float(land.coordinate.inverse(place))
    try:
        seen = estimate_growth(evidence.diffusion, border / evidence.gain)
    except CellNoiseError:
        return Check("growth", True, "not tested: the tracks have too few divisions")
    low, high = (
        np.average(recipe.growth, weights=recipe.steady * side)
        for side in (recipe.y < place, recipe.y >= place)
    )
    share = float(np.interp(place, recipe.y, recipe.below))
    given, divisions = (
        share * dim + (1 - share) * bright for dim, bright in ((low, high), (seen.low, seen.high))
    )
    if given > 0 and not _SLOWEST < given / divisions < _FASTEST:
        statement = (
            f"the tracks' divisions show growth at {divisions:.2g} per {land.time_unit}; "
            f"{given:.2g} was given; check its unit, and give ln 2 over the doubling time"
        )
        return Check("growth", False, statement, divisions)
    error = float(np.std(seen.replicates[:, 1] - seen.replicates[:, 0]))
    failed = bool(
        matters(seen.difference - (high - low), error, _GROWTH_TOLERANCE * (seen.low + seen.high) / 2)
    )
    statement = (
        f"in the tracks, cells above {border:.3g} grow faster by {seen.difference:.2g} ± {error:.2g} per "
        f"{land.time_unit}; {high - low:.2g} was given"
    )
    statement += "; check the rates and their unit, or take them from the tracks" * failed
    return Check("growth", not failed, statement, seen.difference, error)
