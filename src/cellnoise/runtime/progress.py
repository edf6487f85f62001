"""Progress of long work. The library reports; whoever listens draws the bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Call `listener(stage, fraction)` as the work inside goes on; the fraction is None if unknown."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str, fraction: float | None) -> None:
    """Tell the listener, if there is one, how far `stage` has come."""
    if listener := _listener.get():
        listener(stage, fraction)


@contextmanager
def part(stage: str, start: float | None = None, end: float = 1.0) -> Iterator[None]:
    """Show the work inside as the stretch from `start` to `end` of a larger stage (None: unknown)."""
    outer = _listener.get()

    def relay(_: str, fraction: float | None) -> None:
        if outer:
            outer(stage, None if start is None else start + (end - start) * (fraction or 0.0))

    with listening(relay):
        yield
