"""Turning an FCS data set's bytes into values on the linear scale."""

import math
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.formats.fcs.segments import DataSet, bad_keyword, count, event_bytes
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
    is_time: bool
    width: int  # in bytes
    levels: float
    decades: float
    scale: float  # the value of level 1 if linear, and of level 0 if logarithmic

    def linear(self, level: Any) -> Any:
        return self.scale * (10 ** (level * (self.decades / self.levels)) if self.decades else level)


def read_events(file: BinaryIO, data_set: DataSet) -> tuple[Floats, list[Detector]]:
    """A row for each event, and a description of each column."""
    keywords = data_set.keywords
    kind, channels = keywords.get("datatype", "").upper(), count(keywords, "par")
    if keywords.get("mode", "L").upper() != "L":
        raise CellNoiseError("the file holds histograms, not events; export it in list mode")
    if kind not in _BITS:
        raise CellNoiseError(
            f"$DATATYPE is {kind[:20]!r}, and only I, F and D are read; export it as FCS 3.1"
        )
    if not 0 < channels <= _MOST_CHANNELS:
        raise CellNoiseError(f"$PAR is {channels}, and a file may have 1 to {_MOST_CHANNELS:,} channels")
    parameters = [_parameter(keywords, f"p{number}", kind) for number in range(1, channels + 1)]
    order = _byte_order(keywords.get("byteord", ""))
    content = event_bytes(file, data_set, sum(parameter.width for parameter in parameters))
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
    tops = [p.scale * (p.levels - 1) if p.levels > 1 and not p.is_time else math.inf for p in parameters]
    return values, [
        Detector(p.name, p.label, -math.inf, top) for p, top in zip(parameters, tops, strict=True)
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
        if p.is_time:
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
    name, bits = keywords.get(p + "n") or p.upper(), _number(keywords, p + "b")
    if bits not in _BITS[kind]:
        raise CellNoiseError(
            f"${p.upper()}B is {bits:g}, which is not read for data of type {kind}; export it as FCS 3.1"
        )
    if kind == "I":
        levels, (decades, scale) = _number(keywords, p + "r"), _amplifier(keywords, p + "e")
        if levels < 1 or decades > _MOST_DECADES:
            raise CellNoiseError(
                f"{name} has {levels:g} levels over {decades:g} decades; the file is damaged"
            )
    else:  # the standard has floats on the linear scale, whatever $PnE says
        levels, decades, scale = _number(keywords, p + "r", 0.0), 0.0, 0.0
    is_time = name.lower() == "time"
    if decades:
        scale = scale or 1.0  # the standard reads "4,0" as "4,1", and has no gain behind a log amplifier
    elif is_time:
        scale = _number(keywords, "timestep", 1.0) or 1.0
    else:
        scale = 1 / (_number(keywords, p + "g", 1.0) or 1.0)
    return _Parameter(name, keywords.get(p + "s", ""), is_time, int(bits) // 8, levels, decades, scale)


def _number(keywords: dict[str, str], key: str, default: float | None = None) -> float:
    """Without a default, the keyword is required."""
    text = keywords.get(key, "")
    if not text and default is not None:
        return default
    return _parsed(text.replace(",", "."), key, text)  # a decimal comma, from the computer's language


def _amplifier(keywords: dict[str, str], key: str) -> tuple[float, float]:
    """Its decades, which are 0 if it is linear, and its lowest value."""
    text = keywords.get(key) or "0,0"
    decades, _, lowest = text.partition(",")
    return _parsed(decades, key, text), _parsed(lowest, key, text)


def _parsed(part: str, key: str, text: str) -> float:
    try:
        number = float(part)
    except ValueError:
        number = math.nan
    if number == 0 or 1e-50 < number < 1e50:
        return number
    raise bad_keyword(key, text)


def _byte_order(text: str) -> str:
    places = text.replace(" ", "").split(",")
    rising = [str(place) for place in range(1, len(places) + 1)]
    if places not in (rising, rising[::-1]):
        raise CellNoiseError(f"$BYTEORD is {text[:40]!r}, and only 1,2,3,4 and 4,3,2,1 are read")
    return "<" if places == rising else ">"
