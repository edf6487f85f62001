"""Finding an FCS file's data sets, their keywords and the bytes of their events."""

import os
import re
from typing import BinaryIO, NamedTuple

from cellnoise.runtime.errors import CellNoiseError, located

_HEADER_BYTES = 58
_MOST_TEXT_BYTES = 20_000_000
_MOST_DATA_SETS = 10_000
_CUT_OFF = "the file is cut off or damaged, so copy or export it again"


class DataSet(NamedTuple):
    """Its keywords, and the places in the file of its TEXT segment and of its events."""

    keywords: dict[str, str]
    text: range
    data: tuple[range, range]  # as HEADER has it, and as TEXT has it


def data_sets(file: BinaryIO) -> list[DataSet]:
    """All of them, so that a file that ends early is noticed whichever one is wanted."""
    size, start = file.seek(0, os.SEEK_END), 0
    found = [_data_set(file, start, size)]
    while step := count(found[-1].keywords, "nextdata", "0"):
        with located(f"data set {len(found) + 1}"):
            start += step
            if not found[-1].text.stop <= start < size or len(found) == _MOST_DATA_SETS:
                raise CellNoiseError(f"$NEXTDATA is {step}, which is not possible here; {_CUT_OFF}")
            found.append(_data_set(file, start, size))
    return found


def event_bytes(file: BinaryIO, data_set: DataSet, width: int) -> bytes:
    """The DATA segment, whose events are `width` bytes each."""
    keywords, text, places = data_set
    events = count(keywords, "tot") if "tot" in keywords else None  # FCS 2.0 need not say
    file_size = file.seek(0, os.SEEK_END)
    # Where the two places disagree and both could be right, HEADER has been the right one.
    for place in filter(None, places):
        stated = place.stop - place.start
        size = (stated // width if events is None else events) * width
        in_text = place.start < text.stop - 1 and place.stop - 1 > text.start
        # Many instruments put the end one byte out.
        if not in_text and 0 < size <= min(stated + 1, file_size - place.start):
            file.seek(place.start)
            content = file.read(size)
            if stated - size < max(width, 2) or not file.read(min(stated, file_size) - size).strip(b"\0 "):
                return content
    if not events and all(place.stop - place.start <= width for place in places):
        raise CellNoiseError("the file holds no events")
    promised = "whole events" if events is None else f"the {events:,} events that $TOT promises"
    raise CellNoiseError(f"its data are not {promised}, of {width} bytes each; {_CUT_OFF}")


def count(keywords: dict[str, str], key: str, default: str = "") -> int:
    """A keyword's whole number. Without a default, the keyword is required."""
    text = keywords.get(key) or default
    if not _is_count(text):
        raise bad_keyword(key, text)
    return int(text)


def bad_keyword(key: str, text: str) -> CellNoiseError:
    fault = f"cannot be {text[:40]!r}" if text else "is missing"
    return CellNoiseError(f"the keyword ${key.upper()} {fault}; export the file again")


def _data_set(file: BinaryIO, start: int, size: int) -> DataSet:
    header = _read(file, range(start, start + _HEADER_BYTES))
    text = _place(start, header[10:18], header[18:26])
    if not text or text.stop > size:
        raise CellNoiseError(f"its keywords lie outside the file; {_CUT_OFF}")
    primary = _read(file, text)
    keywords = _keywords(primary)
    in_header = _place(start, header[26:34], header[34:42])  # zeros, for a segment that ends past 100 MB
    in_text = _place(start, keywords.get("begindata", ""), keywords.get("enddata", ""))
    if (in_header or in_text).stop > size + 1:
        raise CellNoiseError(f"its events end beyond the last byte; {_CUT_OFF}")
    more = _place(start, keywords.get("beginstext", ""), keywords.get("endstext", ""))
    if more and more.stop <= min(size, more.start + _MOST_TEXT_BYTES):
        supplement = _read(file, more)
        if supplement[0] == primary[0]:  # some instruments keep other things there
            keywords = _keywords(supplement) | keywords
    return DataSet(keywords, text, (in_header, in_text))


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 100


def _place(start: int, first: str, last: str) -> range:
    """From the offsets of a segment's first and last bytes within a data set. Empty if they name none."""
    first, last = first.strip(" \0"), last.strip(" \0")
    if _is_count(first) and _is_count(last) and _HEADER_BYTES <= int(first) <= int(last):
        return range(start + int(first), start + int(last) + 1)
    return range(0)


def _read(file: BinaryIO, place: range) -> str:
    if len(place) > _MOST_TEXT_BYTES:
        raise CellNoiseError(f"its keywords take more than the limit of {_MOST_TEXT_BYTES / 1e6:g} MB")
    file.seek(place.start)
    return file.read(len(place)).decode(errors="replace")  # UTF-8 in FCS 3.1, and ASCII before it


def _keywords(text: str) -> dict[str, str]:
    """Keys in lower case without "$". A doubled delimiter is part of a value, or after a key, no value."""
    mark, doubled = text[0], text[0] * 2
    if doubled in text:
        pairs = re.findall("([^{0}]*+){0}?((?:[^{0}]++|{0}{0})*+){0}?".format(re.escape(mark)), text[1:])
    else:
        parts = text.split(mark)
        pairs = list(zip(parts[1::2], parts[2::2], strict=False))
    return {
        name: value.replace(doubled, mark).strip(" \0")
        for key, value in pairs
        if (name := key.strip(" \0").lower().removeprefix("$"))
    }
