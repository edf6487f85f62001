"""How fast intensity wanders in single cells."""

from cellnoise.landscape.diffusion.estimate import estimate_diffusion
from cellnoise.landscape.diffusion.result import Diffusion

__all__ = ["Diffusion", "estimate_diffusion"]
