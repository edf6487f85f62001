"""An autocorrelation and its lifetimes, from autocovariances that can be worked out at any lags."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellnoise.model import LogNormalOU
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.variability.autocorrelation_result import ONE_OVER_E, Estimates
from cellnoise.variability.langevin import langevin_theory
from cellnoise.variability.moments import decompose_by_moments
from cellnoise.variability.moments_in_time import exact_autocovariance, exact_integrals
from cellnoise.variability.reporters import Reporters

_STEPS = 256  # searches use even lags, which share one matrix exponential
_MOST_SEARCHES = 30
_SETTLED, _FADED = 1e-6, 0.01  # for the plateau, and for the last of the default lags
_MOST_ROUNDING = 1e-4
_STIFF = 1e8  # a lag of fewer of the fastest times leaves rounding far below that
_DEFAULT_LAGS = 101
WIDEST_EVEN_SPAN = 30  # in lifetimes; past this, even lags would hide the first fall

Curve = Callable[[Floats], Floats]


class Theory(NamedTuple):
    """Each pair is the intrinsic part and then the extrinsic."""

    mean: float
    variances: tuple[float, float]
    integrals: tuple[float, float]
    autocovariances: Curve
    recomputed: Callable[[float], Floats]  # their sum at a lag, by routes that round differently


def exact(reporters: Reporters) -> Theory:
    decay = exact_autocovariance(reporters)  # first, since it refuses the most
    mean, intrinsic, extrinsic, _ = decompose_by_moments(reporters).squared
    variances = intrinsic * mean**2, extrinsic * mean**2

    def recomputed(lag: float) -> Floats:
        is_stiff = lag * decay.fastest_rate > _STIFF
        routes = [decay, *(exact_autocovariance(reporters, step) for step in (0.013, 0.017) if is_stiff)]
        return np.array([route.at(np.array([lag])).sum() for route in routes])

    return Theory(mean, variances, exact_integrals(reporters), lambda lags: decay.at(lags).T, recomputed)


def linear(reporters: Reporters) -> Theory:
    mean, intrinsic, extrinsic = langevin_theory(reporters)
    has_plateau = extrinsic.plateau > 1e-12 * (intrinsic.variance + extrinsic.variance)

    def curves(lags: Floats) -> Floats:
        return np.array([intrinsic.at(lags), extrinsic.at(lags)])

    return Theory(
        mean,
        (intrinsic.variance, extrinsic.variance),
        (intrinsic.area, math.inf if has_plateau else extrinsic.area),
        curves,
        lambda lag: np.array([curves(np.linspace(0, lag, steps + 1))[:, -1].sum() for steps in (1, 3, 7)]),
    )


def estimates_from(theory: Theory, reporters: Reporters, lags: Floats | None) -> tuple[Floats, Estimates]:
    """The lags, which are chosen if none are given, and the results."""
    variance = sum(theory.variances)
    if not variance > 0:
        raise ConvergenceError(f"{reporters.species} does not vary, so it has no autocorrelation")

    def parts(at: Floats) -> Floats:
        from_zero = theory.autocovariances(np.concatenate([[0.0], at]))
        return np.asarray(from_zero[:, 1:] / from_zero[:, 0].sum())

    def total(at: Floats) -> Floats:
        return np.asarray(parts(at).sum(axis=0))

    integral_time = sum(theory.integrals) / variance
    guess = sum(abs(area) for area in theory.integrals if area < math.inf) / variance or 1.0
    taus = [s.tau for s in reporters.model.noise if isinstance(s, LogNormalOU) and s.tau < math.inf]
    slowest = max([guess, *taus])
    _check_rounding(theory, 4 * slowest)
    plateau, settled = _plateau(total, slowest) if integral_time == math.inf else (0.0, math.inf)
    lifetime = _lifetime(total, guess, settled)
    if lags is None:
        lags = _default_lags(total, guess, plateau, lifetime)
    intrinsic, extrinsic = parts(np.minimum(lags, settled))  # further out, only rounding would change them
    return lags, Estimates(
        intrinsic + extrinsic, intrinsic, extrinsic, theory.mean, lifetime, integral_time, plateau
    )


def _check_rounding(theory: Theory, lag: float) -> None:
    """Different steps must reach the same value, which fails when slow rates are lost beside fast."""
    with np.errstate(all="ignore"):
        ends = theory.recomputed(lag) / theory.autocovariances(np.zeros(1)).sum()
        is_sound = np.ptp(ends) < _MOST_ROUNDING and ends[0] <= 1 + _MOST_ROUNDING
    if not is_sound:
        raise ConvergenceError(
            "the timescales are too far apart to work out an autocorrelation; if a source is meant never to "
            "change, give it tau=inf"
        )


def _plateau(total: Curve, guess: float) -> tuple[float, float]:
    """The level at which the curve settles, and a lag by which it has."""
    end = 32 * guess
    for _ in range(_MOST_SEARCHES):
        tail = total(np.linspace(0, end, 17))[8:]
        if np.ptp(tail) < _SETTLED:
            return float(tail[-1]), end
        end *= 4
    raise ConvergenceError("the autocorrelation does not settle at any lag; use method 'simulation'")


def _lifetime(total: Curve, guess: float, settled: float) -> float:
    from scipy.interpolate import CubicSpline

    end = 2 * guess
    for _ in range(_MOST_SEARCHES):
        steps = np.linspace(0, 1, _STEPS + 1)
        values = total(end * steps)
        below = int((values <= ONE_OVER_E).argmax())
        if below >= _STEPS // 8:
            near = slice(below - 3, below + 3)
            roots = CubicSpline(steps[near], values[near]).solve(ONE_OVER_E, extrapolate=False)
            return float(end * roots[0])
        if not below and end >= settled:
            return math.inf
        end *= 2 * steps[below] if below else 8
    raise ConvergenceError("the lifetime could not be found; use method 'simulation'")


def _default_lags(total: Curve, guess: float, plateau: float, lifetime: float) -> Floats:
    """Round lags that reach to where the curve has all but settled."""
    end = 8 * guess
    for _ in range(_MOST_SEARCHES):
        away = abs(total(np.linspace(0, end, _STEPS + 1)) - plateau) > max(_FADED * (1 - plateau), _SETTLED)
        share = (np.flatnonzero(away).max(initial=0) + 1) / _STEPS
        if share < 0.7:
            end *= share if away.any() else 1
            break
        end *= 4
    unit = 10.0 ** math.floor(math.log10(end))
    end = unit * math.ceil(end / unit)
    if end > WIDEST_EVEN_SPAN * lifetime:
        return np.append(0.0, np.geomspace(lifetime / 30, end, _DEFAULT_LAGS - 1))
    return np.linspace(0, end, _DEFAULT_LAGS)
