"""Figures as text for the screen."""

import math


def with_error(value: float, error: float = 0.0) -> str:
    """Four digits, and the standard error if it could reach them. NaN is a dash."""
    if math.isnan(value):
        return "-"
    return f"{value:.4g}" + (f" ± {error:.2g}" if error > max(1e-5 * abs(value), 1e-9) else "")


def aligned(rows: list[list[str]]) -> list[str]:
    """Indented lines, with each column as wide as it needs."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
