"""Compiled kernels, kept in the user's cache folder so that each model is compiled once."""

import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType

import numba

from cellnoise.runtime.compiling import cached_in, digest, versioned_folder
from cellnoise.runtime.files import replacing
from cellnoise.simulation.kernel import service
from cellnoise.simulation.kernel.primitives import OPTIONS


@cache
def cache_folder() -> Path:
    """A folder for this version of the kernel's code."""
    sources = sorted(Path(service.__file__).parent.glob("*.py"))
    return versioned_folder(*sources)


@cache
def compiled_module(source: str) -> ModuleType:
    """Import generated source, whose entry points compile or load as it runs."""
    name = f"cellnoise_kernel_{digest(source.encode())}"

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

    return cached_in(cache_folder() / name, build)


@cache
def compiled_service() -> Callable[[service.Job, int], int]:
    """The service loop, which releases the interpreter lock while it runs."""
    signature = numba.typeof(service.EMPTY_JOB), numba.int64
    compile_now = numba.njit(signature, cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)
    compiled: Callable[[service.Job, int], int] = cached_in(
        cache_folder() / "service", lambda _: compile_now(service.serve)
    )
    return compiled
