"""The normal variables behind the noise, and the nodes at which each is collocated or averaged over.

A field f(z) is held as √weight·f at each node, in which form the Ornstein-Uhlenbeck generator is a
symmetric matrix with the Hermite polynomials as its eigenvectors and −k/τ as its eigenvalues.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.model.expressions import COMPARISONS, Call, walk
from cellnoise.runtime.checks import Floats

_MOST_OUTCOMES = 2000  # of a discrete distribution
_KINKED = {"min", "max", "abs", "floor", "ceil", "%", *COMPARISONS}


class Axis(NamedTuple):
    """One independent variable of a source."""

    source: LogNormalOU | Static
    shares: Floats  # how much of it each of the source's parameters gets
    tau: float


def axes_of(model: Model) -> list[Axis]:
    """The environment's independent variables, with those that never change first."""
    axes = []
    for source in model.noise:
        if isinstance(source, Series):
            raise Unsolvable(f"{source.parameter} follows a series")
        if isinstance(source, Static):
            axes.append(Axis(source, np.ones(1), math.inf))
        elif source.cv:
            axes += [Axis(source, shares, source.tau) for shares in source.mixing().T if shares.any()]
    return sorted(axes, key=lambda axis: axis.tau < math.inf)


@cache
def hermite(size: int) -> tuple[Floats, Floats, Floats]:
    """The nodes, the roots of their weights, and the generator for τ = 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    modes = np.empty((size, size))
    modes[0] = np.sqrt(weights / weights.sum())
    for degree in range(1, size):  # by recurrence, which keeps the digits of the tiny values in the tails
        earlier = math.sqrt(degree - 1) * modes[degree - 2] if degree > 1 else 0.0
        modes[degree] = (nodes * modes[degree - 1] - earlier) / math.sqrt(degree)
    return nodes, modes[0], -(modes.T * np.arange(size)) @ modes


def parameters_at(model: Model, axes: Sequence[Axis], points: Sequence[Floats]) -> dict[str, Any]:
    """Every parameter's value where the axes have the given standard normal values."""
    values: dict[str, Any] = dict(model.parameters)
    for source in model.noise:
        if isinstance(source, LogNormalOU):
            values |= {name: values[name] * math.exp(-(source.sigma**2) / 2) for name in source.parameters}
    for (source, shares, _), z in zip(axes, points, strict=True):
        if isinstance(source, Static):
            values[source.parameter] = source.at_normal(z)
        else:
            for name, share in zip(source.parameters, shares, strict=True):
                values[name] = values[name] * np.exp(source.sigma * share * z)
    return values


def rule(axis: Axis, size: int) -> tuple[Floats, Floats]:
    """Nodes and the roots of their weights. A discrete distribution gets a node inside each outcome."""
    if not (isinstance(axis.source, Static) and is_discrete(axis.source)):
        return hermite(size)[:2]
    from scipy.special import ndtri

    distribution = axis.source.distribution
    least, most = axis.source.at_normal(np.array([-7.5, 7.5]))
    listed = getattr(distribution, "xk", None)
    outcomes = np.arange(least, min(most, least + _MOST_OUTCOMES) + 1) if listed is None else listed
    chances = distribution.pmf(outcomes)
    if abs(chances.sum() - 1) > 1e-9:
        raise Unsolvable(f"the distribution of {axis.source.parameter} has too many outcomes")
    outcomes, chances = outcomes[chances > 1e-14], chances[chances > 1e-14]
    return ndtri(distribution.cdf(outcomes) - chances / 2), np.sqrt(chances / chances.sum())


def averaging_rule(axis: Axis, even_nodes: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights that add up to 1: the trapezoid rule, or else a discrete distribution's outcomes."""
    if isinstance(axis.source, Static) and is_discrete(axis.source):
        nodes, roots = rule(axis, 0)
        return nodes, roots**2
    weights = np.exp(-(even_nodes**2) / 2)
    return even_nodes, weights / weights.sum()


def has_kink(model: Model) -> bool:
    """Whether a rate bends or jumps at some value of a continuous source."""
    sources = [s for s in model.noise if not (isinstance(s, Static) and is_discrete(s))]
    names = {name for source in sources for name in source.parameters}
    return any(
        isinstance(node, Call) and node.operator in _KINKED and not names.isdisjoint(node.names)
        for law in model.laws
        for node in walk(law)
    )


def is_discrete(source: Static) -> bool:
    from scipy.stats import rv_discrete

    return isinstance(getattr(source.distribution, "dist", source.distribution), rv_discrete)
