"""The environment on grids that the master equation can use.

A source that never changes is integrated out: P(x) = ∫ P(x; k) Q(k) dk. Each is written as a function of a
standard normal z, where the trapezoid rule converges exponentially, and halving its step reuses every node.

A coloured source becomes a species: z walks on a grid of step h, at rates that give it the Gaussian weights
exactly and the Ornstein-Uhlenbeck dynamics up to even powers of h. Solutions on finer and finer grids are
extrapolated to h = 0.
"""

import math
from collections.abc import Sequence

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.kinetics.noise_axes import Axis, averaging_rule
from cellnoise.model import LogNormalOU, Model
from cellnoise.model.transforms import unused_name
from cellnoise.runtime.checks import Floats
from cellnoise.stationary.exact import TooLarge

Node = tuple[float, ...]  # a value of z for each axis

_WALK_REACH = 6.0  # standard deviations


def with_walks(model: Model, axes: Sequence[Axis], steps: int) -> Model:
    """The model with a species for each axis, which counts from 0 to 2·steps across the Gaussian."""
    h, arguments = _WALK_REACH / steps, model.arguments()
    exponents: dict[str, str] = {}
    for number, (source, shares, tau) in enumerate(axes, 1):
        assert isinstance(source, LogNormalOU)
        walker = unused_name(model, f"environment{number}")
        z, pace = f"({h!r}*({walker} - {steps}))", math.exp(-(h**2) / 4) / (tau * h**2)
        arguments["initial"][walker] = steps
        arguments["reactions"] = [
            *arguments["reactions"],
            f"-> {walker}; piecewise({pace!r}*exp({-h / 2!r}*{z}), {walker} < {2 * steps}, 0)",
            f"{walker} -> ; {pace!r}*exp({h / 2!r}*{z})",
        ]
        for name, share in zip(source.parameters, shares.tolist(), strict=True):
            exponents[name] = f"{exponents.get(name, -(source.sigma**2) / 2)} + {source.sigma * share!r}*{z}"
    for name, exponent in exponents.items():
        arguments["rules"][name] = f"{arguments['parameters'].pop(name)!r}*exp({exponent})"
    return Model(**arguments)


def quadrature(axes: list[Axis], step: float, reach: float) -> tuple[list[Node], Floats]:
    """Nodes and weights, from the centre outwards along each axis, since each solve starts from the last."""
    outwards = step * np.arange(1, math.ceil(reach / step) + 1)
    try:
        rules = [averaging_rule(axis, np.concatenate([[0.0], -outwards, outwards])) for axis in axes]
    except Unsolvable as error:
        raise TooLarge(str(error)) from None
    if math.prod(len(z) for z, _ in rules) > 10**6:
        raise TooLarge("the model has too many sources of noise to solve in every environment")
    points = np.stack(np.meshgrid(*(z for z, _ in rules), indexing="ij"), axis=-1).reshape(-1, len(axes))
    weights = np.prod(np.meshgrid(*(w for _, w in rules), indexing="ij"), axis=0).ravel()
    least = weights.max() * math.exp(-((reach + 0.5) ** 2) / 2)
    kept = weights > least  # a box's corners hold next to nothing
    return [tuple(point) for point in points[kept].tolist()], weights[kept]


def towards_zero(points: Floats) -> Floats:
    """The weights that give the value at 0 of a polynomial through values at these points."""
    return np.array([math.prod(b / (b - a) for b in points if b != a) for a in points], dtype=float)
