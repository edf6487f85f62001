"""Checking what a landscape is made of."""

import math
from typing import Any

import numpy as np

from cellnoise.estimation.mixtures import Mixture
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.given_growth import given_growth
from cellnoise.landscape.numerics.recipe import CORRECTIONS, Recipe
from cellnoise.landscape.numerics.terrain import Terrain, grid_for, log_pdf
from cellnoise.landscape.numerics.wells import LEAST_DEPTH, LEAST_SHARE, find_wells
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_WIDEST = 500  # the whole mixture, in its narrowest component's standard deviations
_MOST_DECADES = 100


def from_mixture(
    mixture: Mixture,
    diffusion: float,
    coordinate: Coordinate,
    growth: Any,
    correction: str | None,
    ratio: float | None,
    threshold: float | None,
) -> tuple[Recipe, str]:
    """A landscape's ingredients, and its growth in words."""
    y = grid_for(mixture)
    if np.ptp(y) > _WIDEST * mixture.sigmas.min():
        raise CellNoiseError(f"the mixture spans over {_WIDEST} times its least sigma; check the sigmas")
    if coordinate.power == 0 and np.abs(y).max() > _MOST_DECADES:
        raise CellNoiseError("means and sigmas are in log10 intensity; for others give coordinate='linear'")
    ratio = checked_ratio(correction, ratio, mixture)
    if growth is None and correction == "exact":
        raise CellNoiseError("the correction removes growth, so it needs growth=")
    rates, words = np.zeros(len(y)), "none given, so dishes grow equally"
    if growth is not None:
        known = y[0], y[-1]
        rates, words = given_growth(
            growth, y, coordinate, known, lambda: growth_step(threshold, mixture, coordinate, known)
        )
    return Recipe(y, mixture, checks.positive("D", diffusion), rates, correction, ratio), words


def checked_ratio(correction: str | None, ratio: float | None, mixture: Mixture) -> float | None:
    if correction is not None:
        checks.choice("correction", correction, CORRECTIONS)
    if correction != "reweight":
        if ratio is not None:
            raise CellNoiseError("a ratio is for correction='reweight'; leave it out")
        return None
    if ratio is None or len(mixture.means) != 2:
        raise CellNoiseError(
            "reweighting needs two components, and the ratio of dim to bright cells without growth, which is "
            "back / away of a two-state fit; give it as in ratio=4.25"
        )
    return checks.positive("the ratio", ratio)


def place_among(intensity: float, what: str, coordinate: Coordinate, known: tuple[float, float]) -> float:
    """The coordinate at an intensity, which must be within the `known` stretch."""
    place = float(coordinate.forward(checks.number(what, intensity)))
    if not known[0] <= place <= known[1]:
        low, high = coordinate.inverse(known)
        raise CellNoiseError(
            f"{what} must lie among the data, from {low:.4g} to {high:.4g} on the linear scale, "
            f"got {intensity:g}"
        )
    return place


def growth_step(
    threshold: float | None, mixture: Mixture, coordinate: Coordinate, known: tuple[float, float]
) -> float:
    """Where the first of two growth rates gives way to the second."""
    if threshold is not None:
        return place_among(threshold, "the threshold", coordinate, known)
    if (place := valley(mixture, known)) is None:
        raise CellNoiseError("the steady state has no valley to divide two growth rates at; give a threshold")
    return place


def valleys(mixture: Mixture, known: tuple[float, float], least_share: float = LEAST_SHARE) -> Floats:
    """The lowest points between those of the mixture's peaks that hold this share of the cells."""
    y = np.linspace(*known, 2001)
    terrain = Terrain(y, log_pdf(mixture, y), np.zeros(len(y)), math.nan)
    return find_wells(terrain, mixture.cdf(y), LEAST_DEPTH, least_share).barriers


def valley(mixture: Mixture, known: tuple[float, float]) -> float | None:
    """The lowest of the mixture's valleys, if it has any."""
    places = valleys(mixture, known)
    return float(places[log_pdf(mixture, places).argmin()]) if len(places) else None


def checked_mixture(weights: Any, means: Any, sigmas: Any) -> Mixture:
    given = {"weights": weights, "means": means, "sigmas": sigmas}
    weights, means, sigmas = (np.atleast_1d(checks.numbers(name, part)) for name, part in given.items())
    if not (weights.ndim == 1 and 0 < len(weights) <= 100 and weights.shape == means.shape == sigmas.shape):
        raise CellNoiseError("give one weight, one mean and one sigma for each of 1 to 100 components")
    if weights.min() <= 0 or sigmas.min() <= 0:
        raise CellNoiseError("weights and sigmas must be above 0")
    return Mixture(weights / weights.sum(), means, sigmas)
