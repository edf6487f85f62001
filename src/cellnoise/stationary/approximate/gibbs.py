"""Modified Gibbs sampling: each move draws from a line's distribution as detailed balance would have it.

The method is that of "Computation of Steady-State Probability Distributions in Stochastic Models of
Cellular Networks". Most networks break detailed balance, so more samples do not remove its bias.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cellnoise.model import Model
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, ConvergenceError, ModelError
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.stationary.approximate.balance import flux_imbalance
from cellnoise.stationary.approximate.blocks import run_blocks
from cellnoise.stationary.approximate.directions import width_mismatch
from cellnoise.stationary.approximate.network import MAX_SAMPLES, Network, Scale
from cellnoise.stationary.distribution import Distribution

MOVES = ("auto", "rotated", "plain", "hyperspherical", "blocks", "reactions")

_CHAINS = 8  # from each mode
_TOLERATED_MISMATCH = 1.5
_TOLERATED_IMBALANCE = 0.15
_FEWEST_ARRIVALS = 10


class _Request(NamedTuple):
    network: Network
    factors: Integers
    samples: int
    burn_in: int
    by_mode: bool
    seed: int
    threads: int


def gibbs(
    model: Model,
    *,
    rng: Seed = None,
    samples: int = 10_000,
    moves: str = "auto",
    scale: Scale = 1,
    by_mode: bool = False,
    burn_in: int | None = None,
    threads: int | None = None,
) -> Distribution:
    """An approximate sample of the steady state.

    samples: how many, in each mode if they are sampled apart.
    moves: "rotated" (the paper's random axes), "plain" (the species' axes), "hyperspherical", "blocks"
        (two species at a time) or "reactions" (along the reactions' changes, always by mode). "auto" is
        "rotated", unless that misjudges a width or gives a sample that is plainly no steady state; then
        it is "reactions", or "plain" if there is a scale.
    scale: a factor, or one for each species named, as for method "scaled".
    by_mode: keep each chain in one mode, and leave the modes' weights unknown. That also happens if the
        chains do not pass between the modes.
    burn_in: the cycles of moves that each chain discards; by default a fifth of those that it keeps.
    """
    network = Network(model, "gibbs")
    moves, factors = checks.choice("moves", moves, MOVES), network.factors(scale)
    samples, seed, threads = network.sample_count(samples), resolve_seed(rng), thread_count(threads)
    if not isinstance(by_mode, bool | np.bool_):
        raise CellNoiseError(f"by_mode must be True or False, got {by_mode!r}")
    if burn_in is None:
        burn_in = max(100, samples // (5 * _CHAINS))
    burn_in = checks.whole_number("burn_in", burn_in, at_most=MAX_SAMPLES)
    require_memory(16 * _CHAINS * burn_in * network.centres.size, "ask for a shorter burn_in")
    request = _Request(network, factors, samples, burn_in, bool(by_mode), seed, threads)
    if moves != "auto":
        return _sampled(request, moves)
    if not network.modes:
        raise ModelError(
            "method 'gibbs' is far off without a stable fixed point, as in an oscillator, and the model has "
            "none; use method 'auto', or name the moves to see the sample anyway"
        )
    mismatch = width_mismatch(network)
    if mismatch is None or (mismatch <= _TOLERATED_MISMATCH and not len(network.tangles)):
        with suppress(ConvergenceError):
            return _balanced(_sampled(request, "rotated"))
    return _balanced(_sampled(request, "plain" if mismatch is None or (factors > 1).any() else "reactions"))


def _sampled(request: _Request, moves: str) -> Distribution:
    network, factors, samples, burn_in, by_mode, seed, threads = request
    if moves != "reactions":
        network.require_separate_axes("use moves='reactions', with no scale")
    elif (factors > 1).any():
        raise CellNoiseError("moves='reactions' takes no scale; leave it out, or name other moves")
    starts = np.array([network.nearest_state(centre, factors) for centre in network.centres])

    def run(origins: Integers, homes: Integers, cycles: int) -> Floats:
        if moves == "blocks":
            return run_blocks(network, factors, starts[origins], homes, burn_in + cycles, seed)
        from cellnoise.stationary.approximate.chains import run_chains

        return run_chains(network, moves, factors, starts[origins], homes, burn_in + cycles, seed, threads)

    count, apart = len(starts), by_mode or moves == "reactions"
    if not apart:
        origins = np.arange(max(_CHAINS, count)) % count
        states = run(origins, np.full_like(origins, -1), math.ceil(samples / len(origins)))
        apart = count > 1 and not _exchanged(network.nearest_mode(states), origins, burn_in)
    if apart:
        origins = np.repeat(np.arange(count), _CHAINS)
        states = run(origins, origins, math.ceil(samples / _CHAINS))
    groups = np.split(states[:, burn_in:], count if apart else 1)
    # Cycle by cycle, so that the surplus comes evenly off the chains' ends.
    kept = [group.swapaxes(0, 1).reshape(-1, len(factors))[:samples] for group in groups]
    homes = np.repeat(np.arange(len(groups)), samples)
    return Distribution(
        network.model.species,
        np.concatenate(kept),
        method="gibbs",
        details={
            "moves": moves,
            "seed": seed,
            "burn_in": burn_in,
            "scale": dict(zip(network.model.species, factors.tolist(), strict=True)),
            "r_hat": max(map(_r_hat, groups)),
            "imbalance": max(flux_imbalance(network, part) for part in kept),
            "width_mismatch": width_mismatch(network),
        },
        units=homes * _CHAINS + np.tile(np.arange(samples) % len(groups[0]), len(groups)),
        basins=network.nearest_mode(kept[0]) if len(kept) == 1 else homes,
        basin_weights_known=len(kept) == 1,
        model=network.model,
    )


def _balanced(sample: Distribution) -> Distribution:
    """The sample, unless it is plainly no steady state."""
    if (imbalance := sample.details["imbalance"]) > _TOLERATED_IMBALANCE:
        raise ConvergenceError(
            f"Gibbs sampling does not suit this model: in its sample, a species' gains and losses differ by "
            f"{imbalance:.0%} of their sum; use method 'auto', or name the moves to see the sample anyway"
        )
    return sample


def _exchanged(visited: Integers, origins: Integers, burn_in: int) -> bool:
    """Whether every chain left the mode that it began in, and every mode was entered often."""
    kept = visited[:, burn_in:]
    arrivals = np.bincount(kept[:, 1:][np.diff(kept) != 0], minlength=origins.max() + 1)
    return bool((visited != origins[:, None]).any(axis=1).all() and arrivals.min() >= _FEWEST_ARRIVALS)


def _r_hat(states: Floats) -> float:
    """The worst species' SD in all chains over its SD within half a chain, which is 1 once they agree."""
    half = states.shape[1] // 2
    halves = np.concatenate([states[:, :half], states[:, -half:]])
    within, between = halves.var(axis=1).mean(axis=0), halves.mean(axis=1).var(axis=0)
    return float(np.sqrt(1 + between / np.maximum(within, 1e-12)).max())
