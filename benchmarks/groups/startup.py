"""Start-up."""

import tempfile
from functools import partial
from pathlib import Path

import cellnoise as cn
from benchmarks.models import ring
from benchmarks.report import Row, at_most
from benchmarks.timing import REPEATS, time_command


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = partial(time_command, PYTHONPYCACHEPREFIX=folder / "bytecode")
        cn.save(ring(5), folder / "ring.toml")
        simulate = partial(command, "simulate", folder / "ring.toml", "--until", 1000, "--cells", 100)
        command("--help")  # these two compile the bytecode
        simulate(CELLNOISE_CACHE=folder / "kept")

        usage = min(command("--help") for _ in range(REPEATS))
        cached = min(simulate(CELLNOISE_CACHE=folder / "kept") for _ in range(REPEATS))
        empty = min(simulate(CELLNOISE_CACHE=folder / f"empty{i}") for i in range(REPEATS))
    yield Row("`--help`", usage, "s", target=at_most(0.3, "s"))
    yield Row("30 reactions, cached kernel", cached, "s", target=at_most(1.5, "s"))
    yield Row("30 reactions, empty cache", empty, "s", target=at_most(5, "s"))
