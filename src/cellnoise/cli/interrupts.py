"""Answering Ctrl-C at once, whatever the main thread is doing.

A KeyboardInterrupt is not enough: it waits for the compiler to return, and is lost if it lands in one of
the compiler's callbacks. So a watching thread ends the process. Only while a file is being written is an
exception raised, and the watcher then waits until the unfinished file has been removed.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_may_stop = threading.Lock()
_is_writing = threading.Event()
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
    earlier_handlers = {number: signal.signal(number, _abandon_writing) for number in wanted}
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
        try:
            _is_writing.set()
            yield
        finally:
            _is_writing.clear()


@contextmanager
def before_stopping(step: Callable[[], None]) -> Iterator[None]:
    """Take `step` when the work inside ends, even if it ends with the process."""
    _last_steps.append(step)
    try:
        yield
    finally:
        step()
        _last_steps.remove(step)


def _abandon_writing(number: int, _: object) -> None:
    if _is_writing.is_set():
        signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the cleaning short
        raise SystemExit(128 + number)


def _watch(heard: socket.socket) -> None:
    with heard:
        while received := heard.recv(1):
            if received[0] in (signal.SIGINT, signal.SIGTERM):
                try:
                    _may_stop.acquire(timeout=30)
                    for step in _last_steps:
                        step()
                finally:
                    os._exit(128 + received[0])
