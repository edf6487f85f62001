"""Compiled kernels, kept in the user's cache folder so that each model is compiled once."""

import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
import platformdirs

from cellnoise.runtime import progress
from cellnoise.runtime.files import replacing
from cellnoise.simulation.kernel import service
from cellnoise.simulation.kernel.primitives import OPTIONS

Compiled = TypeVar("Compiled")

_lock = threading.RLock()


@cache
def cache_folder() -> Path:
    """A folder for this version of the kernel's code, since Numba misses edits to inlined functions."""
    sources = sorted(Path(service.__file__).parent.glob("*.py"))
    version = _digest(b"".join(source.read_bytes() for source in sources) + numba.__version__.encode())
    root = os.environ.get("CELLNOISE_CACHE") or platformdirs.user_cache_dir("cellnoise")
    try:
        (folder := Path(root).resolve() / version).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a read-only home, as on some clusters: compile afresh in each process
        return Path(_temporary_folder().name)
    return folder


@cache
def compiled_module(source: str) -> ModuleType:
    """Import generated source, whose entry points compile or load as it runs."""
    name = f"cellnoise_kernel_{_digest(source.encode())}"

    def build(folder: Path) -> ModuleType:
        path = folder / f"{name}.py"
        if not path.is_file() or path.read_bytes() != source.encode():
            with replacing(path) as scratch:
                scratch.write_bytes(source.encode())
        specification = importlib.util.spec_from_file_location(name, path)
        assert specification is not None
        assert specification.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(module)
        return module

    return _cached_in(name, build)


@cache
def compiled_service(job_type: Any) -> Callable[[service.Job, int], int]:
    """The service loop, which releases the interpreter lock while it runs."""
    compile_now = numba.njit(
        (job_type, numba.int64), cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS
    )
    compiled: Callable[[service.Job, int], int] = _cached_in("service", lambda _: compile_now(service.serve))
    return compiled


def _cached_in(name: str, build: Callable[[Path], Compiled]) -> Compiled:
    """Run `build` with Numba caching into a folder of its own, which is emptied if it is damaged."""
    folder = cache_folder() / name
    with _lock:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            if folder.exists():
                try:
                    return build(folder)
                except Exception:  # unpickling a damaged file can raise anything
                    shutil.rmtree(folder, ignore_errors=True)
            progress.report("Compiling", None)
            folder.mkdir(parents=True, exist_ok=True)
            return build(folder)
        finally:
            numba.config.CACHE_DIR = usual


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cellnoise-")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
