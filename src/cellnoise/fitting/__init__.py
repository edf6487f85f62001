"""Fitting a model's steady state to measured cells."""
