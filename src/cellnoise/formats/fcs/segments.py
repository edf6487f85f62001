"""Finding an FCS file's data sets, their keywords and the bytes of their events."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flowio import FlowData
from flowio.exceptions import FCSParsingError

from cellnoise.runtime.errors import CellNoiseError, located

_HEADER_BYTES = 58
_MOST_TEXT_BYTES = 20_000_000
_MOST_DATA_SETS = 10_000
_UNCOUNTED = "-1"  # FCS 2.0 need not give $TOT
_CUT_OFF = "the file is cut off or damaged, so copy or export it again"


class DataSet(NamedTuple):
    """`start` is its place in the file, from which the offsets in its header and keywords count."""

    start: int
    header: dict[str, int]
    keywords: dict[str, str]


class _Text(FlowData):  # type: ignore[misc]
    """FlowIO's reading of HEADER and TEXT, with three of its private steps replaced."""

    def _FlowData__parse_text(self, offset: int, start: int, stop: int) -> dict[str, str]:
        # FlowIO 1.4 drops "$" from values, and fails on empty ones and on delimiters such as "." and "+".
        if not _HEADER_BYTES <= start < stop < self.file_size - offset:
            raise CellNoiseError(f"its keywords lie outside the file; {_CUT_OFF}")
        return {"tot": _UNCOUNTED} | _keywords(_segment(self._fh, offset, start, stop))

    def _FlowData__parse_analysis(self, *_: int) -> dict[str, str]:
        return {}  # not used, and its offsets are often wrong

    def _FlowData__extract_channel_metadata(self) -> dict[int, object]:
        return {}  # read with the events, where a fault can be named


def data_sets(path: Path) -> list[DataSet]:
    """All of them, so that a file that ends early is noticed whichever one is wanted."""
    found = [_data_set(path, 0)]
    while step := int(found[-1].keywords.get("nextdata", 0)):
        with located(f"data set {len(found) + 1}"):
            if step <= found[-1].header["text_stop"] or len(found) == _MOST_DATA_SETS:
                raise CellNoiseError(f"$NEXTDATA is {step}, which is not possible here; {_CUT_OFF}")
            found.append(_data_set(path, found[-1].start + step))
    return found


def event_bytes(path: Path, data_set: DataSet, width: int) -> bytes:
    """The DATA segment, whose events are `width` bytes each."""
    header, keywords = data_set.header, data_set.keywords
    room, events = path.stat().st_size - data_set.start, int(keywords["tot"])
    # Where the two places disagree and both could be right, HEADER has been the right one.
    places = [(header["data_start"], header["data_stop"]), _offsets(keywords, "data")]
    for start, stop in places:
        stated = stop - start + 1
        size = (stated // width if keywords["tot"] == _UNCOUNTED else events) * width
        if size == 0 and stated <= width:
            raise CellNoiseError("the file holds no events")
        in_text = start < header["text_stop"] and stop > header["text_start"]
        # Many instruments put the end one byte out.
        if start >= _HEADER_BYTES and not in_text and 0 < size <= min(stated + 1, room - start):
            with path.open("rb") as file:
                file.seek(data_set.start + start)
                content = file.read(size)
                if stated - size < max(width, 2) or not file.read(min(stated, room) - size).strip(b"\0 "):
                    return content
    raise CellNoiseError(
        f"its data do not match the {events:,} events of {width} bytes that $TOT promises; {_CUT_OFF}"
    )


def _data_set(path: Path, start: int) -> DataSet:
    try:
        with path.open("rb") as file:
            text = _Text(file, only_text=True, use_header_offsets=True, nextdata_offset=start)
    except KeyError as error:
        raise CellNoiseError(f"the keyword ${error.args[0].upper()} is missing; {_CUT_OFF}") from None
    except FCSParsingError:
        raise CellNoiseError(f"its events end beyond the last byte; {_CUT_OFF}") from None
    except (ValueError, OverflowError):
        raise CellNoiseError(f"an offset or a count is not a number; {_CUT_OFF}") from None
    keywords = text.text
    if _offsets(keywords, "data")[1] > text.file_size - start and not text.header["data_stop"]:
        raise CellNoiseError(f"its events end beyond the last byte; {_CUT_OFF}")
    first, last = _offsets(keywords, "stext")
    if _HEADER_BYTES <= first < last < min(text.file_size - start, first + _MOST_TEXT_BYTES):
        with path.open("rb") as file:
            more = _segment(file, start, first, last)
            file.seek(start + text.header["text_start"])
            if more[:1] == file.read(1):  # some instruments keep other things there
                keywords = _keywords(more) | keywords
    return DataSet(start, text.header, keywords)


def _offsets(keywords: dict[str, str], segment: str) -> tuple[int, int]:
    start, stop = (keywords.get(end + segment, "") for end in ("begin", "end"))
    return (int(start), int(stop)) if re.fullmatch(r"\d{1,30} \d{1,30}", f"{start} {stop}") else (0, 0)


def _segment(file: BinaryIO, offset: int, start: int, stop: int) -> bytes:
    if stop - start > _MOST_TEXT_BYTES:
        raise CellNoiseError(f"its keywords take more than the limit of {_MOST_TEXT_BYTES / 1e6:g} MB")
    file.seek(offset + start)
    return file.read(stop - start + 1)


def _keywords(segment: bytes) -> dict[str, str]:
    """Keys in lower case without "$". A doubled delimiter is part of a value, or after a key, no value."""
    try:
        text = segment.decode()
    except UnicodeDecodeError:
        text = segment.decode("latin-1")  # before FCS 3.1, each instrument chose its own
    mark = text[0]
    pairs = re.findall("([^{0}]*+){0}?((?:[^{0}]++|{0}{0})*+){0}?".format(re.escape(mark)), text[1:])
    return {
        name: value.replace(mark * 2, mark).strip(" \0")
        for key, value in pairs
        if (name := key.strip(" \0").lower().removeprefix("$"))
    }
