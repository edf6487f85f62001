"""What `convolve` was asked for, as the shifts that each group of rows is to get.

Counts stay whole: a Gaussian is its density at whole shifts, scaled to add up to 1. A correlated one is a
product of such densities, each species given those before it, which also serves a singular covariance.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located, unknown
from cellnoise.stationary.distribution import Distribution

_MOST_SHIFT = 1e12


class Request(NamedTuple):
    sigma: Any
    covariance: Any
    shifts: Any
    offset: Any


class Gaussian(NamedTuple):
    """`means` and `sigmas` have a column for each species, and a row for each state or one for all."""

    means: Floats
    sigmas: Floats  # given the species before
    slopes: Floats | None = None  # how each species' mean follows the deviations of those before


class Drawn(NamedTuple):
    """Independent sources of shifts, each with the columns that it moves."""

    means: Floats
    sources: list[tuple[list[int], Any]]  # a Distribution or one of SciPy's


def groups(dist: Distribution, request: Request) -> Iterator[tuple[Any, Gaussian | Drawn]]:
    """Rows and their shift: all at once, or a mode at a time if the modes differ or must be kept apart."""
    if sum(value is not None for value in request[:3]) > 1:
        raise CellNoiseError("give only one of sigma, covariance and shifts")
    listed = {name: value for name, value in request._asdict().items() if _is_by_mode(name, value)}
    if not listed and dist.basin_weights_known:
        yield slice(None), _shift(dist, request)
        return
    for name, values in listed.items():
        if len(values) != len(dist.modes):
            raise CellNoiseError(
                f"a list for {name} needs an entry for each mode, and there are {len(dist.modes)}, "
                f"not {len(values)}; for a value by species give a dict, as in {{{dist.species[0]!r}: 2}}"
            )
    for number, mode in enumerate(dist.modes):
        own = request._replace(**{name: values[number] for name, values in listed.items()})
        yield dist.mode_labels == number, _shift(mode, own)


def _is_by_mode(name: str, value: Any) -> bool:
    if not isinstance(value, list | tuple) and not (isinstance(value, np.ndarray) and value.ndim):
        return False
    return name != "covariance" or checks.numbers("the covariance", value).ndim == 3


def _shift(dist: Distribution, request: Request) -> Gaussian | Drawn:
    means = _by_species(dist, "offset", request.offset)
    if request.shifts is not None:
        return Drawn(means, _sources(dist, request.shifts))
    if request.covariance is not None:
        return Gaussian(means, *_conditionals(request.covariance, len(dist.species)))
    sigmas = _by_species(dist, "sigma", 0 if request.sigma is None else request.sigma)
    if sigmas.min() < 0:
        raise CellNoiseError(f"sigma must be at least 0, got {sigmas.min():g}")
    return Gaussian(means, sigmas)


def _by_species(dist: Distribution, what: str, given: Any) -> Floats:
    entries = given if isinstance(given, Mapping) else dict.fromkeys(dist.species, given)
    columns: list[Any] = [np.zeros(1)] * len(dist.species)
    with located(what):
        for name, value in entries.items():
            found = dist.values(value) if isinstance(value, str) else np.array([checks.number("it", value)])
            checks.number("its size", abs(found).max(), at_most=_MOST_SHIFT)
            columns[_column(dist, name)] = found if np.ptp(found) else found[:1]
    return np.column_stack(np.broadcast_arrays(*columns))


def _column(dist: Distribution, name: str) -> int:
    if name not in dist.species:
        raise CellNoiseError(unknown("species", name, dist.species))
    return dist.species.index(name)


def _conditionals(given: Any, size: int) -> tuple[Floats, Floats | None]:
    matrix = np.atleast_2d(checks.numbers("the covariance", given))
    if matrix.shape != (size, size):
        raise CellNoiseError(
            f"the covariance must be {size} by {size}, one row a species; got {matrix.shape}"
        )
    scale = checks.number("the covariance's largest entry", abs(matrix).max(), at_most=_MOST_SHIFT**2)
    if abs(matrix - matrix.T).max() > 1e-10 * scale or np.linalg.eigvalsh(matrix)[0] < -1e-10 * scale:
        raise CellNoiseError(
            "the covariance must be symmetric, with no negative variance in any direction; "
            "check that no correlation is beyond ±1"
        )
    slopes, variances = np.zeros((size, size)), np.zeros(size)
    for i in range(size):
        slopes[i, :i] = np.linalg.lstsq(matrix[:i, :i], matrix[:i, i])[0] if i else 0
        variances[i] = max(matrix[i, i] - slopes[i] @ matrix[i], 0)
    return np.sqrt(variances)[None], slopes if slopes.any() else None


def _sources(dist: Distribution, given: Any) -> list[tuple[list[int], Any]]:
    with located("shifts"):
        if isinstance(given, Distribution):
            return [([_column(dist, name) for name in given.species], given)]
        entries = given if isinstance(given, Mapping) else dict.fromkeys(dist.species, given)
        for source in entries.values():
            is_single = isinstance(source, Distribution) and len(source.species) == 1
            if not is_single and not all(hasattr(source, name) for name in ("dist", "ppf", "rvs")):
                raise CellNoiseError(
                    "expected a Distribution, or one of SciPy's with its parameters given, such as "
                    f"scipy.stats.laplace(0, 2); got {reprlib.repr(source)}"
                )
            if not is_single and not (np.ndim(middle := source.ppf(0.5)) == 0 and np.isfinite(middle)):
                raise CellNoiseError("the SciPy distribution needs one valid value for each parameter")
        return [([_column(dist, name)], source) for name, source in entries.items()]


def too_far_below_zero() -> CellNoiseError:
    return CellNoiseError(
        "nearly every shift takes some state below zero, so there is nothing to renormalise; "
        "use boundary='clip' to put those cells at zero"
    )
