"""How models and results come to show themselves. They import from the layers above only when called."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Displayed:
    """Shown in a notebook as compact HTML, which by default is its `repr` laid out in tables."""

    def _repr_html_(self) -> str:
        from cellnoise.report.notebook import notebook_html

        return notebook_html(self)


class Plotted(Displayed):
    """A result that has a figure."""

    def plot(self, figure: Figure | None = None) -> Figure:
        """Its figure, drawn in the given empty one if there is one."""
        from cellnoise.plots import plot

        return plot(self, figure=figure)
