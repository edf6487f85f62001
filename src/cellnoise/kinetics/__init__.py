"""The deterministic side of a model: its rate equations, their solutions and their fixed points."""

from cellnoise.kinetics.fixed_points import FixedPoint, fixed_points

__all__ = ["FixedPoint", "fixed_points"]
