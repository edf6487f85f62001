"""A fit in words."""

from cellnoise.fitting.result import Fit
from cellnoise.report.content import Check, Findings, Picture, Table, rounded

_PARAMETERS_IN_WORDS = 6
_FAILURES = ("parameters", "search")  # the other cautions are notes


def findings(fit: Fit) -> Findings:
    settings = {"seed": fit.seed, "starts": fit.starts, "solves": fit.solves, "AIC": f"{fit.aic:,.1f}"}
    found = Findings(
        f"Fit of {fit.species}",
        _answer(fit),
        [
            Table(fit.parameter_rows(), ["", "value", "95% interval", ""], "Parameters"),
            Table(fit.sample_rows(), ["", "cells", "misplaced by the model", ""], "Samples"),
        ],
        _checks(fit),
        [Picture(fit, "The measured cells, and what the fitted model predicts for them.")],
        settings | ({"sampling": fit.sampling} if fit.sampling else {}),
    )
    if fit.quality != "good":
        found.alarm = fit.verdict
    return found


def _answer(fit: Fit) -> list[str]:
    if fit.quality == "poor":
        return ["The model does not describe these data. The figure shows where it misses."]
    fitted = {name: (value, *fit.intervals[name]) for name, value in fit.parameters.items()}
    values = [
        "{} = {} ({} to {})".format(name, *map(rounded, figures))
        for name, figures in (fitted | fit.combinations).items()
        if name not in fit.undetermined
    ]
    more = "; the table has the rest" * (len(values) > _PARAMETERS_IN_WORDS)
    given = f"With 95% intervals, the data give {', '.join(values[:_PARAMETERS_IN_WORDS])}{more}."
    return [fit.verdict] * (fit.quality == "good") + [given] * bool(values)


def _checks(fit: Fit) -> list[Check]:
    is_tested = fit.degrees_of_freedom or fit.quality != "good"
    checks = {"goodness of fit": (fit.quality == "good" if is_tested else None, fit.misfit)}
    if not fit.undetermined:
        checks["parameters"] = True, "The data determine each"
    checks["search"] = True, f"{fit.agreeing_starts} of {fit.starts} starts reached this fit"
    checks |= {name: (False if name in _FAILURES else None, text) for name, text in fit.cautions.items()}
    return [Check(name, *outcome) for name, outcome in checks.items()]
