"""Checksums beside cached machine code, which would otherwise be run however damaged it is."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.files import replacing

_CODE = (".nbc", ".nbi", ".pyc")


@contextmanager
def sealed(folder: Path) -> Iterator[None]:
    """Remove the code files that have changed since they were sealed, and afterwards seal the new ones."""
    for path, seal, checksum in _files(folder):
        with suppress(OSError):
            if seal.read_bytes() != checksum:
                path.unlink()
                seal.unlink()
    yield
    for _, seal, checksum in _files(folder):
        with suppress(OSError, CellNoiseError):  # another process may be mending the folder
            if not seal.exists() or seal.read_bytes() != checksum:
                with replacing(seal) as scratch:
                    scratch.write_bytes(checksum)


def _files(folder: Path) -> Iterator[tuple[Path, Path, bytes]]:
    for path in [path for path in folder.rglob("*") if path.suffix in _CODE]:
        with suppress(OSError):
            yield (
                path,
                path.with_name(f"{path.name}.sum"),
                hashlib.sha256(path.read_bytes()).hexdigest().encode(),
            )
