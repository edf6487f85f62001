"""Trajectories of single cells."""
