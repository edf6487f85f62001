"""Figures of results. They are made without pyplot, so they need no display and change no settings."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cellnoise.plots.kinds import kind_of
from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from collections.abc import Collection

    from matplotlib.figure import Figure

__all__ = ["plot"]

_PLOTS = {
    "Autocorrelation": "autocorrelation.plot_autocorrelation",
    "Channel": "flow.plot_channel",
    "Diffusion": "diffusion.plot_diffusion",
    "Fit": "fits.plot_fit",
    "FlowSample": "flow.plot_flow",
    "Growth": "diffusion.plot_growth",
    "Landscape": "landscapes.plot_landscape",
    "LandscapeAnalysis": "landscapes.plot_analysis",
    "MeasuredOnFraction": "flow.plot_on_fraction",
    "NoiseDecomposition": "decomposition.plot_decomposition",
    "NoiseSensitivity": "sensitivity.plot_sensitivity",
    "Relaxation": "landscapes.plot_relaxation",
    "ResponseTimes": "response.plot_response",
    "SwitchingRates": "landscapes.plot_rates",
    "SwitchingTimes": "switching.plot_switching",
    "Tracks": "tracks.plot_tracks",
    "TwoStateFit": "landscapes.plot_two_state",
    "WaitingTimes": "landscapes.plot_rates",
    "table of ON fractions": "flow.plot_on_fractions",
}


def plot(
    result: Any,
    *,
    species: str | Collection[str] | None = None,
    cells: int = 3,
    landscape: bool = False,
    figure: Figure | None = None,
) -> Figure:
    """Draw simulated runs or their summary, a sweep, a distribution, fixed points or another result.

    species, cells: for runs, the variables to show and how many single cells to draw.
    species: for a summary or a sweep, the variables to show.
    species, landscape: for a distribution, the species or formulas to show, and whether as −ln P.
    figure: an empty figure to draw in. Pass `plt.figure()` to get a window from `plt.show()`.
    """
    kind = kind_of(result)
    if kind == "Distribution":
        return _draw("distributions.plot_distribution", result, species, landscape, figure)
    if landscape:
        raise CellNoiseError(f"only a Distribution has a landscape, got {type(result).__name__}")
    if kind == "DataArray":
        result, kind = result.to_dataset(name=result.name or "value"), "Dataset"
    if kind == "Dataset" and "swept" in result.attrs:
        return _draw("sweeps.plot_sweep", result, species, figure)
    if kind == "Dataset" and "log10_histogram" in result:
        kind = "table of ON fractions"
    if kind == "Dataset":
        return _draw("runs.plot_runs", result, species, cells, figure)
    if species is not None:
        raise CellNoiseError(
            f"only runs, a sweep or a Distribution take species, got {kind or type(result).__name__}"
        )
    points = result if isinstance(result, list | tuple) and not kind else [result]
    if all(kind_of(point) == "FixedPoint" for point in points):
        return _draw("fixed_points.plot_fixed_points", points, figure)
    if kind not in _PLOTS:
        raise CellNoiseError(
            f"expected a result of cellnoise, tracks or a flow sample, got {type(result).__name__}"
        )
    return _draw(_PLOTS[kind], result, figure)


def _draw(where: str, *arguments: Any) -> Figure:
    module, _, function = where.partition(".")
    figure: Figure = getattr(import_module(f"cellnoise.plots.{module}"), function)(*arguments)
    return figure
