"""Division as steady flows, for the rate equations."""

import math

from cellnoise.kinetics.rates import Flow
from cellnoise.model import Model
from cellnoise.model.expressions import Name, call

# What one division at a random time takes from a partitioned species, as a share of its amount.
MEAN_LOSS = 0.5  # from the mean over cells
TYPICAL_LOSS = math.log(2)  # from the logarithm, which decides whether a lineage runs away


def dilution(model: Model, loss: float) -> list[Flow]:
    """Partitioned species are lost, and species that are reset relax to their new values.

    After a fixed period all cells halve alike, so the loss is then always the typical one.
    """
    if not (division := model.division):
        return []
    if division.rate:
        rate = model.expand(division.rate)
    else:
        assert division.period
        rate, loss = call("/", 1, model.expand(division.period)), TYPICAL_LOSS
    flows: list[Flow] = [(call("*", loss, rate, Name(name)), {name: -1}) for name in division.partition]
    for name, value in division.reset:
        if name in model.initial:
            flows.append((call("*", rate, Name(name)), {name: -1}))
            flows.append((call("*", rate, model.expand(value)), {name: 1}))
    return flows
