"""A noise decomposition: the two reporters against each other, beside a bar for each kind of noise."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from cellnoise.plots import style
from cellnoise.runtime.checks import Floats
from cellnoise.variability.result import NoiseDecomposition

_KINDS = {"intrinsic": style.BLUE, "extrinsic": style.VERMILION, "total": style.GREY}
_VISIBLE = 2e-4  # the least error, as a share of the total noise, that is worth a bar


def plot_decomposition(result: NoiseDecomposition, figure: Figure | None) -> Figure:
    """A theory has no sample of reporters, so their covariance is drawn in place of the scatter."""
    figure = style.sized(figure, 7.2, 3.8)
    grid = figure.add_gridspec(1, 2, width_ratios=[1.15, 1], wspace=0.1)
    if result.reporters is not None and len(result.reporters):
        _draw_scatter(figure.add_subplot(grid[0]), result.reporters, result)
    else:
        _draw_ellipses(figure.add_subplot(grid[0]), result)
    _draw_bars(figure.add_subplot(grid[1]), result)
    return style.title(figure, f"Noise in {result.species}, by {result.method} (mean {result.mean:.4g})")


def _draw_scatter(axes: Axes, pairs: Floats, result: NoiseDecomposition) -> None:
    """Spread along the diagonal is extrinsic, and spread across it intrinsic."""
    opacity = min(max(600 / len(pairs), 0.08), 0.8)
    first, second = pairs.T
    axes.scatter(
        first, second, s=7, color=style.INK, alpha=opacity, linewidths=0, rasterized=len(pairs) > 5000
    )
    low, high = float(pairs.min()), float(pairs.max())
    _frame(axes, result.species, 0.0 if 0 < low < high / 4 else low, high, bool((pairs % 1 == 0).all()))
    if channels := result.details.get("channels"):
        style.label(axes, channels[0], f"{channels[1]}, in units of {channels[0]}")


def _draw_ellipses(axes: Axes, result: NoiseDecomposition) -> None:
    mean = result.mean
    across = abs(mean) * result.intrinsic
    along = abs(mean) * math.sqrt(max(result.squared.total + result.squared.extrinsic, 0.0))
    for size, dashes in ((1, "-"), (2, ":")):
        looks = {"facecolor": (style.GREY, 0.18), "edgecolor": style.INK, "linestyle": dashes}
        width, height = 2 * size * along, 2 * size * across
        axes.add_patch(Ellipse((mean, mean), width, height, angle=45, label=f"{size} SD", **looks))
    axes.plot(mean, mean, "o", color=style.INK, markersize=3)
    style.legend(axes, loc="upper left")
    axes.set_title(
        "covariance only: method simulation gives the scatter", fontsize="x-small", color=style.GREY
    )
    reach = 2.6 * abs(mean) * result.total
    low = mean - reach
    _frame(axes, result.species, max(low, 0.0) if mean > 0 else low, mean + reach, False)


def _frame(axes: Axes, species: str, low: float, high: float, is_whole: bool) -> None:
    margin = 0.03 * (high - low) or 0.5
    limits = (low - margin, high + margin)
    axes.plot(limits, limits, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(style.whole_ticks(is_whole))
    style.label(axes, f"{species}, reporter 1", f"{species}, reporter 2")


def _draw_bars(axes: Axes, result: NoiseDecomposition) -> None:
    noises = [getattr(result, kind) for kind in _KINDS]
    errors = [getattr(result.stderr, kind) for kind in _KINDS]
    spread = errors if max(errors) > _VISIBLE * result.total else None
    bars = axes.bar(list(_KINDS), noises, width=0.62, color=list(_KINDS.values()), yerr=spread, capsize=4)
    axes.bar_label(bars, [f"{noise:#.3g}" for noise in noises], padding=3, fontsize="small")
    axes.margins(y=0.1)
    axes.set_ylim(bottom=0)
    style.label(axes, y="noise η (SD / mean)" + " ± standard error" * bool(spread))
