"""`cellnoise show` and `cellnoise compare`: results that were saved with --out."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options, summaries
from cellnoise.cli.entries import items
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.plots.kinds import kind_of
from cellnoise.runtime.errors import CellNoiseError

_SUMMARIES: dict[str, Callable[[Any], str]] = {
    "Autocorrelation": summaries.with_facts,
    "NoiseDecomposition": summaries.with_facts,
    "NoiseSensitivity": summaries.sensitivity_summary,
    "ResponseTimes": summaries.response_summary,
}


def show(
    *,
    file: Annotated[Path, Argument(metavar="FILE", help="A result that was saved: .nc, .csv or .json.")],
    species: Annotated[
        list[str] | None, option("NAMES", "For runs, a sweep or a distribution: what to draw.")
    ] = None,
    output: Output,
) -> None:
    """Print, plot or convert a saved result.

    \b
    cellnoise show runs.nc --plot runs.pdf --out runs.csv
    """
    output.reads(file)
    if species and not output.plot:
        raise CellNoiseError("--species changes the figure; name its file with --plot")
    with progress_bar("reading"):
        result = cn.load_result(file)
    output.deliver(result, _summary, figure=lambda result: cn.plot(result, species=items(species) or None))


def compare(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Saved fits to the same data.")],
    as_json: options.Json = False,
) -> None:
    """Rank saved fits by AIC.

    \b
    cellnoise compare simple.nc bursty.nc
    """
    fits = {str(file): cn.load_result(file) for file in files}
    for name, fit in fits.items():
        if not isinstance(fit, cn.Fit):
            raise CellNoiseError(f"{name} is not a fit; save one with `cellnoise fit --out`")
    Output(as_json).deliver(
        cn.compare_fits(fits),
        lambda table: table.to_string(formatters={"weight": "{:.3g}".format}, float_format="{:.1f}".format),
        data=lambda table: table.to_dict("index"),
    )


def _summary(result: Any) -> str:
    """As its command printed it, with the seed and any caution."""
    kind = kind_of(result)
    if kind == "NoiseDecomposition" and "incomplete" in result.details:
        return summaries.reporters_summary(result)
    return _dataset_summary(result) if kind == "Dataset" else _SUMMARIES.get(kind, str)(result)


def _dataset_summary(result: Any) -> str:
    """One that was cut or made in Python may lack what the commands' summaries need."""
    about, dims = result.attrs, set(result.dims)
    if "swept" in about and "failure" in result:
        from cellnoise.sweeps.summary import summary

        return summary(result)
    if "log10_histogram" in result:
        from cellnoise.measurements.on_fraction_series import series_text

        return series_text(result)
    is_whole = dims == {"cell", "time"} or (dims == {"statistic", "time"} and result.sizes["statistic"] == 4)
    if is_whole and "method" in about and all(part.ndim == 2 and part.size for part in result.values()):
        return summaries.runs_summary(result.transpose(..., "time"))
    return str(result)
