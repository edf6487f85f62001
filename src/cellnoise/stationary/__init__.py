"""Steady-state distributions: finding them, and working with them."""
