"""How models and results come to show themselves in a notebook."""


class Displayed:
    """Shown as compact HTML, which by default is its `repr` laid out in tables."""

    def _repr_html_(self) -> str:
        from cellnoise.report.notebook import notebook_html

        return notebook_html(self)
