"""The ON fractions of several samples side by side, as for a series of doses.

A row holds all that is printed and drawn of its sample, so a table that was saved, cut or sorted still shows.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from cellnoise.estimation.histograms import Histogram
from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.wording import aligned

Series = Mapping[str, MeasuredOnFraction]

_COUNTS = ("events", "gated_out", "missing", "saturated", "floored", "not_positive")


def series_dataset(series: Series) -> xr.Dataset:
    results = list(series.values())
    rows = list(map(_row, results))
    seed = next((result.seed for result in results if result.seed is not None), None)
    attrs = {"channel": results[0].channel, "method": results[0].method, "version": results[0].version}
    return xr.Dataset(
        {name: ("file", [row[name] for row in rows]) for name in rows[0]},
        {"file": list(series)},
        attrs | ({} if seed is None else {"seed": seed}),
    )


def series_of(table: xr.Dataset) -> Series:
    """The results in a table that `series_dataset` made, without their mixtures."""
    try:
        rows = table if "file" in table.dims else table.expand_dims("file")
        series = {name: _result(row, table.attrs) for name, row in rows.to_dataframe().iterrows()}
    except (KeyError, TypeError, ValueError):
        series = {}
    if not series:
        raise CellNoiseError("this table of ON fractions lacks rows or columns; use it as it was saved")
    return {str(name): result for name, result in series.items()}


def series_text(table: xr.Dataset) -> str:
    series, rows = series_of(table), [["file", "events", "threshold", ""]]
    for name, result in series.items():
        threshold = "-" if result.unimodal else f"{result.threshold:.4g}"
        doubt = f"; {result.peaks} peaks, so check the plot" * (result.peaks > 2)
        doubt += "; a shoulder, and no second peak" * (result.rule == "shoulder")
        rows.append([name, f"{result.histogram.total:,.0f}", threshold, result.verdict + doubt])
    lines = aligned(rows)
    if "seed" in table.attrs:
        lines.append(f"by {table.attrs['method']}, seed {table.attrs['seed']}")
    if any(result.unimodal for result in series.values()):
        lines.append("A sample that is all OFF or all ON needs a threshold; give one for the whole series.")
    return "\n".join(lines)


def _row(result: MeasuredOnFraction) -> dict[str, Any]:
    """The histogram is one text, since a block of rows for each would bury the table in a CSV file."""
    edges, counts = result.histogram
    return {
        "fraction": result.fraction,
        "low": result.interval[0],
        "high": result.interval[1],
        "threshold": result.threshold,
        **{name: result.counts[name] for name in _COUNTS},
        "rule": result.rule,
        "peaks": result.peaks,
        "history": "; ".join(result.history),
        "log10_histogram": json.dumps([edges.tolist(), counts.astype(int).tolist()]),
    }


def _result(row: Any, attrs: Mapping[str, Any]) -> MeasuredOnFraction:
    edges, counts = (np.array(part, float) for part in json.loads(row["log10_histogram"]))
    return MeasuredOnFraction(
        row["fraction"],
        (row["low"], row["high"]),
        row["threshold"],
        attrs["method"],
        row["rule"],
        attrs["channel"],
        {name: row[name] for name in _COUNTS},
        (row["history"],) if row["history"] else (),
        Histogram(edges, counts),
        peaks=row["peaks"],
    )
