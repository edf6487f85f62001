"""Clocks, and the cost of a reaction in cellnoise."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import cellnoise as cn

POINTS = 100
REPEATS = 3


def best_of(
    work: Callable[[], Any], repeats: int = REPEATS, clock: Callable[[], float] = time.process_time
) -> tuple[float, Any]:
    """The shortest time that `work` took, in seconds, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return min(seconds), result


def time_simulation(model: cn.Model, until: float, cells: int, threads: int = 1, **timing: Any) -> tuple:
    """Nanoseconds for each reaction that a warm `simulate` fires, and its runs."""
    times = np.linspace(0, until, POINTS)
    cn.simulate(model, times / 1000, cells, rng=1, threads=threads)
    seconds, runs = best_of(lambda: cn.simulate(model, times, cells, rng=1, threads=threads), **timing)
    return 1e9 * seconds / runs.attrs["events"], runs


def python(*arguments: object, **variables: object) -> str:
    """What a fresh interpreter prints, given these environment variables. It may write bytecode."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def time_command(*arguments: object, **variables: object) -> float:
    """The wall time of one `cellnoise` command."""
    return best_of(lambda: python("-m", "cellnoise", *arguments, **variables), 1, time.perf_counter)[0]
