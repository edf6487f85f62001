"""Fitting a model's steady state to measured cells."""

from cellnoise.fitting.conditions import Condition
from cellnoise.fitting.readout import Readout
from cellnoise.fitting.result import Fit, compare_fits
from cellnoise.fitting.run import fit

__all__ = ["Condition", "Fit", "Readout", "compare_fits", "fit"]
