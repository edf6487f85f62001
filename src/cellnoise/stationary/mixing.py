"""A population made of independent parts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cellnoise.runtime.errors import CellNoiseError, listing
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution, require_distribution


def mixture(given: Iterable[Distribution], weights: Any) -> Distribution:
    """Tables give a table. With a sample among the parts, the rows are kept, and so are their errors."""
    listed = list(given) if isinstance(given, Iterable) else []
    parts = [require_distribution("each part of a mixture", part) for part in listed]
    if not parts:
        raise CellNoiseError("a mixture needs a list of one or more distributions")
    shares = rows.shares(
        "the weights", np.ones(len(parts)) if weights is None else weights, len(parts), "parts"
    )
    species = parts[0].species
    for part in parts:
        if set(part.species) != set(species):
            raise CellNoiseError(
                f"one part has {listing(species)} and another {listing(part.species)}; "
                "keep the species that they share with select()"
            )
    parts, shares = [part for part, share in zip(parts, shares, strict=True) if share], shares[shares > 0]
    errors = [share * p.error for p, share in zip(parts, shares, strict=True) if p.error is not None]
    methods = list(dict.fromkeys(part.method for part in parts))
    mixed = Distribution(
        species,
        np.concatenate([part.states[:, [part.species.index(name) for name in species]] for part in parts]),
        np.concatenate([share * part.probabilities for part, share in zip(parts, shares, strict=True)]),
        method=" and ".join(methods),
        details={"mixture_weights": shares.tolist()},
        error=sum(errors) if errors else None,
    )
    mixed.definitions = {
        name: tree
        for name, tree in parts[0].definitions.items()
        if all(part.definitions.get(name) == tree for part in parts)
    }
    if not any(part.is_sample for part in parts):
        return mixed._merged()
    units, strata, next_unit, next_stratum = [], [], 0, 0
    for part in parts:
        count = len(part.states)
        own = np.full(count, 0 if part.is_sample else rows.EXACT) if part._strata is None else part._strata
        strata.append(np.where(own == rows.EXACT, rows.EXACT, own + next_stratum))
        units.append(next_unit + (np.arange(count) if part.units is None else part.units))
        next_unit, next_stratum = units[-1].max() + 1, next_stratum + own.max() + 1
    return mixed.replace(is_sample=True, units=np.concatenate(units), _strata=np.concatenate(strata))
