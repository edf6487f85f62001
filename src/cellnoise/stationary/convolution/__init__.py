"""Extrinsic noise as random shifts of the counts: P = (1 − a)·(P_intrinsic * shifts) + a·background."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed, stream
from cellnoise.stationary import rows
from cellnoise.stationary.convolution.samples import shifted_sample
from cellnoise.stationary.convolution.shifts import Request, groups
from cellnoise.stationary.convolution.tables import shifted_table
from cellnoise.stationary.distribution import Distribution, require_distribution

BOUNDARIES = ("renormalise", "clip", "none")

_BULK = 1e-6  # a flat background reaches from zero to where this share of the cells lies beyond


def convolve(
    dist: Distribution, request: Request, background: Any, share: float | None, boundary: str, rng: Seed
) -> Distribution:
    boundary = checks.choice("boundary", boundary, BOUNDARIES)
    if all(value is None for value in (*request[:3], background, share)) and np.all(request.offset == 0):
        raise CellNoiseError("say how to shift the counts, as in convolve(sigma=2)")
    if boundary != "none" and dist.states.min() < 0:
        raise CellNoiseError("some values are already below zero; keep them with boundary='none'")
    if background is not None and share is None:
        raise CellNoiseError("give the background's share of the cells, as in background_weight=0.01")
    generator, details = None, dist.details | {"convolutions": dist.details.get("convolutions", 0) + 1}
    if dist.is_sample:
        details["convolution_seed"] = seed = resolve_seed(rng)
        generator = np.random.default_rng(stream(seed, "convolution", details["convolutions"]))
        result = _sample(dist, request, boundary, generator)
    else:
        result = _table(dist, request, boundary)
    if share is not None:
        share = checks.number("background_weight", share, at_least=0, at_most=1)
        behind = (
            _flat(result, generator) if background is None else require_distribution("background", background)
        )
        result = Distribution.mix([result, behind], [1 - share, share])
    return result.replace(method=dist.method, details=details, definitions=dist.definitions)


def _sample(dist: Distribution, request: Request, boundary: str, rng: np.random.Generator) -> Distribution:
    moved = np.empty(dist.states.shape)
    for chosen, shift in groups(dist, request):
        moved[chosen] = shifted_sample(dist.states[chosen], shift, boundary, rng)
    states = rows.checked_states(dist.species, moved if boundary == "none" else np.maximum(moved, 0))
    strata = dist._strata
    if strata is not None:  # a table's rows in a mixture have had one draw each, like the rest
        strata = np.where(strata == rows.EXACT, strata.max() + 1, strata)
    return dist.replace(
        states=states, _strata=strata, basins=None if dist.basin_weights_known else dist.basins
    )


def _table(dist: Distribution, request: Request, boundary: str) -> Distribution:
    if dist.states.dtype.kind != "i":
        raise CellNoiseError(
            "a table is convolved on whole counts, and this one has fractions; "
            "convolve Distribution.from_counts(dist.sample(100_000)) instead"
        )
    parts = []
    for chosen, shift in groups(dist, request):
        states, weights = shifted_table((dist.states[chosen], dist._weights[chosen]), shift, boundary)
        is_cut = boundary != "none" and states.min() < 0
        parts.append(rows.merged(np.maximum(states, 0), weights) if is_cut else (states, weights))
    states, weights = map(np.concatenate, zip(*parts, strict=True))
    basins = None
    if not dist.basin_weights_known:
        basins = np.repeat(np.arange(len(parts)), [len(part[1]) for part in parts])
    elif len(parts) > 1:
        states, weights = rows.merged(states, weights)
    states.flags.writeable = weights.flags.writeable = False
    return dist.replace(states=states, _weights=weights, basins=basins, units=None)


def _flat(dist: Distribution, rng: np.random.Generator | None) -> Distribution:
    low = np.array([min(dist.quantile(name, _BULK), 0) for name in dist.species])
    high = np.array([dist.quantile(name, 1 - _BULK) for name in dist.species])
    if rng is not None:
        whole, size = dist.states.dtype.kind == "i", dist.states.shape
        draws = np.floor(rng.uniform(low, high + 1, size)) if whole else rng.uniform(low, high, size)
        return Distribution(dist.species, draws, method="flat")
    shape = [int(b - a) + 1 for a, b in zip(low, high, strict=True)]
    require_memory(48 * len(shape) * math.prod(shape), "give the background as a Distribution")
    states = np.indices(shape).reshape(len(shape), -1).T + np.array(low, np.int64)
    return Distribution(dist.species, states, np.ones(len(states)), method="flat")
