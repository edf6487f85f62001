"""Intrinsic and extrinsic noise: how much cells differ, and why."""

from cellnoise.variability.autocorrelation import autocorrelation
from cellnoise.variability.autocorrelation_result import Autocorrelation
from cellnoise.variability.decompose import decompose_noise
from cellnoise.variability.measured import decompose_reporters
from cellnoise.variability.response import response_times
from cellnoise.variability.response_result import ResponseTimes
from cellnoise.variability.result import NoiseDecomposition
from cellnoise.variability.sensitivity import sensitivity
from cellnoise.variability.sensitivity_result import NoiseSensitivity

__all__ = [
    "Autocorrelation",
    "NoiseDecomposition",
    "NoiseSensitivity",
    "ResponseTimes",
    "autocorrelation",
    "decompose_noise",
    "decompose_reporters",
    "response_times",
    "sensitivity",
]
