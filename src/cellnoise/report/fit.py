"""A fit in words."""

from cellnoise.fitting.result import Fit, remark_on
from cellnoise.fitting.samples import ASSUMED_CELLS
from cellnoise.report.content import Check, Findings, Picture, Table, rounded
from cellnoise.runtime.errors import listing

_PARAMETERS_IN_WORDS = 6


def findings(fit: Fit) -> Findings:
    settings = {"seed": fit.seed, "starts": fit.starts, "solves": fit.solves, "AIC": f"{fit.aic:,.1f}"}
    found = Findings(
        f"Fit of {fit.species}",
        _answer(fit),
        [_parameters(fit), _samples(fit)],
        _checks(fit),
        [Picture(fit, "The measured cells, and what the fitted model predicts for them.")],
        settings | ({"sampling": fit.sampling} if fit.sampling else {}),
    )
    if fit.quality != "good":
        found.alarm = fit.verdict
    return found


def _figures(fit: Fit) -> dict[str, tuple[float, float, float]]:
    return {name: (value, *fit.intervals[name]) for name, value in fit.parameters.items()} | fit.combinations


def _answer(fit: Fit) -> list[str]:
    if fit.quality == "poor":
        return ["The model does not describe these data. The figure shows where it misses."]
    values = [
        "{} = {} ({} to {})".format(name, *map(rounded, figures))
        for name, figures in _figures(fit).items()
        if name not in fit.undetermined
    ]
    more = "; the table has the rest" * (len(values) > _PARAMETERS_IN_WORDS)
    given = f"With 95% intervals, the data give {', '.join(values[:_PARAMETERS_IN_WORDS])}{more}."
    return [fit.verdict] * (fit.quality == "good") + [given] * bool(values)


def _parameters(fit: Fit) -> Table:
    rows = [
        [
            name,
            f"{value:.4g}",
            f"{low:.4g} to {high:.4g}",
            "undetermined" * (name in fit.undetermined) or "at a bound" * (value in (low, high)),
        ]
        for name, (value, low, high) in _figures(fit).items()
    ]
    return Table(rows, ["", "value", "95% interval", ""], "Parameters")


def _samples(fit: Fit) -> Table:
    rows = [
        [label, f"{sample.observed.sum():,.0f}", f"{sample.misplaced:.1%}", remark_on(sample)]
        for label, sample in fit.samples.items()
    ]
    return Table(rows, ["", "cells", "misplaced by the model", ""], "Samples")


def _checks(fit: Fit) -> list[Check]:
    chance = f"p = {fit.p_value:.2g}" if fit.p_value > 1e-10 else "p < 1e-10"
    misfit = f"the deviance is {fit.deviance:,.1f} on {fit.degrees_of_freedom} degrees of freedom, {chance}"
    is_tested = fit.degrees_of_freedom or fit.quality != "good"
    open_ones = f"the data do not determine {listing(fit.undetermined)}; fix what you know from elsewhere"
    reached = f"{fit.agreeing_starts} of {fit.starts} starts reached this fit"
    checks = [
        Check("goodness of fit", fit.quality == "good" if is_tested else None, misfit),
        Check(
            "parameters", not fit.undetermined, open_ones if fit.undetermined else "the data determine each"
        ),
        Check("search", fit.converged, reached + ", but stopped short of a maximum" * (not fit.converged)),
    ]
    if fit.quality != "good":
        checks.append(Check("intervals", None, "they are widened for the misfit, and still assume the model"))
    if fit.assumed_cells:
        checks.append(
            Check("cells", None, f"an ON fraction without their number is taken to be of {ASSUMED_CELLS:,}")
        )
    return checks
