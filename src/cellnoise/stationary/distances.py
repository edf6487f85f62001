"""How far apart two distributions are."""

import math
from typing import Any

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, listing
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution, require_distribution

_BY_STATE, _CUMULATIVE = ("total_variation", "squared", "hellinger", "kl"), ("wasserstein", "ks")


def distance(first: Distribution, other: object, metric: str, species: Any) -> float:
    second = require_distribution("the other distribution", other)
    metric = checks.choice("metric", metric, _BY_STATE + _CUMULATIVE)
    shared = [name for name in first.species if name in second.species]
    names = checks.names("species", shared if species is None else species)
    if not names:
        raise CellNoiseError(
            f"there is no species to compare: one has {listing(first.species)}, "
            f"the other {listing(second.species)}"
        )
    if metric in _CUMULATIVE and len(names) > 1:
        raise CellNoiseError(f"the {metric} distance is for one species; name it, as in species={names[0]!r}")
    both = np.column_stack([np.concatenate([first.values(name), second.values(name)]) for name in names])
    if rows.is_whole(both):
        both = both.astype(np.int64)
    elif metric in _BY_STATE and (first.is_sample or second.is_sample):
        raise CellNoiseError(
            f"the {metric} distance compares state by state, and samples that are not whole share no states; "
            "use 'wasserstein' or 'ks', or bin them with a formula such as species='floor(X/10)'"
        )
    states, places = rows.distinct(both)
    p = rows.totals(places[: len(first.states)], first.probabilities, len(states))
    q = rows.totals(places[len(first.states) :], second.probabilities, len(states))
    match metric:
        case "total_variation":
            return float(abs(p - q).sum() / 2)
        case "squared":
            return float(((p - q) ** 2).sum())
        case "hellinger":
            return math.sqrt(((np.sqrt(p) - np.sqrt(q)) ** 2).sum() / 2)
        case "kl":
            from scipy.special import rel_entr

            return max(float(rel_entr(p, q).sum()), 0.0)
    gaps = abs(np.cumsum(p - q))
    return float(gaps.max() if metric == "ks" else (gaps[:-1] * np.diff(states[:, 0])).sum())
