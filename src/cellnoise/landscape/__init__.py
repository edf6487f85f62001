"""Landscapes from a steady state and time-lapse tracks."""
