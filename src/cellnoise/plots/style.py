"""The look that all figures share, set on each one and never globally."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
INK, GREY = "#222222", "#8A8A8A"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, "#56B4E9", INK)

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's words
BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}  # a legend clear of the data

_LETTERS_PER_INCH = 13


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def sized(figure: Figure | None, width: float, height: float) -> Figure:
    """The given figure, or a new one, at a size in inches and set to lay itself out."""
    figure = figure or NotebookFigure()
    figure.set_size_inches(width, height)
    figure.set_layout_engine("constrained")
    return figure


def panels(
    figure: Figure | None, count: int, most_across: int, width: float, height: float
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels of about this size, in rows that are as even as they can be."""
    rows = math.ceil(count / most_across)
    columns = math.ceil(count / rows)
    figure = sized(figure, max(columns * width, 5.5), max(rows * height + 0.5, 3.4))
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def colours(count: int) -> list[Any]:
    """As many different colours as are asked for."""
    return list(
        PALETTE[:count] if count <= len(PALETTE) else colormaps["viridis"](np.linspace(0, 0.95, count))
    )


def title(figure: Figure, text: str, colour: str = INK) -> Figure:
    lines = (wrapped(line, 0.95 * figure.get_figwidth()) for line in text.split("\n"))
    figure.suptitle("\n".join(lines), fontsize="medium", color=colour, **LITERAL)
    return figure


def heading(axes: Axes, text: str) -> None:
    """A panel's own title."""
    axes.set_title(
        "\n".join(wrapped(line, 1.1 * _inches(axes)[0]) for line in text.split("\n")),
        fontsize="small",
        **LITERAL,
    )


def label(axes: Axes, x: str = "", y: str = "") -> None:
    """Name the axes, and drop the frame's top and right."""
    for axis, text, inches in zip((axes.xaxis, axes.yaxis), (x, y), _inches(axes), strict=True):
        is_long = len(text) > _LETTERS_PER_INCH * inches
        lines = (wrapped(line, inches * (1.2 if is_long else 1)) for line in text.split("\n"))
        axis.set_label_text("\n".join(lines), fontsize="small" if is_long else "medium", **LITERAL)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small")


def legend(owner: Axes | Figure, *entries: Sequence[Any], **look: Any) -> None:
    """`entries` are handles and their names, which may then start with an underscore."""
    drawn = owner.legend(
        *entries, **{"frameon": False, "fontsize": "small", "title_fontsize": "small"} | look
    )
    for text in (drawn.get_title(), *drawn.get_texts()):
        text.set(text=wrapped(text.get_text(), 2.3), **LITERAL)


def whole_ticks(is_whole: bool = True) -> MaxNLocator:
    """A few round ticks, none of them between two counts."""
    return MaxNLocator(5, integer=is_whole, steps=[1, 2, 5, 10], min_n_ticks=1 if is_whole else 2)


def log_x(axes: Axes, low: float, high: float) -> None:
    """A logarithmic axis that has readable ticks even if it spans less than a decade."""
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_minor_formatter(NullFormatter())
    decades = math.log10(high / low)
    if decades < _inches(axes)[0] / 1.5:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else whole_ticks(False))
        axes.xaxis.set_major_formatter("{x:g}")
    elif decades > 3:
        axes.xaxis.set_minor_locator(NullLocator())  # they would take most of the time to draw


def with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name


def first(shown: int, total: int, noun: str = "") -> str:
    """The words that a title needs if not everything is drawn."""
    return f" (the first {shown:,} of {total:,}{f' {noun}' * bool(noun)})" * (shown < total)


def shortened(text: str, letters: int) -> str:
    """The middle goes, since long names often differ only at their ends."""
    text = text.encode(errors="replace").decode()  # no font can draw a file name's bytes that are not UTF-8
    return text if len(text) <= letters else f"{text[: (letters - 1) // 2]}…{text[-(letters // 2) :]}"


def wrapped(text: str, inches: float) -> str:
    """About three lines at most, broken after spaces and underscores where there are any."""
    width, lines = max(int(_LETTERS_PER_INCH * inches), 12), [""]
    for word in re.findall(rf"[^ _]{{1,{width}}}[ _]?|[ _]", shortened(text, 3 * width), re.S):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def _inches(axes: Axes) -> tuple[float, float]:
    """About how wide and high a panel will be once it is laid out."""
    scale = 1.15 / axes.figure.dpi
    return scale * axes.bbox.width, scale * axes.bbox.height
