"""The ON fractions of several samples side by side, as for a series of doses."""

from collections.abc import Mapping

import xarray as xr

from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.runtime.wording import aligned

Series = Mapping[str, MeasuredOnFraction]


def series_dataset(series: Series) -> xr.Dataset:
    results = list(series.values())
    columns = {
        "fraction": [result.fraction for result in results],
        "low": [result.interval[0] for result in results],
        "high": [result.interval[1] for result in results],
        "threshold": [result.threshold for result in results],
        "events": [int(result.histogram.total) for result in results],
    }
    seed = next((result.seed for result in results if result.seed is not None), None)
    attrs = {"channel": results[0].channel, "method": results[0].method, "version": results[0].version}
    return xr.Dataset(
        {name: ("file", values) for name, values in columns.items()},
        {"file": list(series)},
        attrs | ({} if seed is None else {"seed": seed}),
    )


def series_text(series: Series) -> str:
    rows = [["file", "events", "threshold", ""]]
    for name, result in series.items():
        threshold = "-" if result.unimodal else f"{result.threshold:.4g}"
        peaks = f"; {result.peaks} peaks, so check the plot" * (result.peaks > 2)
        rows.append([name, f"{result.histogram.total:,.0f}", threshold, result.verdict + peaks])
    advice = ["A sample that is all OFF or all ON needs a threshold; give one for the whole series."]
    return "\n".join(aligned(rows) + advice * any(result.unimodal for result in series.values()))
