"""The environment on a product grid, with a Gauss-Hermite rule along each axis.

A field f(z) is held as √weight·f at each node, in which form the Ornstein-Uhlenbeck generator is symmetric.
"""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from cellnoise.kinetics.noise_axes import Axis, hermite, is_discrete, parameters_at, rule
from cellnoise.model import Model, Static
from cellnoise.runtime.checks import Floats


class Grid:
    """Fields on it have the shape (static nodes, moving nodes, ...)."""

    def __init__(self, model: Model, axes: Sequence[Axis], sizes: Sequence[int]) -> None:
        self._model, self._axes = model, axes
        # An axis of one node stays at its median and takes no dimension, so there can be any number of them.
        self._spread = [
            at
            for at, axis in enumerate(axes)
            if sizes[at] > 1 or (isinstance(axis.source, Static) and is_discrete(axis.source))
        ]
        self._rules = [rule(axes[at], sizes[at]) for at in self._spread]
        moving_axes = [at for at in self._spread if axes[at].tau < math.inf]
        self.taus = [axes[at].tau for at in moving_axes]
        self.moving_shape = tuple(sizes[at] for at in moving_axes)
        self.nodes, moving = math.prod(len(z) for z, _ in self._rules), math.prod(self.moving_shape)
        self.shape = (self.nodes // moving, moving)

    @cached_property
    def roots(self) -> Floats:
        """The field that is 1 everywhere."""
        return reduce(np.multiply.outer, [roots for _, roots in self._rules], np.ones(1)).reshape(self.shape)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        meshes = np.meshgrid(*(z for z, _ in self._rules), indexing="ij")
        points = [np.zeros((1, 1))] * len(self._axes)
        for at, mesh in zip(self._spread, meshes, strict=True):
            points[at] = mesh.reshape(self.shape)
        return parameters_at(self._model, self._axes, points)

    @cached_property
    def generators(self) -> list[Floats]:
        """Of each moving axis by itself."""
        return [hermite(size)[2] / tau for size, tau in zip(self.moving_shape, self.taus, strict=True)]

    @cached_property
    def generator(self) -> Floats:
        """Of all the moving axes together."""
        whole, *others = self.generators or [np.zeros((1, 1))]
        for generator in others:
            whole = np.kron(whole, np.eye(len(generator))) + np.kron(np.eye(len(whole)), generator)
        return whole

    def average(self, field: Floats) -> Floats:
        return np.asarray(self.roots.ravel() @ field.reshape(self.roots.size, -1)).reshape(field.shape[2:])
