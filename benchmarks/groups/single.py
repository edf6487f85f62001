"""One long trajectory."""

from benchmarks.compare import CLASSICS, compare
from benchmarks.report import at_least, mean_row


def run():
    rows = [compare(case, None, cells=1, peer_cells=1, longer=50) for case in CLASSICS]
    yield from rows
    yield mean_row(rows, at_least(2))
