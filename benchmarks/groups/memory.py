"""Memory."""

import sys
import tempfile

from benchmarks.report import Row, at_most
from benchmarks.timing import python

SIMULATE = """
import sys, numpy, cellnoise as cn
times = numpy.linspace(0, float(sys.argv[1]), int(sys.argv[2]))
runs = cn.simulate(cn.example("gene"), times, int(sys.argv[3]), rng=1)
print(runs.nbytes, runs.attrs["events"])
"""
# A process starts with its parent's peak, so a small one stands in between.
WATCH = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def run():
    for until, points, cells in ((1000, 20, 10**6), (1.21e7, 100, 1000)):
        with tempfile.TemporaryDirectory() as cache:
            printed = python("-c", WATCH, "-c", SIMULATE, until, points, cells, CELLNOISE_CACHE=cache)
        size, events, peak = map(int, printed.split())
        work = f"{cells:,} cells, {events:.1e} reactions, a result of {size / 1e6:.0f} MB"
        yield Row(work, peak * PEAK_UNIT / 1e6, "MB", target=at_most(size / 1e6 + 400, "MB"))
