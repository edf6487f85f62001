"""Many independent pieces of work, of which some may fail without losing the others."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import copy_context
from functools import partial
from typing import TypeVar

import numpy as np

from cellnoise.runtime import progress, seeds
from cellnoise.runtime.blas import one_blas_thread
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.threads import Tick, run_tasks

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_TO_A_THREAD = 256  # enough to even out their speeds, and few enough to cost nothing


class Abandoned(CellNoiseError):
    """A fault of the whole work, which stops every piece."""


def own_seeds(seed: int, purpose: str, count: int) -> list[int]:
    """A seed for each piece, which depends on its number and not on how many there are."""
    [words] = seeds.random_words(seed, purpose, np.arange(count), 1)
    return [int(word) for word in words >> (64 - seeds.DRAWN_BITS)]


def attempt(work: Callable[[], Result]) -> Result | Exception:
    """What the work returns, or what it raises. Only a stop gets through."""
    try:
        return work()
    except (Abandoned, CancelledError, MemoryError):
        raise
    except CellNoiseError as error:
        return error.with_traceback(None)  # whose frames would keep the failed work's arrays alive
    except Exception as error:
        return error


@one_blas_thread()
def attempt_each(
    stage: str, work: Callable[[Item, int], Result], items: Sequence[Item], threads: int
) -> list[Result | Exception]:
    """The outcome of `work(item, threads)` for each item, in order.

    Items run side by side on a thread each. The last few are offered the threads that fall idle.
    """

    def run(numbers: range, tick: Tick) -> list[Result | Exception]:
        outcomes: list[Result | Exception] = []

        def relay(_: str, fraction: float | None) -> None:
            outside.run(tick, (len(outcomes) + (fraction or 0.0)) / len(numbers))

        outside = copy_context()  # a tick may itself report progress, which must not come back here
        with progress.listening(relay):
            for number in numbers:
                offered = max(threads // (len(items) - number), 1)
                outcomes.append(attempt(partial(work, items[number], offered)))
                relay(stage, 0.0)
        return outcomes

    size = len(items) // (threads * _TASKS_TO_A_THREAD) + 1
    shares = [range(first, min(first + size, len(items))) for first in range(0, len(items), size)]
    tasks: list[Callable[..., list[Result | Exception]]] = [partial(run, share) for share in shares]
    parts = run_tasks(stage, [partial(copy_context().run, task) for task in tasks], threads)
    return [outcome for part in parts for outcome in part]


def failure_text(outcome: object) -> str:
    """Why a piece failed, or nothing if it did not."""
    if isinstance(outcome, CellNoiseError):
        return str(outcome)
    return f"{type(outcome).__name__}: {outcome}" if isinstance(outcome, Exception) else ""
