"""How far a distribution is from the detailed balance that Gibbs sampling assumes."""

import numpy as np

from cellnoise.model import Model
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary import rows
from cellnoise.stationary.approximate.network import Network, check_supported
from cellnoise.stationary.approximate.rates import propensities
from cellnoise.stationary.distribution import Distribution, require_distribution


def detailed_balance_error(model: Model, exact: Distribution) -> dict[str, float]:
    """For each independent species, the relative error of the paper's eq. 9, averaged over the states.

    That is Σ P(x)·|assumed/true − 1|, where true = P(x + e)/P(x) is read from `exact`, the model's
    steady state as a table, and assumed = making(x)/losing(x + e).
    """
    check_supported(model, "gibbs")
    network = Network(model, "gibbs")
    if require_distribution("exact", exact).is_sample or set(exact.species) != set(model.species):
        raise CellNoiseError(
            "the detailed-balance error needs a table of all the model's species; "
            "get one from steady_state(model, method='direct')"
        )
    ordered = exact.states[:, [exact.species.index(name) for name in model.species]]
    states, weights = rows.merged(
        ordered[exact.probabilities > 0], exact.probabilities[exact.probabilities > 0]
    )
    rates, errors = propensities(model, states), {}
    for species, step, jumps in zip(network.axes, network.steps, network.jumps.T, strict=True):
        found, places = rows.distinct(np.concatenate([states, states + step.astype(np.int64)]))
        row_at = np.full(len(found), -1)
        row_at[places[: len(states)]] = np.arange(len(states))
        above = row_at[places[len(states) :]]
        here, above = np.flatnonzero(above >= 0), above[above >= 0]
        up = weights[here] * (rates @ jumps.clip(0))[here]
        down = weights[above] * (rates @ (-jumps).clip(0))[above]
        with np.errstate(all="ignore"):
            errors[model.species[species]] = float(np.nansum(weights[here] * np.abs(up / down - 1)))
    return errors


def flux_imbalance(network: Network, sample: Floats) -> float:
    """The worst species' |gains − losses| / (gains + losses), which is 0 in any true steady state.

    A species that averages less than one molecule is seldom seen, and counts for that much less.
    """
    sample = sample[:: 1 + len(sample) // 100_000]
    rates = propensities(network.model, sample).mean(axis=0)
    net, gross = np.abs(rates @ network.changes), rates @ np.abs(network.changes)
    return float((net / np.maximum(gross, 1e-300) * np.minimum(sample.mean(axis=0), 1)).max())
