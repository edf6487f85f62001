"""All that is particular to Dask, which is optional and is imported only to connect."""

import math
import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from cellnoise.runtime import progress
from cellnoise.runtime.errors import CellNoiseError

CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1.0


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise CellNoiseError(
            "a scheduler needs Dask; install it with pip install 'dask[distributed]'"
        ) from None
    remedy = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
    if not address.strip():
        raise CellNoiseError(f"the scheduler's address is empty; {remedy}")
    progress.report("Connecting", None)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise CellNoiseError(f"cannot reach a Dask scheduler at {address!r} ({error}); {remedy}") from None
    with client:
        yield client


def is_client(executor: object) -> bool:
    return isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))


class Cluster:
    """The size of a client's cluster, asked for no more often than it is worth."""

    def __init__(self, client: Any) -> None:
        self._client, self._threads, self._counted = client, 0, -math.inf

    def threads(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS and self._client.status == "running":
            with suppress(OSError):  # a lost scheduler shows in the parts that are out
                self._threads = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return self._threads


def stop_when_cancelled() -> progress.Listener | None:
    """On a Dask worker, a listener that ends the current task once nobody waits for it."""
    try:
        worker = sys.modules["distributed"].get_worker()
        task = worker.state.tasks[worker.get_current_task()]
    except (KeyError, ValueError, AttributeError):
        return None

    def listen(*_: object) -> None:
        if task.state == "cancelled":
            raise CancelledError

    return listen
