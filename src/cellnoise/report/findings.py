"""Which module speaks for which kind of result."""

from importlib import import_module
from typing import Any

from cellnoise.plots.kinds import kind_of
from cellnoise.report.content import Findings

_MODULES = {
    "NoiseDecomposition": "noise",
    "Distribution": "steady",
    "Fit": "fit",
    "Landscape": "landscape",
    "LandscapeAnalysis": "landscape",
}


def findings_of(result: Any) -> Findings | None:
    """None for a kind that has no report."""
    is_sweep = kind_of(result) == "Dataset" and "swept" in result.attrs and "failure" in result
    module = "sweep" if is_sweep else _MODULES.get(kind_of(result))
    return import_module(f"cellnoise.report.{module}").findings(result) if module else None
