"""One long trajectory."""

from benchmarks.compare import CLASSICS, Case, compare
from benchmarks.models import toggle
from benchmarks.report import at_least, mean_row


def run():
    rows = [compare(case, None, cells=1, peer_cells=1, longer=50) for case in CLASSICS]
    yield from rows
    yield mean_row(rows, at_least(2))
    fractional = Case("toggle, exponent set to 2.5", toggle("1 + ({x}/K)^n", K=50, n=2.5), 500)
    yield compare(fractional, at_least(2), cells=1, peer_cells=1, longer=50)
