"""Any analysis, repeated over a grid or a table of variants of a model."""

from cellnoise.sweeps.run import sweep

__all__ = ["sweep"]
