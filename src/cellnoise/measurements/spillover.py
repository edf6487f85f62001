"""Spillover matrices: row i has the share of dye i's signal that each detector sees."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError


def stored_spillover(keywords: Mapping[str, str]) -> pd.DataFrame | None:
    """From $SPILLOVER, or the SPILL that came before it: a count, that many names, and then the rows."""
    text = keywords.get("spillover") or keywords.get("spill")
    if not text or text == "0":
        return None
    count, *entries = (entry.strip() for entry in text.split(","))
    try:
        names, numbers = entries[: int(count)], entries[int(count) :]
        matrix = np.array(numbers, dtype=np.float64).reshape(int(count), int(count))
        return pd.DataFrame(matrix, index=names, columns=names)
    except (ValueError, OverflowError):
        raise CellNoiseError(
            "the file's spillover matrix is not a count, names and a square of numbers; give a matrix"
        ) from None


def unmixing(spillover: Any) -> tuple[list[str], Floats]:
    """The detectors' names, and the matrix that takes their readings to the dyes' own signals."""
    if not isinstance(spillover, pd.DataFrame):
        raise CellNoiseError("give the spillover matrix as a DataFrame whose columns are named by channel")
    names, rows = [str(name) for name in spillover.columns], [str(name) for name in spillover.index]
    matrix = checks.numbers("the spillover matrix", spillover)
    if len(rows) != len(names) or not names:
        raise CellNoiseError(f"the spillover matrix must be square, got shape {matrix.shape}")
    if sorted(rows) == sorted(names):
        matrix = matrix[[rows.index(name) for name in names]]
    if not np.allclose(matrix.diagonal(), 1, atol=1e-3):
        raise CellNoiseError(
            "the spillover matrix must have 1 on its diagonal; give fractions, not percentages or its inverse"
        )
    if np.linalg.cond(matrix) > 1e8:
        raise CellNoiseError("the spillover matrix cannot be inverted; two of its dyes look alike")
    return names, np.linalg.inv(matrix).astype(np.float64)


def unmixed(readings: Floats, inverse: Floats) -> Floats:
    """Each dye's own signal. A reading without a value spoils only the signals that need it."""
    unknown = ~np.isfinite(readings)
    with np.errstate(over="ignore", invalid="ignore"):
        if not unknown.any():
            return readings @ inverse
        return np.where(unknown @ (inverse != 0), np.nan, np.where(unknown, 0, readings) @ inverse)
