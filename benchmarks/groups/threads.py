"""Two threads."""

import time

from benchmarks.models import gene, vilar
from benchmarks.report import Row, at_least
from benchmarks.timing import time_simulation


def run():
    for name, model, until in (("gene", gene(), 1e5), ("Vilar oscillator", vilar(), 25)):
        one, two = (time_simulation(model, until, 4096, n, clock=time.perf_counter)[0] for n in (1, 2))
        yield Row(name, two, "ns", {"one thread": one}, at_least(1.8))
