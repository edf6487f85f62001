"""Answering Ctrl-C at once, whatever the main thread is doing.

A KeyboardInterrupt is not enough: it waits for the compiler to return, and is lost if it lands in a callback
of the compiler or of HDF5. So a watching thread ends the process. While a file is being written it waits,
and the writer gives up at its next `stop_if_asked`, which removes the unfinished file.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_may_stop = threading.Lock()
_received: list[int] = []
_last_steps: list[Callable[[], None]] = []


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Inside, Ctrl-C or a request to terminate ends the process with the status 128 + the signal."""
    heard, told = socket.socketpair()
    told.setblocking(False)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()
    earlier_socket = signal.set_wakeup_fd(told.fileno())
    wanted = [
        number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN
    ]
    earlier_handlers = {
        number: signal.signal(number, lambda number, _: _received.append(number)) for number in wanted
    }
    try:
        yield
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_socket)
        told.close()


@contextmanager
def writing() -> Iterator[None]:
    """Let the work inside clean up after itself before the process is ended."""
    with _may_stop:
        yield
    stop_if_asked()


def stop_if_asked() -> None:
    """Give up here if a signal has come."""
    if _received:
        raise SystemExit(128 + _received[0])


@contextmanager
def before_stopping(step: Callable[[], None]) -> Iterator[None]:
    """Take `step` when the work inside ends, even if it ends with the process."""
    _last_steps.append(step)
    try:
        yield
    finally:
        step()
        _last_steps.remove(step)


def _watch(heard: socket.socket) -> None:
    with heard:
        while received := heard.recv(1):
            if received[0] in (signal.SIGINT, signal.SIGTERM):
                try:
                    _may_stop.acquire(timeout=30)  # but do not wait for ever on a stalled disk
                    for step in _last_steps:
                        step()
                finally:
                    os._exit(128 + received[0])
