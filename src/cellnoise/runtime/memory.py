"""Refusing work that cannot fit in memory before it starts."""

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
