"""Compiled code, kept in the user's cache folder so that it is compiled once."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import numba
import platformdirs

from cellnoise.runtime import progress
from cellnoise.runtime.seals import sealed

Compiled = TypeVar("Compiled")

_lock = threading.RLock()


@cache
def versioned_folder(*sources: Path) -> Path:
    """A folder for this version of the sources, since Numba misses edits to inlined functions."""
    version = digest(b"".join(source.read_bytes() for source in sources) + numba.__version__.encode())
    root = os.environ.get("CELLNOISE_CACHE") or platformdirs.user_cache_dir("cellnoise")
    try:
        (folder := Path(root).resolve() / version).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a read-only home, as on some clusters: compile afresh in each process
        return Path(_temporary_folder().name)
    return folder


def cached_in(folder: Path, build: Callable[[Path], Compiled]) -> Compiled:
    """Run `build` with Numba caching into a folder of its own, which is emptied if it is damaged."""
    with _lock:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            if folder.exists():
                try:
                    with sealed(folder):
                        return build(folder)
                except Exception:  # unpickling a damaged file can raise anything
                    shutil.rmtree(folder, ignore_errors=True)
            progress.report("Compiling", None)
            folder.mkdir(parents=True, exist_ok=True)
            with sealed(folder):
                return build(folder)
        finally:
            numba.config.CACHE_DIR = usual


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cellnoise-")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
