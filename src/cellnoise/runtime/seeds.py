"""Random streams that depend on nothing but the seed, their purpose and a cell's number."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

Seed = int | np.random.Generator | np.random.SeedSequence | None

DRAWN_BITS = 49  # in a seed that is drawn, which then has at most 15 digits


def resolve_seed(rng: Seed) -> int:
    """One integer that repeats the run. A fresh one is small enough for a spreadsheet to keep exactly."""
    if rng is None or isinstance(rng, np.random.Generator | np.random.SeedSequence | np.random.BitGenerator):
        return int(np.random.default_rng(rng).integers(2**DRAWN_BITS))
    seed = checks.whole_number("the seed", rng)
    if seed >= 2**63:
        raise CellNoiseError(f"the seed must be below 2**63, got {seed}")
    return seed


def stream(seed: int, purpose: str, *numbers: int) -> np.random.SeedSequence:
    """The seed of one independent stream."""
    return np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *numbers))


def random_words(seed: int | Integers, purpose: str, cells: Integers, count: int) -> NDArray[np.uint64]:
    """`count` rows of random bits, with a column for each cell: SplitMix64 at the cell's number.

    The seed is one for all, or one for each cell.
    """
    distinct, places = ([seed], [0]) if isinstance(seed, int) else np.unique(seed, return_inverse=True)
    keys = np.array([stream(int(one), purpose).generate_state(count, np.uint64) for one in distinct])
    words: Any = keys.T.take(places, axis=1) + cells.astype(np.uint64) * 0x9E3779B97F4A7C15
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> shift
        words *= multiplier
    return np.asarray(words ^ (words >> 31))


def uniforms(seed: int | Integers, purpose: str, cells: Integers, count: int = 1) -> Floats:
    """Rows of numbers strictly between 0 and 1."""
    return np.asarray(((random_words(seed, purpose, cells, count) >> 12) + 0.5) * 2.0**-52)


def normals(seed: int | Integers, purpose: str, cells: Integers, count: int = 1) -> Floats:
    """Rows of standard normal numbers."""
    draws = uniforms(seed, purpose, cells, 2 * count)
    return np.asarray(np.sqrt(-2 * np.log(draws[::2])) * np.cos(2 * np.pi * draws[1::2]))
