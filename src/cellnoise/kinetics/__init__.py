"""The deterministic side of a model: its rate equations, their solutions and their fixed points."""

from cellnoise.kinetics.fixed_points import FixedPoint, find_fixed_points, fixed_points
from cellnoise.kinetics.rates import RateEquations

__all__ = ["FixedPoint", "RateEquations", "find_fixed_points", "fixed_points"]
