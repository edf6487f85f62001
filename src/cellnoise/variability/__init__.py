"""Intrinsic and extrinsic noise: how much cells differ, and why."""
