"""Trajectories of single cells."""

from cellnoise.simulation.run import simulate

__all__ = ["simulate"]
