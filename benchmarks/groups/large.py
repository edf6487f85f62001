"""Large networks."""

import tempfile
from functools import partial
from pathlib import Path

import cellnoise as cn
from benchmarks.compare import Case, compare
from benchmarks.models import ring
from benchmarks.report import Row, at_least, at_most
from benchmarks.timing import time_command, time_simulation

UNTIL = 5000
CELLS = 16


def run():
    small = compare(
        Case("600 reactions", ring(100), UNTIL), at_least(2), cells=CELLS, peer_cells=2, sample=12
    )
    yield small
    model = ring(1000)
    cost, _ = time_simulation(model, UNTIL, cells=CELLS)
    yield Row("6,000 reactions", cost, "ns", {"cellnoise, 600 reactions": small.ours}, at_least(0.5))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = partial(time_command, "simulate", "--until", 1, PYTHONPYCACHEPREFIX=folder / "bytecode")
        for kind, path in (("TOML", folder / "ring.toml"), ("SBML", folder / "ring.xml")):
            cn.save(model, path)
            command(path)  # compiles the bytecode
            seconds = command(path, CELLNOISE_CACHE=folder / kind)
            yield Row(f"load and start 6,000 reactions, {kind}", seconds, "s", target=at_most(10, "s"))
