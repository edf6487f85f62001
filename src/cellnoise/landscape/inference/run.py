"""A landscape and its bootstrap replicates, from a steady-state sample and tracks.

Each replicate refits the mixture to resampled events, and takes D, the gain and growth from one and the same
resample of the tracks.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import MOST_COMPONENTS, Mixture, fit_mixture, refit
from cellnoise.landscape.building import checked_ratio
from cellnoise.landscape.calibration import match_scale
from cellnoise.landscape.checks import check_lines
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.diffusion.estimate import estimate_diffusion
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.inference.debris import without_debris
from cellnoise.landscape.inference.evidence import Evidence
from cellnoise.landscape.inference.growth_steps import Steps
from cellnoise.landscape.inference.sample import Sample, binned
from cellnoise.landscape.inference.verdicts import check_landscape
from cellnoise.landscape.numerics.recipe import CORRECTIONS, Recipe
from cellnoise.landscape.numerics.terrain import THINNING, grid_for
from cellnoise.landscape.replicates import map_replicates
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.executors import Executor
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

Kind = TypeVar("Kind", bound="Landscape")

_FEWEST_EVENTS = 200
_LEFT_OUT = 1e-4  # the share of the mixture that may lie beyond each end of the grid


def infer(
    kind: type[Kind],
    intensities: Any,
    tracks: Any,
    growth: Any,
    correction: str,
    ratio: float | None,
    threshold: float | None,
    components: int | None,
    gain: float | None,
    resamples: int,
    rng: Seed,
    executor: Executor,
) -> Kind:
    seed, channel = resolve_seed(rng), as_channel(intensities, "intensity")
    resamples = checks.whole_number("resamples", resamples, at_least=40, at_most=2000)
    checks.choice("correction", correction, CORRECTIONS)
    if growth is None:
        raise CellNoiseError(
            "unequal growth can reverse the rates; give growth='tracks' or 'equal', or its rates"
        )
    if len(channel) < _FEWEST_EVENTS:
        raise CellNoiseError(f"a steady state needs at least {_FEWEST_EVENTS} cells, got {len(channel)}")
    diffusion = _diffusion(tracks, resamples, seed)
    coordinate, scale = diffusion.coordinate, match_scale(diffusion, channel, gain)
    size = 2 if correction == "reweight" and components is None else components
    sample, mixture = _fitted(channel, coordinate, size)
    if size is None:
        cells = without_debris(channel, sample, mixture, diffusion, scale.gain)
        if debris := len(channel) - len(cells):
            channel, (sample, mixture) = cells, _fitted(cells, coordinate, size)
            sample.counts["debris"] = debris
    data = sample.histogram
    ratio, known = checked_ratio(correction, ratio, mixture), (float(data.edges[0]), float(data.edges[-1]))
    y = _grid(mixture, known)
    generator = np.random.default_rng(stream(seed, "step"))
    steps = Steps(y, mixture, sample.resolved(coordinate), threshold, diffusion, resamples, generator)
    from_tracks = isinstance(growth, str) and growth == "tracks"
    rates, others, words, measured = steps.from_tracks(scale) if from_tracks else steps.given(growth)

    estimate = Recipe(
        y, mixture, coordinate.scale_diffusion(diffusion.D, scale.gain), rates, correction, ratio
    )
    diffusions = coordinate.scale_diffusion(diffusion.replicates, scale.replicates).clip(estimate.D / 1000)
    rivals = (mixture, mixture if size else _richer(data, mixture))

    def refitted(at: int) -> Mixture:
        return refit(data.resampled(np.random.default_rng(stream(seed, "density", at))), rivals[at % 2])

    replicates = [
        Recipe(y[::THINNING], again, float(diffusions[at]), others[at], correction, ratio)
        for at, again in enumerate(map_replicates(executor, refitted, range(resamples)))
    ]
    evidence = Evidence(sample, diffusion, scale.gain, measured, (*diffusion.checks, scale.check), seed)
    land = kind(estimate, coordinate, diffusion.time_unit, words, tuple(replicates), evidence)
    verdicts = evidence.checks + check_landscape(land, evidence, channel)
    return replace(land, evidence=replace(evidence, checks=verdicts))


def _fitted(channel: Channel, coordinate: Coordinate, components: int | None) -> tuple[Sample, Mixture]:
    sample = binned(channel, coordinate)
    with located(channel.name):
        return sample, fit_mixture(sample.histogram, components, most=MOST_COMPONENTS)


def _diffusion(tracks: Any, resamples: int, seed: int) -> Diffusion:
    if isinstance(tracks, Diffusion):
        diffusion = tracks
    else:
        diffusion = estimate_diffusion(tracks, resamples=max(resamples, 1000), rng=seed)
    if len(diffusion.replicates) < resamples:
        raise CellNoiseError(f"D has only {len(diffusion.replicates)} resamples; ask for no more than that")
    if math.isnan(diffusion.D):
        failed = check_lines(check for check in diffusion.checks if not check.passed)
        raise CellNoiseError(
            "\n".join(["the tracks are not simple diffusion, and give no D and no rates", *failed])
        )
    return diffusion


def _richer(data: Histogram, mixture: Mixture) -> Mixture:
    """With one more component. Half the replicates use it, since the chosen number is uncertain too."""
    try:
        return fit_mixture(data, len(mixture.means) + 1)
    except CellNoiseError:  # the data support no more
        return mixture


def _grid(mixture: Mixture, known: tuple[float, float]) -> Floats:
    """Somewhat beyond the data, and far enough to hold the censored cells."""
    whole, margin = grid_for(mixture), 0.3 * (known[1] - known[0])
    low, high = np.interp([_LEFT_OUT, 1 - _LEFT_OUT], mixture.cdf(whole), whole)
    return grid_for(mixture, min(low, known[0] - margin), max(high, known[1] + margin))
