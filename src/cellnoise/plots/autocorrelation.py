"""An autocorrelation: the total and its two parts, with the lifetime marked."""

import math

from matplotlib.figure import Figure

from cellnoise.plots import style
from cellnoise.variability.autocorrelation_result import ONE_OVER_E, Autocorrelation
from cellnoise.variability.autocorrelation_theory import WIDEST_EVEN_SPAN

_LOOKS = {"total": (style.INK, "-"), "intrinsic": (style.BLUE, "--"), "extrinsic": (style.VERMILION, "-.")}


def plot_autocorrelation(result: Autocorrelation, figure: Figure | None) -> Figure:
    figure = style.sized(figure, 5.8, 3.8)
    axes, lags, unit = figure.add_subplot(), result.lags, result.time_unit
    axes.axhline(0, color=style.GREY, linewidth=0.6)
    for kind, (colour, dashes) in _LOOKS.items():
        curve, spread = getattr(result, kind), 2 * getattr(result.stderr, kind)
        axes.plot(lags, curve, color=colour, linestyle=dashes, marker="o" * (len(lags) < 12), label=kind)
        if spread.any():
            axes.fill_between(lags, curve - spread, curve + spread, color=colour, alpha=0.18, linewidth=0)
    if lags[0] <= result.lifetime <= lags[-1]:
        label = f"lifetime {result.lifetime:.4g} {unit or ''}"
        axes.plot(result.lifetime, ONE_OVER_E, "o", color=style.INK, markerfacecolor="white", label=label)
    if result.integral_time == math.inf:
        axes.axhline(result.plateau, color=style.GREY, linestyle=":", label=f"plateau {result.plateau:.3g}")
    rings = (result.total + 4 * result.stderr.total).min() < -0.1  # a period is read off an even axis
    if lags[-1] > WIDEST_EVEN_SPAN * result.lifetime and not rings:
        axes.set_xscale("log", nonpositive="mask")
    axes.margins(x=0.01)
    style.legend(axes)
    bands = " ± 2 standard errors" * bool(result.stderr.total.any())
    style.label(axes, style.with_unit("lag", unit), f"autocorrelation{bands}")
    return style.title(figure, f"Autocorrelation of {result.species}, by {result.method}")
