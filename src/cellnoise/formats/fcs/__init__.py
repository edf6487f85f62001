"""Flow cytometry data: FCS 2.0 to 3.1 and LMD files, and tables of events."""

from cellnoise.formats.fcs.reader import read_flow

__all__ = ["read_flow"]
