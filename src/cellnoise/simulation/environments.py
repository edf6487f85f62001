"""Each cell's environment: its first values, and the tables from which the kernel moves it on.

A log-normal source is sampled exactly at evenly spaced knots and held between them, with the first
knot at a random phase. The parameter then has exactly the right distribution at every instant, in any
rate law, and its autocovariance is the true one joined by straight lines. So the bias is of second
order in the spacing however fast the network is. Joining the samples themselves by straight lines
would instead shave the variance, at first order.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.simulation.kernel.environment import CHANNEL, SERIES

KNOTS_PER_TAU = 32
MAX_KNOTS = 1e12
_MOST_SDS = 8.0  # further out, the quantiles of some distributions round to infinity


class Environments(NamedTuple):
    rows: dict[str, Any]  # starting values
    weights: Floats  # which undo any widening


def knot_spacing(source: LogNormalOU) -> float:
    """Strong noise decorrelates σ² times faster than its logarithm, and needs that many more knots."""
    return source.tau / (KNOTS_PER_TAU * max(1.0, source.sigma**2))


def check_environments(model: Model, cells: int | None, until: float) -> None:
    """Refuse a series without a path for each cell, and noise too fast to follow for so long."""
    for source in model.noise:
        if isinstance(source, Series) and cells is not None and len(source.paths) not in (1, cells):
            raise ModelError(
                f"the series for {source.parameter} has {len(source.paths)} paths, but the run has {cells} "
                f"cell(s); ask for cells={len(source.paths)}, or give one path for all"
            )
        if isinstance(source, LogNormalOU) and until > MAX_KNOTS * knot_spacing(source):
            raise ModelError(
                f"the noise on {source.parameters[0]} (tau={source.tau:g}) would change more than the "
                f"limit of {MAX_KNOTS:g} times before t = {until:g}; check that tau is in the model's units"
            )


def draw_environments(
    model: Model, seed: int | Integers, numbers: Integers, widening: Mapping[str, float] | None = None
) -> Environments:
    """The environments with the given numbers, at time 0.

    `widening` stretches the spread of some sources, named by their first parameter, so that their tails
    are sampled more often.
    """
    rows: dict[str, Any] = {}
    log_weights = np.zeros(len(numbers))
    for source in model.noise:
        first = source.parameters[0]
        if isinstance(source, Series):
            rows[f"{first}:path"] = numbers % len(source.paths)
            continue
        stretch = (widening or {}).get(first, 1.0)
        normals = seeds.normals(seed, f"start of {first}", numbers, len(source.parameters))
        mixing = source.mixing() if isinstance(source, LogNormalOU) else np.ones((1, 1))
        for normal in normals[mixing.diagonal() > 0] if stretch != 1 else ():
            log_weights += math.log(stretch) - 0.5 * (stretch**2 - 1) * normal**2
        normals *= stretch
        if isinstance(source, Static):
            rows[first] = source.at_normal(normals[0].clip(-_MOST_SDS, _MOST_SDS))
            continue
        due = knot_spacing(source) * seeds.uniforms(seed, f"phase of {first}", numbers)[0]
        for name, process, shares in zip(source.parameters, normals, mixing, strict=True):
            z = sum(share * normal for share, normal in zip(shares, normals, strict=True) if share)
            factor = np.exp(source.sigma * (z - 0.5 * source.sigma))
            rows |= {f"{name}:due": due, f"{name}:process": process, f"{name}:factor": factor}
    return Environments(rows, np.exp(log_weights))


def channel_table(model: Model, places: Mapping[str, int]) -> Any:
    """The kernel's table of the log-normal factors that change over time."""
    channels = []
    for source in model.noise:
        if isinstance(source, LogNormalOU) and source.tau < math.inf:
            spacing, mixing = knot_spacing(source), source.mixing()
            step = (
                spacing,
                math.exp(-spacing / source.tau),
                math.sqrt(-math.expm1(-2 * spacing / source.tau)),
            )
            for index, name in enumerate(source.parameters):
                shares = (mixing[index, index], mixing[-1, index], index > 0)
                channels.append((places[f"{name}:due"], *step, source.sigma, *shares))
    return np.array(channels, CHANNEL)


def series_tables(model: Model, places: Mapping[str, int]) -> tuple[Any, Floats]:
    """The kernel's list of series, and their times and values end to end."""
    series, pieces, size = [], [np.empty(0)], 0
    for source in model.noise:
        if isinstance(source, Series):
            length, linear = len(source.times), source.interpolation == "linear"
            series.append((places[f"{source.parameter}:passed"], size, size + length, length, linear))
            pieces += [source.times, source.values.ravel()]
            size += length + source.values.size
    return np.array(series, SERIES), np.concatenate(pieces)
