"""The unified coloured noise approximation of Jung and Hänggi, for one species and one fluctuating rate.

With dx/dt = f(x) + g(x)·k, let κ = −f/g be the rate at which x would stand still, and λ(κ) the speed at
which x relaxes there. Dropping d²x/dt² leaves a Markov process for κ, with the stationary density

    p(κ) ∝ q(κ)·(1 + u)·exp(∫ u d ln G)        u = 1/(λ·T)        G(κ) = ∫₀^κ (k̄ − k)·q(k) dk

where q is the density of k and T its integral correlation time. For a normal q this is their formula. Here
q stays log-normal, so the rate stays positive, and the mean is right for both very fast and very slow noise.
"""

import math

import numpy as np

from cellnoise.kinetics.derivatives import is_affine
from cellnoise.kinetics.linear_noise import linearised
from cellnoise.model import LogNormalOU
from cellnoise.model.expressions import Name
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError, listing
from cellnoise.variability.langevin import REMEDY, Rest, exponentials, rest_of
from cellnoise.variability.reporters import Reporters

_THEORY = "the unified coloured noise approximation"
_POINTS, _STRIDE = 1025, 8  # the exponent needs a finer grid than the averages do
_LOG_AMOUNTS = np.linspace(-90, 90, 721)
_NEGLIGIBLE = 1e-12


def ucna_moments(reporters: Reporters) -> tuple[float, float, float]:
    """The mean, and the intrinsic and extrinsic variances.

    Species upstream stay at their fixed point. Their noise and the species' own are added by the linear
    noise approximation at each κ.
    """
    rest = rest_of(reporters, _THEORY)
    source, columns = _source_and_columns(reporters)
    (name,), (first, second) = source.parameters, columns
    rates, states, weights = _distribution(rest, source, columns)
    levels = states[:, first]
    mean = float(weights @ levels)
    own = common = 0.0
    for at in np.flatnonzero(weights * (1 + (levels / mean) ** 2) > _NEGLIGIBLE):
        noise = linearised(rest.equations, states[at], {name: rates[at]})
        with_first = weights[at] * noise.link @ noise.covariance() @ noise.link[first]
        own += float(with_first[first])
        common += float(with_first[second]) if reporters.second else 0.0
    return mean, own - common, common + float(weights @ (levels - mean) ** 2)


def _source_and_columns(reporters: Reporters) -> tuple[LogNormalOU, list[int]]:
    """The one source, and where the two reporters are in a state. Refuses what is not one equation."""
    model, species = reporters.model, reporters.species

    def refusal(need: str) -> ModelError:
        return ModelError(f"{_THEORY} needs {need}; {REMEDY} or 'langevin'")

    formulas = (reporters.first, reporters.second or reporters.first)
    own = [
        formula.name for formula in formulas if isinstance(formula, Name) and formula.name in model.species
    ]
    if not own:
        raise refusal(f"a species, but {species} is a rule")
    if len(model.fluctuating) != 1:
        raise refusal(
            f"one fluctuating rate that affects {species}, but has {listing(model.fluctuating) or 'none'}"
        )
    (source,), (name,) = model.noise, model.fluctuating
    if not isinstance(source, LogNormalOU):
        raise refusal(f"a LogNormalOU source, but that of {name} is Static")
    for law, change in zip(model.laws, model.changes, strict=True):
        if not change.keys() <= set(own):
            if name in law.names:
                raise refusal(f"a rate that changes {species} alone, but {name} changes another species")
            if not law.names.isdisjoint(own):
                raise refusal(f"a species that does not act back on those upstream of it, but {species} does")
        if change and not is_affine(law, {name}):
            raise refusal(f"rates that are linear in {name}, but {law} is not")
    return source, [model.species.index(name) for name in own]


def _distribution(rest: Rest, source: LogNormalOU, columns: list[int]) -> tuple[Floats, Floats, Floats]:
    """Values of κ, the state at each, and their probabilities."""
    from scipy.integrate import cumulative_simpson
    from scipy.special import ndtr

    (name,), sigma = source.parameters, source.sigma
    if source.cv < 1e-8:
        return np.array([rest.values[name]]), rest.state[None], np.ones(1)
    memory = source.tau * sum(weight / order for order, weight in exponentials(source)) / source.cv**2

    def sluggishness(states: Floats, rates: Floats | float) -> Floats:
        return -1 / (memory * rest.equations.jacobian(states, {name: rates})[..., columns[0], columns[0]])

    # κ = k̄·exp(σy). Fast noise makes a narrow peak at y = 0, so the grid is finest there.
    width = 1 / math.sqrt(1 + float(sluggishness(rest.state, rest.values[name])))
    reach = math.asinh((8 + 2.5 * sigma) / width)
    grid, step = np.linspace(-reach, reach, _POINTS, retstep=True)
    y, stretch = width * np.sinh(grid), width * np.cosh(grid)
    rates = rest.values[name] * np.exp(sigma * y)
    states = _balanced(rest, name, rates, columns)

    u = sluggishness(states, rates)
    normal = np.exp(-((y + sigma / 2) ** 2) / 2) / math.sqrt(2 * math.pi)
    flux = ndtr(sigma / 2 - abs(y)) - ndtr(-sigma / 2 - abs(y))  # G, up to a factor
    slope = -u * normal * np.expm1(sigma * y) / flux * stretch
    left, right = (cumulative_simpson(slope[_POINTS // 2 :: way], dx=step) * way for way in (-1, 1))
    weights = (normal * stretch * (1 + u) * np.exp(np.concatenate([left[::-1], [0], right])))[::_STRIDE]
    return rates[::_STRIDE], states[::_STRIDE], weights / weights.sum()


def _balanced(rest: Rest, name: str, rates: Floats, columns: list[int]) -> Floats:
    """The state at which the species stands still, for each value of the rate."""

    def states(log_amounts: Floats) -> Floats:
        result = np.tile(rest.state, (len(log_amounts), 1))
        result[:, columns] = np.exp(log_amounts)[:, None]
        return result

    def drift(log_amounts: Floats, rate: Floats | float) -> Floats:
        return rest.equations.drift(states(log_amounts), {name: rate})[:, columns[0]]

    # Drift is linear in the rate, and each end is evaluated on its own so that neither is lost to rounding.
    lowest, highest = (drift(_LOG_AMOUNTS, rate) for rate in (rates[0], rates[-1]))
    share = ((rates - rates[0]) / (rates[-1] - rates[0]))[:, None]
    rises = (1 - share) * lowest + share * highest > 0
    if (faulty := ~rises[:, 0] | (np.diff(rises).sum(axis=1) != 1)).any():
        nearest = rates[faulty][abs(np.log(rates[faulty] / rest.values[name])).argmin()]
        raise ModelError(
            f"{_THEORY} needs one steady level above 0 at every value of {name}, but at {nearest:.3g} there "
            f"are none or several; {REMEDY} or 'langevin'"
        )
    low, gap = _LOG_AMOUNTS[rises.sum(axis=1) - 1], _LOG_AMOUNTS[1] - _LOG_AMOUNTS[0]
    for _ in range(45):
        gap /= 2
        low += gap * (drift(low + gap, rates) > 0)
    return states(low)
