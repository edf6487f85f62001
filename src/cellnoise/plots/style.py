"""The look that all figures share, set on each one and never globally."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
INK, GREY = "#222222", "#8A8A8A"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that holds a user's words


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


def label(axes: Axes, x: str = "", y: str = "") -> None:
    """Name the axes, and drop the frame's top and right."""
    axes.set_xlabel(x, **LITERAL)
    axes.set_ylabel(y, **LITERAL)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small")
