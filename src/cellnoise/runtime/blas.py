"""Holding the linear-algebra libraries to one thread.

On our sizes their threads are slower than one, most of all beside threads of our own. They also change the
order of sums, so that a result's last digits would depend on the machine's cores.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

# The limit holds for the whole process, so the first thread to enter sets it and the last to leave lifts it.
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")  # it brings a library of its own, and only those that are loaded are found
    return ThreadpoolController()
