"""Running the compiled Gibbs moves, a chain to a thread."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.compiling import cached_in, versioned_folder
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.runtime.threads import Tick, run_tasks
from cellnoise.simulation.cache import cache_folder
from cellnoise.simulation.kernel.primitives import OPTIONS
from cellnoise.simulation.kernel.rows import LANES
from cellnoise.stationary.approximate import kernel
from cellnoise.stationary.approximate.directions import of_reactions, of_species
from cellnoise.stationary.approximate.network import Network
from cellnoise.stationary.approximate.rates import check_rates, compiled_address

_KERNEL_MOVES = {"rotated": kernel.ROTATED, "hyperspherical": kernel.SPHERICAL}
_CYCLES_A_CALL = 64  # between chances to stop


def run_chains(
    network: Network,
    moves: str,
    factors: Integers,
    starts: Floats,
    homes: Integers,
    cycles: int,
    seed: int,
    threads: int,
) -> Floats:
    """States by chain, cycle and species. A chain is kept in its mode in `homes`, or roams if that is -1."""
    model, centres = network.model, network.centres
    if moves == "reactions":
        by_mode = [of_reactions(network, centre) for centre in centres]
        directions = [by_mode[home] for home in homes]
    else:
        directions = [of_species(network, factors)] * len(homes)
    address = compiled_address(model)
    words = seeds.random_words(seed, "gibbs", np.arange(len(starts)), 4).view(np.float64)
    beyond_modes = (np.sqrt(centres.max(axis=0)) + 3) ** 2

    def run(number: int, tick: Tick) -> Floats:
        start, home, (steps, shares, powers) = starts[number], int(homes[number]), directions[number]
        cell = np.array([*start, *model.parameters.values(), *np.zeros(len(model.reactions))])
        stream = np.zeros(4 * LANES)
        stream[::LANES] = words[:, number]
        chain = kernel.Chain(
            address,
            steps=np.ascontiguousarray(steps),
            shares=np.ascontiguousarray(shares),
            powers=powers,
            axes=network.axes,
            reach=beyond_modes if home < 0 and len(centres) > 1 else np.full(len(start), -1.0),
            centres=np.sqrt(centres),
            mode=home,
            stream=stream,
            cell=cell,
            cell_at=cell.ctypes.data,
            home=start.copy(),
            chosen=start.copy(),
            tally=np.zeros(kernel.TALLY_SIZE),
            frame=np.eye(len(steps)),
            offsets=np.zeros(len(steps)),
        )
        sweep, states = _compiled_sweep(numba.typeof(chain)), np.empty((cycles, len(start)))
        for done in range(0, cycles, _CYCLES_A_CALL):
            tick(done / cycles)
            sweep(chain, _KERNEL_MOVES.get(moves, kernel.STRAIGHT), states[done : done + _CYCLES_A_CALL])
            if chain.tally[kernel.FAULT]:
                check_rates(model, cell[: len(start)].clip(0))
                raise ConvergenceError(
                    f"a Gibbs move went {kernel.MAX_STEPS:,} steps without the probability falling off; "
                    "give a scale if counts are that large, or use moves='reactions' or method 'auto'"
                )
        return states

    return np.array(run_tasks("Sampling", [partial(run, number) for number in range(len(starts))], threads))


@cache
def _compiled_sweep(chain_type: Any) -> Callable[[kernel.Chain, int, Floats], None]:
    signature = (chain_type, numba.int64, numba.float64[:, ::1])
    compile_now = numba.njit(signature, cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)
    # The moves inline parts of the simulation kernel, so both versions name the folder.
    folder = versioned_folder(Path(kernel.__file__)) / cache_folder().name
    sweep: Callable[[kernel.Chain, int, Floats], None] = cached_in(
        folder, lambda _: compile_now(kernel.sweep)
    )
    return sweep
