"""What becomes of sorted cells."""

from cellnoise.landscape.relaxation.result import Relaxation
from cellnoise.landscape.relaxation.starts import gate_name

__all__ = ["Relaxation", "gate_name"]
