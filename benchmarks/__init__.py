"""Timings of the public calls beside other simulators. See docs/benchmarks.md."""

import os

# Idle BLAS threads spin, which CPU time would charge to whoever called them. Set before NumPy loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
