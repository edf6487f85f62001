"""A noise decomposition: the two-reporter scatter, beside a bar for each kind of noise."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cellnoise.plots import style
from cellnoise.runtime.checks import Floats
from cellnoise.variability.result import NoiseDecomposition

_KINDS = {"intrinsic": style.BLUE, "extrinsic": style.VERMILION, "total": style.GREY}


def plot_decomposition(result: NoiseDecomposition, figure: Figure | None) -> Figure:
    """Exact methods have no sample of reporters, and get the bars alone."""
    if result.reporters is not None and len(result.reporters):
        figure = style.sized(figure, 7.2, 3.8)
        grid = figure.add_gridspec(1, 2, width_ratios=[1.15, 1], wspace=0.1)
        _draw_scatter(figure.add_subplot(grid[0]), result.reporters, result.species)
        _draw_bars(figure.add_subplot(grid[1]), result)
    else:
        figure = style.sized(figure, 4.2, 3.8)
        _draw_bars(figure.add_subplot(), result)
    title = f"Noise in {result.species}, by {result.method} (mean {result.mean:.4g})"
    figure.suptitle(title, fontsize="medium", **style.LITERAL)
    return figure


def _draw_scatter(axes: Axes, pairs: Floats, species: str) -> None:
    """Spread along the diagonal is extrinsic, and spread across it intrinsic."""
    opacity = min(max(600 / len(pairs), 0.08), 0.8)
    first, second = pairs.T
    axes.scatter(
        first, second, s=7, color=style.INK, alpha=opacity, linewidths=0, rasterized=len(pairs) > 5000
    )
    low, high = min(float(pairs.min()), 0.0), float(pairs.max())
    margin = 0.03 * (high - low) or 0.5
    limits = (low - margin, high + margin)
    axes.plot(limits, limits, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=bool((pairs % 1 == 0).all()), steps=[1, 2, 5, 10]))
    style.label(axes, f"{species}, reporter 1", f"{species}, reporter 2")


def _draw_bars(axes: Axes, result: NoiseDecomposition) -> None:
    noises = [getattr(result, kind) for kind in _KINDS]
    errors = [getattr(result.stderr, kind) for kind in _KINDS]
    spread = errors if any(errors) else None
    bars = axes.bar(list(_KINDS), noises, width=0.62, color=list(_KINDS.values()), yerr=spread, capsize=4)
    axes.bar_label(bars, [f"{noise:#.3g}" for noise in noises], padding=3, fontsize="small")
    axes.margins(y=0.1)
    axes.set_ylim(bottom=0)
    style.label(axes, y="noise η (SD / mean)" + " ± standard error" * any(errors))
