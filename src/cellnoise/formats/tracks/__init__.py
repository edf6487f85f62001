"""Tables of time-lapse tracks: long, wide, and the exports of TrackMate and CellProfiler."""

from cellnoise.formats.tracks.reader import read_tracks

__all__ = ["read_tracks"]
