"""Figures of results. They are made without pyplot, so they need no display and change no settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from collections.abc import Collection

    from matplotlib.figure import Figure

__all__ = ["plot"]


def plot(
    result: Any,
    *,
    species: str | Collection[str] | None = None,
    cells: int = 3,
    landscape: bool = False,
    figure: Figure | None = None,
) -> Figure:
    """Draw simulated runs, a sweep, a distribution or another result.

    species, cells: for runs, the variables to show and how many single cells to draw.
    species, landscape: for a distribution, the species or formulas to show, and whether as −ln P.
    figure: an empty figure to draw in. Pass `plt.figure()` to get a window from `plt.show()`.
    """
    import xarray as xr

    from cellnoise.stationary.distribution import Distribution

    if isinstance(result, Distribution):
        from cellnoise.plots.distributions import plot_distribution

        return plot_distribution(result, species, landscape, figure)
    if landscape:
        raise CellNoiseError(f"only a Distribution has a landscape, got {type(result).__name__}")
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    if isinstance(result, xr.Dataset) and "swept" in result.attrs:
        from cellnoise.plots.sweeps import plot_sweep

        return plot_sweep(result, species, figure)
    if isinstance(result, xr.Dataset):
        from cellnoise.plots.runs import plot_runs

        return plot_runs(result, species, cells, figure)

    from cellnoise.measurements.tracks import Tracks

    if isinstance(result, Tracks):
        from cellnoise.plots.tracks import plot_tracks

        return plot_tracks(result, figure)

    from cellnoise.measurements.channel import Channel
    from cellnoise.measurements.flow import FlowSample
    from cellnoise.measurements.on_fraction_result import MeasuredOnFraction

    if isinstance(result, FlowSample | Channel | MeasuredOnFraction):
        from cellnoise.plots.flow import plot_flow

        return plot_flow(result, figure)

    from cellnoise.landscape.diffusion_result import Diffusion
    from cellnoise.landscape.growth import Growth
    from cellnoise.plots import diffusion

    if isinstance(result, Diffusion):
        return diffusion.plot_diffusion(result, figure)
    if isinstance(result, Growth):
        return diffusion.plot_growth(result, figure)

    from cellnoise.plots import landscapes

    if isinstance(result, landscapes.KINDS):
        return landscapes.plot_landscape(result, figure)

    from cellnoise.fitting.result import Fit

    if isinstance(result, Fit):
        from cellnoise.plots.fits import plot_fit

        return plot_fit(result, figure)

    from cellnoise.variability.autocorrelation_result import Autocorrelation
    from cellnoise.variability.response_result import ResponseTimes
    from cellnoise.variability.result import NoiseDecomposition
    from cellnoise.variability.sensitivity_result import NoiseSensitivity

    if isinstance(result, NoiseSensitivity):
        from cellnoise.plots.sensitivity import plot_sensitivity

        return plot_sensitivity(result, figure)
    if isinstance(result, ResponseTimes):
        from cellnoise.plots.response import plot_response

        return plot_response(result, figure)
    if isinstance(result, Autocorrelation):
        from cellnoise.plots.autocorrelation import plot_autocorrelation

        return plot_autocorrelation(result, figure)
    if isinstance(result, NoiseDecomposition):
        from cellnoise.plots.decomposition import plot_decomposition

        return plot_decomposition(result, figure)
    raise CellNoiseError(
        f"expected a result of cellnoise, tracks or a flow sample, got {type(result).__name__}"
    )
