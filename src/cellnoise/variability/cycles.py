"""The period and amplitude of an oscillator, from the peaks of simulated cells.

Peaks are sought in the square root of a path, where weak cycles still show. It is smoothed over about a
tenth of a period, which is first read roughly from the autocorrelation.
"""

import math
from itertools import pairwise

import numpy as np
import xarray as xr

from cellnoise.model import Model, check_model
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.runtime.seeds import Seed
from cellnoise.simulation.run import simulate

_TIMES = 4000
_SETTLING = 0.2  # the share of a run that is left out, while cells forget their start
_FEWEST_CELLS, _FEWEST_CYCLES, _FEWEST_TIMES_IN_A_CYCLE = 10, 5, 20
_LEAST_REBOUND = 0.05
_PROMINENCE = 0.1  # of the usual cell's range
_MOST_DOUBT = 0.05  # how far the period may move when the smoothing is halved


def cycles(
    model: Model,
    species: str,
    until: float,
    *,
    cells: int = 200,
    method: str = "auto",
    rng: Seed = None,
    threads: int | None = None,
) -> xr.Dataset:
    """The mean and CV, over all cells' cycles, of their length and of their height from trough to peak."""
    check_model(model)
    until = checks.positive("until", until)
    cells = checks.whole_number("cells", cells, at_least=_FEWEST_CELLS)
    species = checks.choice("species", species, [*model.species, *model.rules])
    times, step = np.linspace(_SETTLING * until, until, _TIMES, retstep=True)
    runs = simulate(model, times, cells=cells, species=[species], method=method, rng=rng, threads=threads)
    result = xr.Dataset(attrs={"species": species} | runs.attrs)
    figures = measure_cycles(species, runs[species].values) * [step, 1, 1, 1]
    for name, pair in zip(("period", "period_cv", "amplitude", "amplitude_cv"), figures.T, strict=True):
        result[name], result[f"{name}_stderr"] = pair
    result["period"].attrs = runs["time"].attrs
    return result


def measure_cycles(species: str, paths: Floats) -> Floats:
    """The four figures, with the period in steps, above their standard errors by a jackknife over cells."""
    width = _rough_period(species, paths) / 10
    sums = _sums(paths, width)
    total = sums.sum(axis=0)
    if not abs(_sums(paths, width / 2)[:, 0].sum() - total[0]) < _MOST_DOUBT * total[0]:
        raise ConvergenceError(
            f"the cycles of {species} are too irregular to be counted; try another species of the oscillator"
        )
    with np.errstate(invalid="ignore"):  # if one cell has all the cycles, the errors are unknown
        errors = _figures((total - sums).T).std(axis=1) * math.sqrt(len(paths) - 1)
    return np.array([_figures(total), errors])


def _rough_period(species: str, paths: Floats) -> int:
    """Any noisy species has peaks, but only an oscillator's autocorrelation falls and then rises again."""
    curves = np.array([_autocorrelation(path)[: len(path) // _FEWEST_CYCLES] for path in paths])
    mean = curves.mean(axis=0)
    risen = mean - np.minimum.accumulate(mean)
    period = int(np.argmax(risen >= 0.9 * risen.max()))  # near the first peak, though a later one be higher
    rebounds = curves[:, period] - curves[:, np.argmin(mean[: period + 1])]
    if not rebounds.mean() > _LEAST_REBOUND + 4 * rebounds.std(ddof=1) / math.sqrt(len(paths)):
        raise ConvergenceError(
            f"{species} shows no clear rhythm; if it oscillates, set until to about 30 periods, or add cells"
        )
    if period < _FEWEST_TIMES_IN_A_CYCLE or mean[1] < 0.5:
        raise ConvergenceError(f"{species} changes too fast to follow in a run this long; lower until")
    return period


def _autocorrelation(path: Floats) -> Floats:
    covariances = np.fft.irfft(np.abs(np.fft.rfft(path - path.mean(), 2 * len(path))) ** 2)
    return np.asarray(covariances / (covariances[0] or 1))


def _sums(paths: Floats, width: float) -> Floats:
    """For each cell, the weighted sums over its cycles of 1, length, length², height and height²."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks

    smoothed = gaussian_filter1d(np.sqrt(paths - paths.min(axis=1, keepdims=True)), width)
    prominence = _PROMINENCE * np.ptp(np.percentile(smoothed, [5, 95], axis=1), axis=0).mean()
    sums = []
    for path, smooth in zip(paths, smoothed, strict=True):
        peaks = find_peaks(smooth, prominence=prominence)[0]
        rise, fall = smooth[peaks] - smooth[peaks - 1], smooth[peaks] - smooth[peaks + 1]
        lengths = np.diff(peaks + (rise - fall) / (2 * (rise + fall) + 1e-300))  # the top of a parabola
        heights = np.array(
            [
                path[b - (b - a) // 4 : b + (b - a) // 4 + 1].max() - path[a:b].min()
                for a, b in pairwise(peaks)
            ],
            float,
        )
        weights = 1 / (len(path) - lengths)  # a long cycle has fewer places to lie wholly within the run
        sums.append(np.array([np.ones_like(lengths), lengths, lengths**2, heights, heights**2]) @ weights)
    return np.array(sums)


def _figures(sums: Floats) -> Floats:
    """The mean and CV of the length, and then of the height."""
    means, squares = sums[1::2] / sums[0], sums[2::2] / sums[0]
    cvs = np.sqrt(np.maximum(squares / means**2 - 1, 0))
    return np.array([means[0], cvs[0], means[1], cvs[1]])
