"""Verdicts on the assumptions behind a landscape.

A check fails only for a departure that is both significant and large enough to matter.
"""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cellnoise.runtime.wording import aligned

SIGNIFICANT = 3.3  # standard errors, which chance exceeds once in a thousand times


@dataclass(frozen=True)
class Check:
    """One assumption, and what the data say of it. `value` is the figure in the statement."""

    name: str
    passed: bool
    statement: str
    value: float = math.nan
    stderr: float = math.nan

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.name}: {'ok' if self.passed else 'FAILED'}; {self.statement}"


def matters(departure: Any, stderr: Any, tolerance: Any) -> Any:
    """Whether a departure is significant, and also beyond what is tolerable."""
    return np.abs(departure) > np.maximum(SIGNIFICANT * stderr, tolerance)


def check_lines(verdicts: Iterable[Check]) -> list[str]:
    """Checks as aligned lines."""
    return aligned([["ok" if check.passed else "FAILED", check.name, check.statement] for check in verdicts])
