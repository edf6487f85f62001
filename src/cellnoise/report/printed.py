"""A result's printed summary as paragraphs and tables, so that its wording is written only once."""

import re
from itertools import groupby, pairwise

from cellnoise.report.content import Block, Table

_ROW = re.compile(r"  +\S.*  \S|   ")  # as `aligned` makes them


def blocks_of(text: str) -> list[Block]:
    """A paragraph that stands just above a table becomes its title."""
    blocks: list[Block] = []
    for is_row, lines in groupby(text.split("\n"), key=lambda line: bool(_ROW.match(line))):
        if is_row:
            title = blocks.pop() if blocks else ""
            blocks.append(_table(list(lines), str(title)))
        else:
            blocks += [line.strip() for line in lines if line.strip()]
    return blocks


def _table(lines: list[str], title: str) -> Table:
    """A column starts where some line has text and all have just had two spaces."""
    filled = {at for line in lines for at, character in enumerate(line) if character != " "}
    starts = [at for at in sorted(filled) if at - 1 not in filled and at - 2 not in filled]
    first, *rest = ([line[a:b].strip() for a, b in pairwise([*starts, None])] for line in lines)
    if rest and _is_header(first, rest[0]):
        return Table(rest, first, title)
    return Table([first, *rest], (), title)


def _is_header(first: list[str], second: list[str]) -> bool:
    """It has an empty corner, or words where the next row has numbers: at its start, or all along."""
    above, below = ([cell[:1].isdigit() for cell in row] for row in (first, second))
    return not first[0] or (
        len(first) > 2 and ((below[0] and not above[0]) or (any(below) and not any(above)))
    )
