"""Running the parts of a long job on threads, on other processes or on a Dask cluster.

A part's result must depend on nothing but its item. Then it does not matter where it runs, or how often.
"""

import queue
import reprlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from cellnoise.runtime import clusters, parcels, progress
from cellnoise.runtime.errors import CellNoiseError

Item = TypeVar("Item")
Result = TypeVar("Result")
Executor = Any  # one from concurrent.futures, a Dask client, a scheduler's address, or None

_POLL_SECONDS = 0.1
_PARTS_TO_A_WORKER = 3  # out at once: one running, one waiting and one on its way back
_USUAL_WORKERS = 32  # of an executor that does not say


def map_on(
    executor: Executor, stage: str, work: Callable[[Item], Result], items: Sequence[Item], threads: int = 1
) -> list[Result]:
    """`work(item)` for each item, in order. With no executor, it runs here on `threads` threads."""
    if executor is None and threads == 1:
        results = []
        for number, item in enumerate(items):
            with progress.part(stage, number / len(items), (number + 1) / len(items)):
                results.append(work(item))
        return results
    with working_on(executor, threads) as workers:
        stream = workers.stream(stage, partial(_on_second, work), enumerate(items), lambda _: 1 / len(items))
        found = {number: result for (number, _), result in stream}
    return [found[number] for number in range(len(items))]


@contextmanager
def working_on(executor: Executor, threads: int) -> Iterator["Workers"]:
    """The executor's workers, or else local threads. On leaving, parts that are still out are called off."""
    check_executor(executor)
    opened: Any = (
        ThreadPoolExecutor(threads)
        if executor is None
        else clusters.connected(executor)
        if isinstance(executor, str)
        else nullcontext(executor)
    )
    with opened as pool, closing(Workers(pool)) as workers:
        yield workers


def check_executor(executor: Executor) -> None:
    """Refuse what cannot run parts, such as a number of workers or a cluster without its client."""
    if isinstance(executor, type) or not (isinstance(executor, str | None) or hasattr(executor, "submit")):
        raise CellNoiseError(
            "executor must be a concurrent.futures executor, a Dask client or a scheduler's address, "
            f"got {reprlib.repr(executor)}"
        )


class Workers:
    """Hands out a few parts at a time, so that memory does not grow with their number."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._is_local = isinstance(pool, ThreadPoolExecutor)
        self._cluster = clusters.Cluster(pool) if clusters.is_client(pool) else None
        self._out: dict[int, tuple[Any, Any]] = {}  # the item and the future of each part, oldest first
        self._stopped = threading.Event()

    @property
    def count(self) -> int:
        """How many parts can run at once. A cluster's workers come and go."""
        if self._cluster:
            return max(self._cluster.threads(), 1)
        return int(getattr(self._pool, "_max_workers", _USUAL_WORKERS))

    def stream(
        self,
        stage: str,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        share: Callable[[Item], float],
        *,
        ordered: bool = False,
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish. `share(item)` is its fraction of the stage."""
        waiting, out, done = enumerate(items), self._out, 0.0
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()
        arrived: list[int] = []
        fractions: dict[int, float] = {}  # only local threads report from within a part
        packed = None if self._is_local else parcels.pack(work)
        while True:
            for number, item in islice(waiting, max(_PARTS_TO_A_WORKER * self.count - len(out), 0)):
                with self._explaining():
                    if packed:
                        future = self._ship(parcels.parcel(packed, item))
                    else:
                        tick = partial(fractions.__setitem__, number)
                        future = self._pool.submit(copy_context().run, self._run_here, work, item, tick)
                out[number] = item, future
                future.add_done_callback(lambda _, number=number: finished.put(number))
            if not out:
                return
            with suppress(queue.Empty):
                arrived.append(finished.get(timeout=_POLL_SECONDS))
            while arrived and (number := next(iter(out)) if ordered else arrived[0]) in arrived:
                arrived.remove(number)
                item, future = out.pop(number)
                with self._explaining():
                    reply = future.result()
                fractions.pop(number, None)
                done += share(item)
                yield item, parcels.shipped_result_of(reply) if packed else parcels.result_of(reply)
            if self._cluster and not self._cluster.threads():
                progress.report("Waiting for workers", None)
            else:
                under_way = sum(share(out[n][0]) * fraction for n, fraction in fractions.copy().items())
                progress.report(stage, min(done + under_way, 1.0))

    def close(self) -> None:
        self._stopped.set()
        for _, future in self._out.values():
            with suppress(Exception):  # a lost scheduler has nothing left to cancel
                future.cancel()
        self._out.clear()

    def _ship(self, parcel: bytes) -> Any:
        options = {"pure": False} if self._cluster else {}
        return self._pool.submit(parcels.deliver, parcel, **options)

    def _run_here(self, work: Callable[[Any], Any], item: Any, tick: Callable[[float], None]) -> Any:
        def listen(_: str, fraction: float | None) -> None:
            if self._stopped.is_set():
                raise CancelledError
            tick(fraction or 0.0)

        with progress.listening(listen):
            return parcels.reply_to(partial(work, item))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """The work's own errors come back as replies, so whatever is raised here is the executor's."""
        try:
            yield
        except CellNoiseError:
            raise
        except ImportError as error:
            raise CellNoiseError(
                f"a worker cannot load cellnoise ({error}); install the same version on every worker"
            ) from None
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise CellNoiseError(
                f"the executor gave up ({type(error).__name__}: {cause}); check that it is running and that "
                "its workers have enough memory, and use a checkpoint to keep finished parts"
            ) from error


def _on_second(work: Callable[[Item], Result], numbered: tuple[int, Item]) -> Result:
    return work(numbered[1])
