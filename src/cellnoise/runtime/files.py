"""Reading users' files within a size limit, and writing files whole or not at all."""

import os
import reprlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cellnoise.runtime.errors import CellNoiseError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """A file's name as the user gave it; anything else is refused."""
    if not isinstance(path, str | os.PathLike):
        raise CellNoiseError(f"expected a file's name, as text or a Path, got {reprlib.repr(path)}")
    return Path(path)


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, refused if it is longer than `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise CellNoiseError(f"cannot read the file: {error.strerror}") from None
    if len(content) > limit:
        raise CellNoiseError(f"the file is larger than the limit of {limit / 1e6:g} MB")
    return content


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` only on success."""
    target = as_path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        try:
            scratch.touch()
            if target.exists():
                scratch.chmod(target.stat().st_mode)  # a private file stays private
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise CellNoiseError(f"cannot write {path}: {error.strerror or error}") from None
