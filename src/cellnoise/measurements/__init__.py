"""Measured cells: flow cytometry events and time-lapse tracks."""
