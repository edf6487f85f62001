"""Another name for `relaxation.starts`."""

from cellnoise.landscape.relaxation import gate_name

__all__ = ["gate_name"]
