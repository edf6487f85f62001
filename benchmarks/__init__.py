"""Timings of the public calls beside other simulators. See docs/benchmarks.md."""
