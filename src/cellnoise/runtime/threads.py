"""Running tasks on threads, with progress and a prompt stop."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from cellnoise.runtime import checks, progress

Result = TypeVar("Result")
Tick = Callable[[float], None]

MAX_THREADS = 4096
_POLL_SECONDS = 0.1


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core that this process may use."""
    if threads is not None:
        return checks.whole_number("threads", threads, at_least=1, at_most=MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(stage: str, tasks: Sequence[Callable[[Tick], Result]], threads: int) -> list[Result]:
    """Each task's result, in order.

    A task calls its argument often with the fraction that it has done. That call is also where it is
    stopped, after Ctrl-C or another task's error.
    """
    if threads == 1 or len(tasks) == 1:
        return [task(partial(_report, stage, finished, len(tasks))) for finished, task in enumerate(tasks)]

    fractions = [0.0] * len(tasks)
    stop = threading.Event()

    def tick(index: int, fraction: float) -> None:
        if stop.is_set():
            raise CancelledError
        fractions[index] = fraction

    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(task, partial(tick, index)) for index, task in enumerate(tasks)]
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            progress.report(stage, sum(fractions) / len(tasks))
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _report(stage: str, finished: int, total: int, fraction: float) -> None:
    progress.report(stage, (finished + fraction) / total)
