"""Whether the measurements bear out the landscape that was made of them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.building import valley
from cellnoise.landscape.checks import Check, matters
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.growth import estimate_growth
from cellnoise.landscape.inference.evidence import Evidence
from cellnoise.landscape.inference.sample import Sample
from cellnoise.landscape.timelapse.points import usable_points
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_DRIFT_TOLERANCE = 0.4
_MOST_AT_FLOOR, _FEWEST_AT_FLOOR, _FEWEST_LEVELS = 0.05, 10, 5
_MISFIT = 0.02  # a gap between cumulative distributions
_FLOOR, _FEWEST_AT_BARRIER = 3, 3  # times the lowest density, and events
_CLIFF = 10  # events in an end bin over all those beyond it
_GROWTH_TOLERANCE = 0.02  # of the mean rate of growth
_SLOWEST, _FASTEST = 0.2, 2  # given growth over that of the divisions; death makes it slower


def check_landscape(land: Landscape, evidence: Evidence, channel: Channel) -> tuple[Check, ...]:
    """The checks that need the landscape itself."""
    found = [
        check_drift(evidence.diffusion, land.force, evidence.gain),
        check_noise_floor(channel, land.coordinate.inverse(land.minima)),
        _check_mixture(land, evidence.sample),
        _check_barriers(land, evidence.sample),
    ]
    return (*found, _check_growth(land, evidence)) if evidence.growth is None else tuple(found)


def check_drift(diffusion: Diffusion, force: Callable[[Floats], Any], gain: Any = 1.0) -> Check:
    """Whether cells drift as a landscape's force says: the slope of their steps against it should be 1.

    force: dy/dt in the tracks' unit of time, at places y of the coordinate on the cytometer's scale.
    gain: what the cytometer reads for one unit of the microscope, or the result of `match_scale`.
    """
    gain = checks.positive("the gain", getattr(gain, "gain", gain))
    coordinate, sampling = diffusion.coordinate, diffusion.resampling()
    points = usable_points(diffusion.tracks, diffusion.detrended, curved=coordinate.power != 1)
    x = gain * points.value
    y = coordinate.forward(x)
    # The force is taken a frame before each step. Noise in a shared point would look like a restoring force.
    before = np.flatnonzero(points.piece[2:] == points.piece[:-2])
    step, dt = np.diff(y)[before + 1], np.diff(points.time)[before + 1]
    grid = np.linspace(np.quantile(y, 0.005), np.quantile(y, 0.995), 1000)
    push = np.interp(y[before], grid, np.broadcast_to(force(grid), grid.shape), np.nan, np.nan)
    kept = np.isfinite(push) & (dt <= 3 * np.quantile(dt, 0.75))
    before, step, dt, push = before[kept], step[kept], dt[kept], push[kept]
    probe = push
    if diffusion.cell_cycle.method != "none":  # a drift that all cells share went with the trend
        shared = x[before] ** coordinate.power
        probe = push - shared * (shared * push * dt).sum() / (shared**2 * dt).sum()
    seen, expected = (sampling.totals(points.piece[before], probe * v)[:, 0] for v in (step, push * dt))
    if not expected[0] > 1e-9 * (push**2 * dt).sum():
        return Check("drift", True, "not tested: the landscape has no force where the tracks are")
    ratio = float(seen[0] / expected[0])
    error = float(sampling.stderr((seen - ratio * expected) / expected[0]))
    statement = f"cells drift at {ratio:.2f} ± {error:.2f} times the rate that the landscape's force gives"
    failed = bool(matters(ratio - 1, error, _DRIFT_TOLERANCE))
    statement += "; the tracks and the steady state do not fit one landscape" * failed
    return Check("drift", not failed, statement, ratio, error)


def check_noise_floor(channel: Any, peaks: Any) -> Check:
    """Whether the dimmest of the `peaks`, given as intensities, is shaped by the instrument.

    It is if the events below it spill over zero or the bottom of the range, or it spans few integer levels.
    """
    channel, places = as_channel(channel), checks.numbers("the peaks", peaks)
    if not places.size:
        return Check("noise floor", True, "not tested: there is no peak")
    peak = float(places.min())
    lost = channel.floored | (channel.values <= 0)
    share = float(lost.sum() / max((lost | (channel.values <= peak)).sum(), 1))
    found = f"{share:.1%} of the events below the peak at {peak:.3g} are at or below 0 or out of range"
    failed = bool(share > _MOST_AT_FLOOR and lost.sum() >= _FEWEST_AT_FLOOR)
    if not failed and peak < _FEWEST_LEVELS * channel.step:
        failed, found = (
            True,
            f"the peak at {peak:.3g} is within {_FEWEST_LEVELS} of the detector's levels of 0",
        )
    found += "; its width, and so the rate of leaving it, reflects the instrument: raise the gain" * failed
    return Check("noise floor", not failed, found, share)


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


def _check_barriers(land: Landscape, sample: Sample) -> Check:
    """Rates go as the density at a barrier. Where no cells were seen, that is only the Gaussians' guess."""
    if len(land.minima) == 1:
        return Check("barrier", True, "not tested: there is none")
    data, counts = sample.histogram, []
    density = land.steady_density(data.centres)
    for wells in pairwise(land.minima):
        between = (data.centres > wells[0]) & (data.centres < wells[1])
        floor = between & (density <= _FLOOR * density[between].min(initial=np.inf))
        counts.append(int(data.counts[1:-1] @ floor))
    failed = min(counts) < _FEWEST_AT_BARRIER
    statement = f"{min(counts):,} events lie on the floor of the emptiest valley"
    statement += "; too few to show its depth, which sets the rates: measure more events" * failed
    return Check("barrier", not failed, statement, min(counts))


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
