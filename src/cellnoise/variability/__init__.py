"""Intrinsic and extrinsic noise: how much cells differ, and why."""

from cellnoise.variability.decompose import decompose_noise
from cellnoise.variability.result import NoiseDecomposition

__all__ = ["NoiseDecomposition", "decompose_noise"]
