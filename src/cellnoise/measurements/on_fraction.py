"""The share of measured cells that are ON."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import Mixture, fit_mixture, refit
from cellnoise.estimation.valleys import find_shoulder, find_valley, peaks
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.measurements.outline import Outline
from cellnoise.runtime import checks, progress
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

_FEWEST_EVENTS = 50

# The ON fraction and the log10 threshold of a histogram, or of a resample of it.
Estimator = Callable[[Histogram], tuple[float, float]]


def on_fraction(
    values: Any,
    method: str = "mixture",
    *,
    components: int | None = None,
    threshold: float | None = None,
    resamples: int = 400,
    rng: Seed = None,
) -> MeasuredOnFraction:
    """The share of cells in the brighter of two populations, with a 95% interval.

    values: a flow channel, or one value for each cell on the linear scale. Those not positive are OFF.
    method: "mixture" fits Gaussians to the logarithms. "valley" counts cells above the lowest point between
        the two main peaks, or else above a shoulder. With one population there is no fraction: it is NaN.
    components: the mixture's size, by default chosen from the data. With 2, peaks that have merged count.
    threshold: count cells above this value instead, such as one found in another sample.
    rng: the seed of the resampling. The fraction itself does not depend on it.
    """
    method = checks.choice("method", method, ("mixture", "valley"))
    resamples = checks.whole_number("resamples", resamples, at_least=100, at_most=1e5)
    if components is not None and (method != "mixture" or threshold is not None):
        raise CellNoiseError("components are for the mixture method, without a threshold; leave them out")
    seed, channel = resolve_seed(rng), as_channel(values)
    if len(channel) < _FEWEST_EVENTS:
        raise CellNoiseError(f"an ON fraction needs at least {_FEWEST_EVENTS} cells, got {len(channel)}")
    data = channel.log_histogram()
    facts: dict[str, Any] = {"channel": channel.name, "counts": channel.counts, "histogram": data}
    facts["history"] = channel.history
    if threshold is not None:
        threshold = checks.positive("the threshold", threshold)
        fraction, interval = _above(channel, threshold)
        return MeasuredOnFraction(fraction, interval, threshold, "threshold", "given", **facts)

    outline = Outline(data, channel)
    facts["peaks"] = len(peaks(*outline.apply(outline.heights, data)))
    if method == "mixture":
        with located(channel.name):
            facts["mixture"] = fit_mixture(data, components)
        found = _by_mixture(outline, facts["mixture"], components == 2, facts["counts"])
    else:
        found = _by_valley(outline, data)
    if found is None:
        return MeasuredOnFraction(math.nan, (math.nan, math.nan), math.nan, method, "none", **facts)
    rule, estimate = found
    generator, fractions = np.random.default_rng(stream(seed, "bootstrap")), np.empty(resamples)
    for done in range(resamples):
        fractions[done] = estimate(data.resampled(generator))[0]
        progress.report("resampling", (done + 1) / resamples)
    low, high = np.quantile(fractions, [0.025, 0.975], method="weibull").tolist()
    fraction, border = estimate(data)
    return MeasuredOnFraction(
        fraction, (low, high), 10**border, method, rule, resamples=resamples, seed=seed, **facts
    )


def _above(channel: Channel, threshold: float) -> tuple[float, tuple[float, float]]:
    from scipy.stats import binomtest

    on = channel.values > threshold
    if unknown := int((channel.floored & on).sum() + (channel.saturated & ~on).sum()):
        raise CellNoiseError(
            f"{unknown:,} events of {channel.name} are out of range and could lie on either side of "
            f"{threshold:g}; choose a threshold between {channel.lower:g} and {channel.upper:g}"
        )
    low, high = binomtest(int(on.sum()), len(on)).proportion_ci(method="wilson")
    return float(on.mean()), (float(low), float(high))


def _by_valley(outline: Outline, data: Histogram) -> tuple[str, Estimator] | None:
    searches = (
        (find_valley, outline.heights),
        (find_valley, outline.broad_heights),
        (find_shoulder, outline.slopes),
    )
    for find, weights in searches:
        if border := find(*outline.apply(weights, data)):
            break
    else:
        return None

    def estimate(sample: Histogram) -> tuple[float, float]:
        return outline.cut(sample, border.place(weights @ sample.counts))

    return border.kind, estimate


def _by_mixture(
    outline: Outline, fit: Mixture, insist: bool, counts: dict[str, int]
) -> tuple[str, Estimator] | None:
    """Two Gaussians share out their overlap. More cannot be told apart by state, so they are cut."""
    border = find_valley(*outline.smoothed(fit, counts["events"]))

    def by_weight(sample: Histogram) -> tuple[float, float]:
        mixture = refit(sample, fit)
        on = int(mixture.means.argmax())
        alone = Mixture(mixture.weights * (np.arange(2) == on), mixture.means, mixture.sigmas)
        fraction = mixture.weights[on] - (counts["not_positive"] > 0) * alone.cdf(sample.edges[0])
        between = np.linspace(mixture.means.min(), mixture.means.max(), 500)
        odds = np.diff(np.log(mixture.densities(between) + 1e-300))
        equally_likely = between[np.abs(odds).argmin()]
        return float(fraction), float(equally_likely)

    if border is None:
        return ("weight", by_weight) if insist else None
    valley = outline.places[border.place(outline.of_mixture(fit))]
    if len(fit.means) == 2 and (insist or fit.means[0] < valley < fit.means[1]):
        return "weight", by_weight

    def by_cut(sample: Histogram) -> tuple[float, float]:
        return outline.cut(sample, border.place(outline.of_mixture(refit(sample, fit))))

    return "valley", by_cut
