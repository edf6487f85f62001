"""Steady-state distributions: finding them, and working with them."""

from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.steady import steady_state
from cellnoise.stationary.switching import SwitchingTimes, switching_times

__all__ = ["Distribution", "SwitchingTimes", "steady_state", "switching_times"]
