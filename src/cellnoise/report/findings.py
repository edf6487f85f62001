"""Which module speaks for which kind of result."""

from importlib import import_module
from typing import Any

from cellnoise.report.content import Findings

# By name, so that one kind's libraries are not imported for another's report.
_MODULES = {
    "NoiseDecomposition": "noise",
    "Distribution": "steady",
    "Fit": "fit",
    "Landscape": "landscape",
    "LandscapeAnalysis": "landscape",
}


def findings_of(result: Any) -> Findings | None:
    """None for a kind that has no report."""
    for kind in type(result).__mro__:
        if kind.__module__.startswith("cellnoise.") and kind.__name__ in _MODULES:
            found: Findings = import_module(f"cellnoise.report.{_MODULES[kind.__name__]}").findings(result)
            return found
    return None
