"""One measured quantity over many cells, with what the instrument could not see."""

import math
import re
import reprlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellnoise.estimation.histograms import Histogram, histogram
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Channel:
    """Values on the linear scale. Events at either end of the instrument's range are kept, and marked.

    A `saturated` event is at least its value, and a `floored` one at most its value. Levels of an integer
    channel are `step` apart, or `log_step` decades apart behind a logarithmic amplifier; otherwise these
    are 0. `gated_out` and `missing` count events that are not among the values.
    """

    name: str
    values: Floats = field(repr=False)
    saturated: Mask = field(repr=False)
    floored: Mask = field(repr=False)
    step: float = 0.0
    log_step: float = 0.0
    gated_out: int = 0
    missing: int = 0
    history: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for array in (self.values, self.saturated, self.floored):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def lower(self) -> float:
        """Treat all values at or below this as censored; -inf if no event is floored."""
        return float(self.values[self.floored].max(initial=-math.inf))

    @property
    def upper(self) -> float:
        """Treat all values at or above this as censored; inf if no event is saturated."""
        return float(self.values[self.saturated].min(initial=math.inf))

    @property
    def in_range(self) -> Mask:
        """The events whose value is known."""
        return np.isfinite(self.values) & ~self.saturated & ~self.floored

    @property
    def counts(self) -> dict[str, int]:
        """What every analysis reports. An event can be both floored and not positive."""
        return {
            "events": len(self),
            "gated_out": self.gated_out,
            "missing": self.missing,
            "saturated": int(self.saturated.sum()),
            "floored": int(self.floored.sum()),
            "not_positive": int((self.values <= 0).sum()),
        }

    def log_histogram(self) -> Histogram:
        """Of log10 values. Censored events, and those that are not positive, are in its open bins."""
        with np.errstate(divide="ignore"), located(self.name):
            logs = np.log10(np.append(self.values, [self.lower, self.upper]).clip(0))
            return histogram(logs[:-2], *logs[-2:])


def as_channel(values: Any, name: str = "values") -> Channel:
    """A channel as it is, or one made of an array or a Series, whose NaNs are counted as missing."""
    if isinstance(values, Channel):
        return values
    if hasattr(values, "channel"):
        raise CellNoiseError("this is a whole sample; pick one channel, as in flow.channel('FL1-H')")
    name = values.name if isinstance(getattr(values, "name", None), str) else name
    with located(name):
        try:
            array = np.asarray(np.ma.asarray(values, dtype=np.float64).filled(np.nan))
        except (TypeError, ValueError):
            raise CellNoiseError(f"expected numbers, got {reprlib.repr(values)}") from None
        if array.ndim != 1:
            raise CellNoiseError(f"expected one value for each cell, got shape {array.shape}")
        if np.isinf(array).any():
            raise CellNoiseError(
                f"entry {np.isinf(array).argmax() + 1} is infinite; correct it, or make it NaN"
            )
    known = array[~np.isnan(array)]
    none = np.zeros(len(known), bool)
    return Channel(name, known, none, none, missing=len(array) - len(known))


def loosely(name: object) -> str:
    """A channel's or a column's name as it is matched: without letter case or spaces."""
    return "".join(str(name).split()).casefold()


def short_names(heading: str) -> list[str]:
    """What else a heading goes by: TMG for "TMG (µM)", and each part of FlowJo's "Comp-FITC-A :: GFP"."""
    detector, _, stain = (part.strip() for part in heading.partition("::"))
    without_unit = re.sub(r"\s*[(\[][^()\[\]%]*[)\]]$", "", heading)  # a percentage is another number
    return list(filter(None, [without_unit, detector, detector.removeprefix("Comp-"), stain]))


def describe_counts(counts: dict[str, int]) -> str:
    """A channel's `counts` in words."""
    text = (
        "{events:,} events: {saturated:,} saturated, {floored:,} at the bottom of the range, "
        "{not_positive:,} not positive"
    )
    text += "; {gated_out:,} more gated out" * bool(counts["gated_out"])
    return (text + ", {missing:,} without a value" * bool(counts["missing"])).format(**counts)
