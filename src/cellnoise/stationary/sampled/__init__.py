"""The steady state as a sample of exactly simulated cells."""

from cellnoise.stationary.sampled.lineages import sample_lineages
from cellnoise.stationary.sampled.population import sample_population
from cellnoise.stationary.sampled.runs import Effort

__all__ = ["Effort", "sample_lineages", "sample_population"]
