"""Another name for `diffusion.result`."""

from cellnoise.landscape.diffusion import Diffusion

__all__ = ["Diffusion"]
