"""Turning an FCS data set's bytes into values on the linear scale.

FlowIO 1.4 decodes no 24-bit integers, masks bits in a Python loop, and applies $PnE to floats, which the
standard says are linear already. So NumPy decodes the events here.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.formats.fcs.segments import DataSet, event_bytes
from cellnoise.measurements.flow import Detector
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_MOST_CHANNELS = 5000
_MOST_DECADES = 30
_MOST_LEVELS_TABLED = 2**16
_BITS = {"I": (8, 16, 24, 32, 40, 48, 56, 64), "F": (32,), "D": (64,)}


class _Parameter(NamedTuple):
    name: str
    label: str
    width: int  # in bytes
    levels: float
    decades: float
    scale: float  # the value of level 1 if linear, and of level 0 if logarithmic

    def linear(self, level: Any) -> Any:
        return self.scale * (10 ** (level * (self.decades / self.levels)) if self.decades else level)


def read_events(path: Path, data_set: DataSet) -> tuple[Floats, list[Detector]]:
    """A row for each event, and a description of each column."""
    keywords = data_set.keywords
    kind, count = keywords["datatype"].upper(), int(keywords["par"])
    if keywords.get("mode", "L").upper() != "L":
        raise CellNoiseError("the file holds histograms, not events; export it in list mode")
    if kind not in _BITS:
        raise CellNoiseError(
            f"$DATATYPE is {kind[:20]!r}, and only I, F and D are read; export it as FCS 3.1"
        )
    if not 0 < count <= _MOST_CHANNELS:
        raise CellNoiseError(f"$PAR is {count}, and a file may have 1 to {_MOST_CHANNELS:,} channels")
    parameters = [_parameter(keywords, f"p{number}", kind) for number in range(1, count + 1)]
    order = _byte_order(keywords.get("byteord", ""))
    content = event_bytes(path, data_set, sum(parameter.width for parameter in parameters))
    if kind == "I":
        return _integers(content, parameters, order)
    return _floats(content, parameters, order)


def _floats(content: bytes, parameters: list[_Parameter], order: str) -> tuple[Floats, list[Detector]]:
    stored = np.frombuffer(content, f"{order}f{parameters[0].width}").reshape(-1, len(parameters))
    with np.errstate(invalid="ignore", over="ignore"):
        values = stored.astype(np.float64)
        for at, parameter in enumerate(parameters):
            if parameter.scale != 1:
                values[:, at] *= parameter.scale
    return values, [
        Detector(
            p.name, p.label, top=p.linear(p.levels - 1) if p.levels > 1 and not _is_time(p.name) else math.inf
        )
        for p in parameters
    ]


def _integers(content: bytes, parameters: list[_Parameter], order: str) -> tuple[Floats, list[Detector]]:
    rows = np.frombuffer(content, np.uint8).reshape(-1, sum(parameter.width for parameter in parameters))
    values, detectors, start = np.empty((len(parameters), len(rows))), [], 0
    for column, p in zip(values, parameters, strict=True):
        # Bits beyond those that the range needs carry flags, not signal.
        bits = min((math.ceil(p.levels) - 1).bit_length(), 8 * p.width)
        levels = _unsigned(rows[:, start : start + p.width], order) & (2**bits - 1)
        start += p.width
        last = min(math.ceil(p.levels), 2**bits) - 1
        if p.decades and 2**bits <= min(_MOST_LEVELS_TABLED, len(rows)):
            p.linear(np.arange(2**bits)).take(levels, out=column, mode="clip")
        else:
            column[:] = p.linear(levels)
        if _is_time(p.name):
            detectors.append(Detector(p.name, p.label))
        else:
            # Half a level inside each end, so that rounding cannot matter.
            steps = (0.0, p.decades / p.levels) if p.decades else (p.scale, 0.0)
            detectors.append(Detector(p.name, p.label, p.linear(0.5), p.linear(last - 0.5), *steps))
    return values.T, detectors


def _unsigned(columns: NDArray[np.uint8], order: str) -> NDArray[Any]:
    width = columns.shape[1]
    if width in (1, 2, 4, 8):
        return columns.view(f"{order}u{width}")[:, 0]
    levels: NDArray[Any] = np.zeros(len(columns), np.uint32 if width < 4 else np.uint64)
    for byte in columns.T[:: 1 if order == ">" else -1]:
        levels <<= 8
        levels |= byte
    return levels


def _parameter(keywords: dict[str, str], p: str, kind: str) -> _Parameter:
    name, (bits,) = keywords.get(f"{p}n") or p.upper(), _numbers(keywords, f"{p}b")
    if bits not in _BITS[kind]:
        raise CellNoiseError(
            f"${p.upper()}B is {bits:g}, which is not read for data of type {kind}; export it as FCS 3.1"
        )
    (levels,) = _numbers(keywords, f"{p}r", "" if kind == "I" else "0")
    decades, scale = _numbers(keywords, f"{p}e", "0,0") if kind == "I" else (0.0, 0.0)
    if kind == "I" and (levels < 1 or decades > _MOST_DECADES):
        raise CellNoiseError(f"{name} has {levels:g} levels over {decades:g} decades; the file is damaged")
    if decades:
        scale = scale or 1.0  # the standard reads "4,0" as "4,1", and has no gain behind a log amplifier
    elif _is_time(name):
        scale = _numbers(keywords, "timestep", "1")[0] or 1.0
    else:
        scale = 1 / (_numbers(keywords, f"{p}g", "1")[0] or 1.0)
    return _Parameter(name, keywords.get(f"{p}s", ""), int(bits) // 8, levels, decades, scale)


def _numbers(keywords: dict[str, str], key: str, default: str = "") -> list[float]:
    """As many as `default` has. Without a default, the keyword is required."""
    text = keywords.get(key) or default
    try:
        # A single number may have a decimal comma, from the computer's language.
        numbers = [float(part) for part in (text if "," in default else text.replace(",", ".")).split(",")]
        if len(numbers) == default.count(",") + 1 and all(n == 0 or 1e-50 < n < 1e50 for n in numbers):
            return numbers
    except ValueError:
        pass
    fault = f"cannot be {text[:40]!r}" if text else "is missing"
    raise CellNoiseError(f"the keyword ${key.upper()} {fault}; export the file again")


def _byte_order(text: str) -> str:
    places = text.replace(" ", "").split(",")
    rising = [str(place) for place in range(1, len(places) + 1)]
    if places not in (rising, rising[::-1]):
        raise CellNoiseError(f"$BYTEORD is {text[:40]!r}, and only 1,2,3,4 and 4,3,2,1 are read")
    return "<" if places == rising else ">"


def _is_time(name: str) -> bool:
    return name.lower() == "time"
