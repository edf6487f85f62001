"""The steady state of the scaled master equation."""

from cellnoise.model import Model
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed
from cellnoise.stationary.approximate.lattice import Lattice
from cellnoise.stationary.approximate.network import MAX_SCALE, Network, Scale
from cellnoise.stationary.distribution import Distribution


def scaled(
    model: Model, *, rng: Seed = None, scale: Scale | None = None, fine_below: int = 0
) -> Distribution:
    """A table on a coarse lattice, whose variances are about `scale` times too large. Nothing is random.

    scale: the lattice's spacing for all species outside conservation laws, or a dict of spacings by species.
    fine_below: counts up to this are not scaled.
    """
    network = Network(model, "scaled")
    if scale is None:
        raise CellNoiseError("method 'scaled' needs a scale, such as scale=10; use the smallest that fits")
    factors = network.factors(scale)
    fine_below = checks.whole_number("fine_below", fine_below, at_most=MAX_SCALE)
    lattice = Lattice(network, factors, fine_below)
    seeds, start = lattice.nearest(network.centres), lattice.nearest(network.equations.initial)
    found = lattice.solve(range(len(start)), seeds, start=start)
    states = lattice.counts(found.states)
    return Distribution(
        model.species,
        states,
        found.probabilities,
        method="scaled",
        details={"scale": dict(zip(model.species, factors.tolist(), strict=True)), "fine_below": fine_below},
        error=found.error,
        basins=network.nearest_mode(states),
        model=model,
    )
