"""The compact view that a notebook shows of a model or a result."""

from collections.abc import Sequence
from typing import Any

from cellnoise.model import Model
from cellnoise.report import model
from cellnoise.report.content import Block, Findings, Table, counted
from cellnoise.report.findings import findings_of
from cellnoise.report.printed import blocks_of
from cellnoise.report.rendering import render

_MOST_BLOCKS, _MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 16, 15, 10, 400


def notebook_html(thing: Any) -> str:
    found = model.findings(thing) if isinstance(thing, Model) else findings_of(thing)
    found = found or Findings("", blocks=blocks_of(repr(thing)))
    blocks = [_shortened(block) for block in found.blocks[:_MOST_BLOCKS]]
    blocks += ["… print it to see the rest"] * (len(found.blocks) > _MOST_BLOCKS)
    return render("notebook.html", found=found, blocks=blocks, side_by_side=isinstance(thing, Model))


def _shortened(block: Block) -> Block:
    if isinstance(block, str):
        return _text(block)
    rows = [_row(row) for row in block.rows[:_MOST_ROWS]]
    if hidden := len(block.rows) - len(rows):
        rows.append([f"… {counted(hidden, 'more row')}"])
    return Table(rows, _row(block.header), _text(block.title))


def _row(cells: Sequence[str]) -> list[str]:
    return [_text(cell) for cell in cells[:_MOST_COLUMNS]] + ["…"] * (len(cells) > _MOST_COLUMNS)


def _text(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
