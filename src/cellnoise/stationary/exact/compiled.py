"""The kernels, each compiled when it is first needed and kept in the user's cache folder."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

_I, _II, _F, _FF = "i8[::1]", "i8[:, ::1]", "f8[::1]", "f8[:, ::1]"
_J, _JJ = "i4[::1]", "i4[:, ::1]"
_SIGNATURES = {
    "look_up": (_J, _I, "i8", "i8", _I),
    "connect": (_J, _I, _I, _I, _FF, _JJ, _F),
    "link": (_JJ, "b1[::1]", _J, _J, _JJ),
    "dissect": (_JJ, _JJ, _J, _J, _J, _JJ, _II, _II),
    "distribute": (_J, _J, _J, _J, _J, _J, _JJ),
    "analyse": (_II, _JJ, _JJ, _J, _J),
    "eliminate": (_II, _I, _JJ, _J, _F, _I, _F, _F, _F, _F, _J, "b1"),
    "advance": (_II, _J, _F, _F, _F),
    "substitute": (_II, _J, _F, _J, _F, _F),
    "sweep": (_J, _J, _F, _F, _F, "b1"),
}


@cache
def kernel(name: str) -> Callable[..., Any]:
    import numba

    from cellnoise.runtime.compiling import cached_in, versioned_folder
    from cellnoise.stationary.exact import kernels, panels, vectors

    compile_now = numba.njit(
        f"({', '.join(_SIGNATURES[name])})",
        cache=True,
        nogil=True,
        no_cfunc_wrapper=True,
        error_model="numpy",
        fastmath={"reassoc", "contract"},  # sums of positive terms are accurate in any order
    )
    sources = kernels.__file__, panels.__file__, vectors.__file__, __file__
    folder = versioned_folder(*map(Path, sources)) / name
    loop = getattr(panels if hasattr(panels, name) else kernels, name)
    compiled: Callable[..., Any] = cached_in(folder, lambda _: compile_now(loop))
    return compiled
