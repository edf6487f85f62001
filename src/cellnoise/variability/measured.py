"""Intrinsic and extrinsic noise of measured cells that carry two reporters."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.measurements.channel import Channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.executors import Executor
from cellnoise.runtime.seeds import Seed, resolve_seed, stream
from cellnoise.variability.measured_bootstrap import bootstrap
from cellnoise.variability.result import Figures, NoiseDecomposition

_LARGEST = 1e100  # whose square still fits a float
_FEWEST_CELLS = 10
_PAIRS_KEPT = 5000
_CLEAR_OF_ZERO = 4  # standard errors
_FEWEST_LIT = 15  # cells above 0 among counts, so that no resample is likely to lack them all


def decompose_reporters(
    first: ArrayLike,
    second: ArrayLike,
    *,
    background: float | Sequence[float] = 0.0,
    normalize: bool = True,
    unbiased: bool = False,
    resamples: int = 2000,
    rng: Seed = None,
    executor: Executor = None,
) -> NoiseDecomposition:
    """Split the noise of two measured reporters, with bootstrap errors and 95% intervals.

    first, second: one value for each cell, on the linear scale. Cells that lack either (NaN) are left out,
        and counted in `details["incomplete"]`. The result's mean and pairs are in the units of `first`.
    background: subtracted first; one value, or one for each channel.
    normalize: divide each channel by its mean. Without that, a difference in gain counts as intrinsic.
    unbiased: divide variances by n − 1. The default is n, as in the published formulas.
    rng: the seed of the resampling. The estimates themselves do not depend on it.
    executor: where to resample, as for `simulate`.
    """
    resamples = checks.whole_number("resamples", resamples, at_least=200, at_most=1e6)
    seed = resolve_seed(rng)
    names = _names(first, second)
    levels = _backgrounds(background)
    given = _paired(first, second, names)
    pairs = given.compress(~np.isnan(given).any(axis=0), axis=1) - levels[:, None]
    cells = pairs.shape[1]
    if cells < _FEWEST_CELLS:
        one, two = (~np.isnan(given)).sum(axis=1)
        raise CellNoiseError(
            f"at least {_FEWEST_CELLS} cells must have both values, got {cells} "
            f"({names[0]} has {one} values and {names[1]} has {two})"
        )
    means = np.array([_clear_mean(name, channel) for name, channel in zip(names, pairs, strict=True)])
    bessel = cells / (cells - 1) if unbiased else 1.0

    def figures(averages: Floats) -> Floats:
        a, b, aa, ab, bb = averages
        # Each resample has its own means, so their uncertainty is in the intervals too.
        mean_a, mean_b = 1 + a, 1 + b
        scale = 2 * mean_a * mean_b
        extrinsic = 2 * bessel * (ab - a * b) / scale
        ratio = mean_b / mean_a if normalize else means[0] / means[1]
        total = bessel * ((aa - a * a) * ratio + (bb - b * b) / ratio) / scale
        if not normalize:
            total += (ratio * mean_a - mean_b) ** 2 / (ratio * scale)
        return np.array([means[0] * mean_a, total - extrinsic, extrinsic, total])

    generator = np.random.default_rng(stream(seed, "bootstrap"))
    estimates = bootstrap(pairs / means[:, None], figures, resamples, generator, executor)
    value, stderr, low, high = (Figures(*row.tolist()) for row in estimates)
    kept = np.sort(generator.choice(cells, min(cells, _PAIRS_KEPT), replace=False))
    details = {
        "cells": cells,
        "incomplete": given.shape[1] - cells,
        "resamples": resamples,
        "seed": seed,
        "channels": list(names),
        "channel_means": means.tolist(),
        "background": levels.tolist(),
        "normalize": bool(normalize),
        "unbiased": bool(unbiased),
        **_out_of_range(first, second),
    }
    sample = pairs[:, kept].T * (means[0] / means if normalize else 1)
    return NoiseDecomposition(
        " and ".join(names), value, stderr, "measurement", details, sample, squared_limits=(low, high)
    )


def _out_of_range(first: object, second: object) -> dict[str, Any]:
    """Events at the ends of a cytometer's range keep their values, since leaving them out is no better."""
    if not isinstance(first, Channel) and not isinstance(second, Channel):
        return {}
    counts = [channel.counts if isinstance(channel, Channel) else {} for channel in (first, second)]
    found = {end: [own.get(end, 0) for own in counts] for end in ("saturated", "floored")}
    ends = [
        f"{count:,} events of {name} are {words}"
        for end, words in (("saturated", "saturated"), ("floored", "at the bottom of the range"))
        for name, count in zip(_names(first, second), found[end], strict=True)
        if count
    ]
    note = f"{', and '.join(ends)}. They count at the range's end, which understates the total noise."
    return {**found, **({"note": note} if ends else {})}


def _names(first: object, second: object) -> tuple[str, str]:
    """Flow channels and columns of a DataFrame bring their names."""
    one, two = (getattr(channel, "name", None) for channel in (first, second))
    if isinstance(one, str) and isinstance(two, str) and one != two:
        return one, two
    return "channel 1", "channel 2"


def _backgrounds(background: float | Sequence[float]) -> Floats:
    levels = np.atleast_1d(checks.numbers("background", background))
    if levels.shape not in ((1,), (2,)):
        raise CellNoiseError(f"background must be one number, or one for each channel, got {levels.size}")
    checks.number("background", np.abs(levels).max(), at_most=_LARGEST)
    return np.broadcast_to(levels, 2)


def _paired(first: Any, second: Any, names: tuple[str, str]) -> Floats:
    one, two = _channel(names[0], first), _channel(names[1], second)
    if len(one) != len(two):
        raise CellNoiseError(
            f"{names[0]} has {len(one)} values and {names[1]} has {len(two)}; give both for every cell, in "
            "the same order, with NaN where one is missing"
        )
    labels = [c.index for c in (first, second) if hasattr(c, "iloc")]
    if len(labels) == 2 and not labels[0].equals(labels[1]):
        raise CellNoiseError(
            "the two Series have different indexes, so their cells may not match; align them, or pass "
            "their .to_numpy() to pair them by position"
        )
    return np.array([one, two])


def _channel(name: str, values: Any) -> Floats:
    with located(name):
        try:
            channel: Floats = np.ma.asarray(values, dtype=np.float64).filled(np.nan)
        except (TypeError, ValueError) as error:
            raise CellNoiseError(f"expected numbers, got {reprlib.repr(values)} ({error})") from None
        if channel.ndim != 1:
            raise CellNoiseError(f"expected one value for each cell, got shape {channel.shape}")
        if (huge := np.abs(channel) > _LARGEST).any():
            at = int(huge.argmax())
            raise CellNoiseError(f"entry {at + 1} is {channel[at]}; correct it, or make it NaN")
    return np.asarray(channel)


def _clear_mean(name: str, channel: Floats) -> float:
    """Noise is relative to the mean, so a mean that could be zero leaves it undefined."""
    mean, error = float(channel.mean()), float(channel.std() / np.sqrt(len(channel)))
    lit = np.count_nonzero(channel)
    if mean > _CLEAR_OF_ZERO * error or (channel.min() >= 0 and lit >= min(_FEWEST_LIT, len(channel))):
        return mean
    remedy = "check the background, and that the values are on a linear scale"
    if lit and channel.min() == 0:
        remedy = f"measure more cells, since only {lit} have any"
    raise CellNoiseError(
        f"the mean of {name} is {mean:.3g} ± {error:.2g}, not clearly above 0, so its noise is not "
        f"defined; {remedy}"
    )
