"""Memory: refusing work that cannot fit before it starts, and arrays laid out for vector code."""

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_ALWAYS_FITS = 10**8


def require_memory(size: float, remedy: str) -> None:
    """Raise unless `size` bytes are free."""
    if size > _ALWAYS_FITS:
        import psutil

        free = psutil.virtual_memory().available
        if size > free:
            raise CellNoiseError(
                f"the result needs {min(size, 1e300) / 1e9:,.3g} GB of memory and {free / 1e9:.3g} GB is "
                f"free; {remedy}"
            )


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size]
