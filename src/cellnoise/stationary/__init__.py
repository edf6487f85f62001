"""Steady-state distributions: finding them, and working with them."""

from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.steady import steady_state

__all__ = ["Distribution", "steady_state"]
