"""Diffusion in tracks, after the paper's Fig. 2, and growth against intensity."""

import numpy as np
from matplotlib.figure import Figure

from cellnoise.landscape.diffusion import Diffusion
from cellnoise.landscape.growth import Growth
from cellnoise.plots import style

_MOST_DRAWN = 32


def plot_diffusion(result: Diffusion, figure: Figure | None) -> Figure:
    figure = style.sized(figure, 7.6, 5.8)
    (cells, trend), (msd, bins) = figure.subplots(2, 2)
    tracks, unit, name = result.tracks, result.time_unit, result.tracks.columns["value"]
    axis, y = result.coordinate.label(name), result.coordinate.forward(result.detrended)
    for piece in np.unique(np.linspace(0, tracks.pieces - 1, _MOST_DRAWN).astype(int)):
        points = slice(*tracks.offsets[piece : piece + 2])
        cells.plot(tracks.time[points] - tracks.start[piece], y[points], color=style.GREY, linewidth=0.6)
    style.label(cells, f"time since birth or first sight ({unit})", f"detrended {axis}")

    if len(curve := result.cell_cycle.curve):
        trend.plot(np.linspace(0, 1, len(curve)), curve, color=style.GREEN)
        style.label(trend, "phase of the cell cycle", "pooled trend")
    else:
        trend.text(0.5, 0.5, f"cell cycle: {result.cell_cycle}", ha="center", color=style.GREY)
        trend.set_axis_off()

    for at, (level, colour) in enumerate(
        zip(result.bin_intensity, style.colours(len(result.bin_intensity)), strict=True)
    ):
        msd.plot(
            result.bin_lags[at],
            result.bin_msd[at],
            ".-",
            color=colour,
            linewidth=1,
            label=f"{float(f'{level:.3g}'):g}",
        )
        bins.errorbar(level, result.bin_D[at], 1.96 * result.bin_stderr[at], fmt="o", color=colour)
    if np.isfinite(result.D):
        line = 2 * result.measurement_noise**2 + 2 * result.D * result.lags
        msd.plot(result.lags, line, "--", color=style.INK, linewidth=1, label="noise + 2Dt")
        bins.axhspan(*result.interval, color=style.GREY, alpha=0.3, linewidth=0)
    style.legend(msd, fontsize="x-small", title="intensity", title_fontsize="x-small")
    bins.axhline(0, color=style.GREY, linewidth=0.5)
    if result.bin_intensity[-1] > 10 * result.bin_intensity[0] > 0:
        bins.set_xscale("log")
    style.label(msd, f"lag ({unit})", f"MSD of {axis}")
    style.label(bins, name, f"D per {unit}, with 95% intervals")
    colour = style.INK if result.passed else style.VERMILION
    return style.title(figure, repr(result).partition("\n")[0], colour)


def plot_growth(growth: Growth, figure: Figure | None) -> Figure:
    figure = style.sized(figure, 5.2, 3.4)
    axes, thresholds = figure.subplots(), growth.replicates[:, 2]
    reach = 10 ** min(1 + 3 * growth.width, 6)
    x = np.geomspace(thresholds.min() / reach, thresholds.max() * reach, 400)
    low, high = np.quantile(growth.resampled(x), [0.025, 0.975], axis=0)
    axes.fill_between(x, low, high, color=style.BLUE, alpha=0.2, linewidth=0)
    axes.semilogx(x, growth(x), color=style.BLUE)
    style.label(axes, "intensity on the microscope", f"growth per {growth.time_unit}, with 95% band")
    return style.title(figure, "Growth of dim and of bright cells")
