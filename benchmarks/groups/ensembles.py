"""Ensembles."""

import cellnoise as cn
from benchmarks.compare import CLASSICS, PRODUCT, Case, compare
from benchmarks.models import toggle
from benchmarks.report import mean_row, vector_target

SIZES = {"cells": 1024, "peer_cells": 24}


def run():
    rows = [compare(case, vector_target(6), **SIZES) for case in CLASSICS]
    yield from rows
    yield mean_row(rows, vector_target(10))
    for case in (
        Case("`toggle` example, exponents set to 2", cn.example("toggle"), 5000, toggle(PRODUCT, 10, 9)),
        Case("toggle, exponent set to 2.5", toggle("1 + ({x}/K)^n", K=50, n=2.5), 500),
        Case("toggle with `exp`", toggle("1 + exp(({x} - K)/w)", K=50, w=25), 500),
    ):
        yield compare(case, vector_target(5), **SIZES)
