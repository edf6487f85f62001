"""The kernels, each compiled when it is first needed and kept in the user's cache folder."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from cellnoise.stationary.exact import kernels

_I, _II, _F = "i8[::1]", "i8[:, ::1]", "f8[::1]"
_SIGNATURES = {
    "dissect": (_II, _II, _I, _I, _II, _II, _II),
    "analyse": (_II, _I, _I, _I, _II, "i4[:, ::1]", "i4[::1]", "i4[::1]"),
    "eliminate": (_II, _I, "i4[:, ::1]", "i4[::1]", _F, _I, _F, _F, _F),
    "substitute": (_II, "i4[::1]", _F, _F, _F),
    "sweep": ("i4[::1]", "i4[::1]", _F, _F, _F, "b1"),
}


@cache
def kernel(name: str) -> Callable[..., Any]:
    import numba

    from cellnoise.runtime.compiling import cached_in, versioned_folder

    compile_now = numba.njit(
        f"({', '.join(_SIGNATURES[name])})",
        cache=True,
        nogil=True,
        no_cfunc_wrapper=True,
        error_model="numpy",
        fastmath={"reassoc", "contract"},  # sums of positive terms are accurate in any order
    )
    folder = versioned_folder(Path(kernels.__file__), Path(__file__)) / name
    compiled: Callable[..., Any] = cached_in(folder, lambda _: compile_now(getattr(kernels, name)))
    return compiled
