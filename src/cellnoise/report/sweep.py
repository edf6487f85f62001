"""A sweep: what was varied, how far each figure moved, and the points."""

import numpy as np
import xarray as xr

from cellnoise.report.content import Block, Check, Findings, Picture, Table, approximation, counted, rounded
from cellnoise.runtime.errors import listing
from cellnoise.sweeps.summary import failure_lines, main_figures, point_rows, swept_names, title

_MOST_ROWS, _MOST_RANGES = 200, 6
_EXACT = ("moments", "simulation", "direct", "lanes", "sparse")
_MEANINGS = {
    "decompose_noise": "Each noise is a standard deviation divided by the mean.",
    "cycles": "The period is the mean length of single cells' cycles, and the amplitude is their mean height "
    "from trough to peak. Each CV is the standard deviation over cycles divided by the mean.",
}


def findings(table: xr.Dataset) -> Findings:
    about, points = table.attrs, table["failure"].size
    header, *rows = point_rows(table, _MOST_ROWS)
    blocks: list[Block] = [Table(rows, header, "Each point, ± its standard error where it has one")]
    if hidden := points - len(rows):
        blocks.append(f"And {counted(hidden, 'more point')}; a saved table has them all.")
    answer = [f"The sweep covers {listing(swept_names(table))}, at {counted(points, 'point')}."]
    if ranges := [_range(table[name]) for name in main_figures(table) if _is_one_number(table, name)]:
        answer.append(f"Over these, {'; '.join(ranges[:_MOST_RANGES])}.")
    caption = _MEANINGS.get(about["analysis"], "") + " Any bars are one standard error either way."
    settings = {name: value for name, value in about.items() if name not in ("swept", "failed", "version")}
    return Findings(title(table), answer, blocks, _checks(table), [Picture(table, caption.strip())], settings)


def _is_one_number(table: xr.Dataset, name: str) -> bool:
    return table[name].dims == table["failure"].dims and bool(table[name].notnull().any())


def _range(values: xr.DataArray) -> str:
    low, high = rounded(float(values.min())), rounded(float(values.max()))
    span = f"is {low}" if low == high else f"lies between {low} and {high}"
    return f"{values.name} {span} {values.attrs.get('units', '')}".rstrip()


def _checks(table: xr.Dataset) -> list[Check]:
    used = np.unique(table["method"].values if "method" in table else [table.attrs.get("method", "")])
    checks = [approximation(str(method)) for method in used if method and method not in _EXACT]
    failed = int((table["failure"] != "").sum())
    statement = f"{failed:,} of {table['failure'].size:,} gave no result" if failed else "each gave a result"
    return [*checks, Check("points", not failed, ". ".join([statement, *failure_lines(table)]))]
