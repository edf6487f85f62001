"""SBML levels 2 and 3, read as networks of molecule counts and written for other tools."""

from cellnoise.formats.sbml.reader import read
from cellnoise.formats.sbml.writer import write

__all__ = ["read", "write"]
