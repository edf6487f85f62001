"""Landscapes, their rates, and the relaxation of sorted cells."""

import itertools
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellnoise.landscape.analysis import LandscapeAnalysis
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.landscape import Landscape
from cellnoise.landscape.rates import SwitchingRates, WaitingTimes
from cellnoise.landscape.relaxation import Relaxation
from cellnoise.landscape.sorting import Sorting
from cellnoise.landscape.two_state import TwoStateFit
from cellnoise.plots import style
from cellnoise.plots.style import BLUE, GREY, INK, LITERAL, VERMILION, label, sized
from cellnoise.runtime.checks import Floats

_MOST_DISHES, _MOST_CURVES, _MOST_NAMED = 4, 5, 12
_SHOWN = 3e-4  # the share of cells beyond each end of an axis


def plot_landscape(land: Landscape, figure: Figure | None) -> Figure:
    figure = sized(figure, 9, 3.8)
    left, right = figure.subplots(1, 2)
    _draw_steady_state(left, land)
    _draw_potential(right, land)
    return _headed(figure, land.warnings)


def plot_analysis(result: LandscapeAnalysis, figure: Figure | None) -> Figure:
    figure = sized(figure, 12, 6.5)
    top, bottom = _rows(figure)
    panels = top.subgridspec(1, 3).subplots()
    _draw_steady_state(panels[0], result.landscape)
    _draw_potential(panels[1], result.landscape)
    _draw_fractions(panels[2], result.relaxation, result.measured)
    _draw_dishes(bottom, result.relaxation)
    return _headed(figure, result.landscape.warnings, result.label)


def plot_relaxation(result: Relaxation, figure: Figure | None) -> Figure:
    figure = sized(figure, 10, 6.2)
    top, bottom = _rows(figure)
    _draw_fractions(figure.add_subplot(top), result, None)
    _draw_dishes(bottom, result)
    return _headed(figure, result.warnings)


def plot_rates(result: SwitchingRates | WaitingTimes, figure: Figure | None) -> Figure:
    figure = sized(figure, 6.5, 2.8)
    _draw_figures(figure.add_subplot(), result)
    return _headed(figure, result.warnings)


def plot_two_state(fit: TwoStateFit, figure: Figure | None) -> Figure:
    figure = sized(figure, 6.5, 4)
    axes, times, lines = figure.add_subplot(), np.linspace(0, fit.times.max(), 200), []
    for at, (start, colour) in enumerate(
        zip(fit.starts.values(), style.colours(len(fit.starts)), strict=True)
    ):
        lines += axes.plot(times, fit.predict(start, times), color=colour)
        axes.plot(fit.times[fit.dish == at], fit.measured[fit.dish == at], "o", color=colour, markersize=4)
    _name_dishes(axes, lines, tuple(fit.starts), fit.steady_fraction)
    label(axes, f"time since the sort ({fit.time_unit})", fit.quantity)
    return style.title(figure, f"away {fit.away:.3g}, back {fit.back:.3g} per {fit.time_unit}")


def _rows(figure: Figure) -> tuple[Any, Any]:
    grid = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    return grid[0], grid[1]


def _headed(figure: Figure, warnings: tuple[str, ...], title: str = "") -> Figure:
    """A failed check heads the figure."""
    if lines := [*warnings[:1], *title.splitlines()[:1]]:
        style.title(figure, "\n".join(lines), VERMILION if warnings else INK)
    return figure


def _places(land: Landscape) -> Floats:
    low, high = np.interp([_SHOWN, 1 - _SHOWN], land.estimate.below, land.estimate.y).clip(*land.known)
    return np.linspace(min(low, land.minima[0]), max(high, land.minima[-1]), 400)


def _draw_steady_state(axes: Axes, land: Landscape) -> None:
    y = _places(land)
    if land.sample:
        data = land.sample.histogram
        axes.stairs(data.density, data.edges, fill=True, color=GREY, alpha=0.4, linewidth=0, label="measured")
    if np.ptp(land.estimate.growth) or land.estimate.ratio:
        axes.plot(y, land.steady_density(y), color=INK, linewidth=1, label="growing population")
    axes.plot(y, land.density(y), color=BLUE, label="without growth")
    axes.set(xlim=y[[0, -1]], ylim=(0, None))
    style.legend(axes)
    label(axes, land.coordinate.label(land.quantity), "density")


def _draw_potential(axes: Axes, land: Landscape) -> None:
    y = _places(land)
    heights, ground = land.potential(y) / land.D, land.potential(land.minima).min() / land.D
    if land.replicates:
        curves = np.array([-np.interp(y, recipe.y, recipe.terrain.log_density) for recipe in land.replicates])
        axes.fill_between(
            y, *np.quantile(curves - ground, [0.025, 0.975], axis=0), color=BLUE, alpha=0.2, lw=0
        )
    axes.plot(y, heights - ground, color=BLUE)
    for places, marker in ((land.minima, "o"), (land.barriers, "^")):
        axes.plot(places, land.potential(places) / land.D - ground, marker, color=INK, markersize=4)
    highest = land.potential(np.append(land.minima, land.barriers)).max() / land.D - ground
    axes.set(xlim=y[[0, -1]], ylim=(-0.5, highest + 4))
    label(axes, land.coordinate.label(land.quantity), "potential U / D")


def _draw_fractions(axes: Axes, result: Relaxation, measured: Sorting | None) -> None:
    lines = []
    for at, (name, colour) in enumerate(zip(result.dishes, style.colours(len(result.dishes)), strict=True)):
        lines += axes.plot(result.times, result.fraction[at], ".-"[len(result.times) > 1 :], color=colour)
        axes.fill_between(result.times, *result.fraction_limits[:, at], color=colour, alpha=0.2, linewidth=0)
        if measured and name in measured.dishes:
            rows = measured.dish == measured.dishes.index(name)
            axes.plot(measured.times[rows], measured.fraction[rows], "o", color=colour, markersize=3.5)
    _name_dishes(axes, lines, result.dishes, result.steady_fraction)
    axes.set_ylim(-0.02, 1.02)
    label(axes, f"time since the sort ({result.time_unit})", f"fraction below {result.threshold:.4g}")


def _draw_dishes(place: Any, result: Relaxation) -> None:
    """The distributions of the first few dishes, at a few times."""
    count, coordinate = min(len(result.dishes), _MOST_DISHES), Coordinate(result.power)
    chosen = np.arange(len(result.times))
    if len(chosen) > _MOST_CURVES:  # more of the early times, when most happens
        chosen = np.unique(np.ceil(np.linspace(0, 1, _MOST_CURVES) ** 2 * chosen[-1]).astype(int))
    centres, shades = (result.edges[1:] + result.edges[:-1]) / 2, np.linspace(0, 0.85, len(chosen))
    mass = (result.density.mean(axis=(0, 1)) + result.steady_density) * np.diff(result.edges)
    ends = np.interp([_SHOWN, 1 - _SHOWN], mass.cumsum() / mass.sum(), centres)
    for at, axes in enumerate(place.subgridspec(1, count).subplots(squeeze=False)[0]):
        axes.fill_between(centres, result.steady_density, color=GREY, alpha=0.25, linewidth=0)
        for time, shade in zip(chosen, shades, strict=True):
            name = f"{result.times[time]:g}"
            axes.plot(centres, result.density[at, time], color=colormaps["viridis"](shade), lw=1, label=name)
        axes.set(xlim=ends, ylim=(0, None))
        style.heading(axes, result.dishes[at] + style.first(count, len(result.dishes)) * (at == count - 1))
        label(axes, coordinate.label(result.quantity), "density" * (at == 0))
        if at == 0:
            style.legend(axes, fontsize="x-small", title=result.time_unit, title_fontsize="x-small")


def _draw_figures(axes: Axes, result: SwitchingRates | WaitingTimes) -> None:
    """Each figure as a point, with its interval."""
    if isinstance(result, SwitchingRates):
        kinds, name = ("exact", "kramers"), f"rate per {result.time_unit}"
    else:
        kinds, name = ("cell", "clone"), f"mean waiting time ({result.time_unit})"
    names, drawn = [], False
    for row, ((way, word), kind) in enumerate(itertools.product(enumerate(("up", "down")), kinds)):
        value = getattr(result, kind).reshape(2, -1)[way, 0]
        names.append(f"{word}, {kind.replace('kramers', 'Kramers')}")
        if 0 < value < np.inf:
            axes.plot(getattr(result, f"{kind}_limits").reshape(2, 2, -1)[:, way, 0], [row] * 2, color=BLUE)
            drawn = bool(axes.plot(value, row, "o", color=BLUE))
    axes.set(yticks=range(4), yticklabels=names, ylim=(3.5, -0.5))
    label(axes, name)
    if drawn:
        axes.set_xscale("log")
        style.log_x(axes, *axes.get_xlim())
    else:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "\n".join(result.notes), ha="center", wrap=True, **LITERAL)


def _name_dishes(axes: Axes, lines: list[Any], names: tuple[str, ...], steady_fraction: float) -> None:
    steady = axes.axhline(steady_fraction, color=GREY, linestyle=":", linewidth=1)
    shown = [style.shortened(name, 24) for name in names[:_MOST_NAMED]]
    cut = style.first(len(shown), len(names)).strip()
    style.legend(axes, [*lines[:_MOST_NAMED], steady], [*shown, "steady state"], title=cut, **style.BESIDE)
