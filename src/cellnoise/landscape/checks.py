"""Verdicts on the assumptions behind a landscape.

A check fails only for a departure that is both significant and large enough to matter.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.diffusion_msd import usable_points
from cellnoise.measurements.channel import as_channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    from cellnoise.landscape.diffusion_result import Diffusion

SIGNIFICANT = 3.3  # standard errors, which chance exceeds once in a thousand times
_DRIFT_TOLERANCE = 0.4
_MOST_AT_FLOOR, _FEWEST_AT_FLOOR, _FEWEST_LEVELS = 0.05, 10, 5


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


def check_drift(diffusion: Diffusion, force: Callable[[Floats], Any], gain: Any = 1.0) -> Check:
    """Whether cells drift as a landscape's force says: the slope of their steps against it should be 1.

    force: dy/dt in the tracks' unit of time, at places y of the coordinate on the cytometer's scale.
    gain: what the cytometer reads for one unit of the microscope, or the result of `match_scale`.
    """
    gain = checks.positive("the gain", getattr(gain, "gain", gain))
    coordinate, sampling = diffusion.coordinate, diffusion.resampling()
    points = usable_points(diffusion.tracks, diffusion.detrended, curved=coordinate.power != 1)
    x = gain * points.value
    y = coordinate.forward(x)
    # The force is taken a frame before each step. Noise in a shared point would look like a restoring force.
    before = np.flatnonzero(points.piece[2:] == points.piece[:-2])
    step, dt = np.diff(y)[before + 1], np.diff(points.time)[before + 1]
    grid = np.linspace(np.quantile(y, 0.005), np.quantile(y, 0.995), 1000)
    push = np.interp(y[before], grid, np.broadcast_to(force(grid), grid.shape), np.nan, np.nan)
    kept = np.isfinite(push) & (dt <= 3 * np.quantile(dt, 0.75))
    before, step, dt, push = before[kept], step[kept], dt[kept], push[kept]
    probe = push
    if diffusion.cell_cycle.method != "none":  # a drift that all cells share went with the trend
        shared = x[before] ** coordinate.power
        probe = push - shared * (shared * push * dt).sum() / (shared**2 * dt).sum()
    seen, expected = (sampling.totals(points.piece[before], probe * v)[:, 0] for v in (step, push * dt))
    if not expected[0] > 1e-9 * (push**2 * dt).sum():
        return Check("drift", True, "not tested: the landscape has no force where the tracks are")
    ratio = float(seen[0] / expected[0])
    error = float(sampling.stderr((seen - ratio * expected) / expected[0]))
    statement = f"cells drift at {ratio:.2f} ± {error:.2f} times the rate that the landscape's force gives"
    failed = bool(matters(ratio - 1, error, _DRIFT_TOLERANCE))
    statement += "; the tracks and the steady state do not fit one landscape" * failed
    return Check("drift", not failed, statement, ratio, error)


def check_noise_floor(channel: Any, peaks: Any) -> Check:
    """Whether the dimmest of the `peaks`, given as intensities, is shaped by the instrument.

    It is if the events below it spill over zero or the bottom of the range, or it spans few integer levels.
    """
    channel, places = as_channel(channel), checks.numbers("the peaks", peaks)
    if not places.size:
        return Check("noise floor", True, "not tested: there is no peak")
    peak = float(places.min())
    lost = channel.floored | (channel.values <= 0)
    share = float(lost.sum() / max((lost | (channel.values <= peak)).sum(), 1))
    found = f"{share:.1%} of the events below the peak at {peak:.3g} are at or below 0 or out of range"
    failed = bool(share > _MOST_AT_FLOOR and lost.sum() >= _FEWEST_AT_FLOOR)
    if not failed and peak < _FEWEST_LEVELS * channel.step:
        failed, found = (
            True,
            f"the peak at {peak:.3g} is within {_FEWEST_LEVELS} of the detector's levels of 0",
        )
    found += "; its width, and so the rate of leaving it, reflects the instrument: raise the gain" * failed
    return Check("noise floor", not failed, found, share)
