"""A landscape, its switching rates and a predicted sort in words."""

import math

import numpy as np

from cellnoise.landscape.analysis import LandscapeAnalysis
from cellnoise.landscape.checks import check_lines
from cellnoise.landscape.landscape import Landscape
from cellnoise.landscape.rates import SwitchingRates
from cellnoise.landscape.relaxation import Relaxation
from cellnoise.landscape.storing import with_limits
from cellnoise.report.content import Block, Check, Findings, Picture, rounded
from cellnoise.report.printed import blocks_of
from cellnoise.runtime.errors import listing


def findings(result: Landscape | LandscapeAnalysis) -> Findings:
    if isinstance(result, LandscapeAnalysis):
        land, label = result.landscape, result.label.splitlines()
        answer = [*_states(land, result.rates), *_sort(result.relaxation)]
        caption = "The steady state, the landscape that it implies, and the predicted course of a sort."
    else:
        land, label, answer = result, [], _states(result, result.switching_rates())
        caption = "The steady state, and the landscape that it implies."
    found = Findings(f"Landscape of {land.quantity}", answer, _tables(repr(result), land, label), label=label)
    found.pictures.append(Picture(result, caption))
    if evidence := land.evidence:
        found.pictures.append(Picture(evidence.diffusion, "The tracks, tested for simple diffusion."))
        found.checks = [
            Check(
                check.name,
                None if check.statement.startswith("not tested") else check.passed,
                check.statement,
            )
            for check in evidence.checks
        ]
        found.settings = {"seed": evidence.seed, "resamples": len(land.replicates)}
    if land.warnings:
        found.alarm = f"{land.warnings[0]}."
    return found


def _states(land: Landscape, rates: SwitchingRates) -> list[str]:
    sentences = []
    if len(rates.wells) > 1:
        places = listing(
            rounded(x) if seen else "one out of range"
            for x, seen in zip(rates.wells, land.seen_wells, strict=True)
        )
        sentences.append(
            f"The cells have {len(rates.wells)} states, at these levels of {land.quantity}: {places}."
        )
    if math.isfinite(rates.up) and math.isfinite(rates.down):
        up, down = (with_limits(getattr(rates, way), rates.intervals[way]) for way in ("up", "down"))
        intervals = " The brackets hold 95% intervals." * bool(land.replicates)
        sentences.append(
            f"A cell switches from the dimmest to the brightest at a rate of {up} per {land.time_unit}, "
            f"and back at {down}.{intervals}"
        )
    return [*sentences, *land.well_notes]


def _sort(course: Relaxation) -> list[str]:
    border, share = rounded(course.threshold), course.steady_fraction
    sentences = [f"After a sort, the share of cells below {border} settles at {share:.1%}."]
    times = [
        f"{rounded(time)} for “{dish}”"
        for dish, time in zip(course.dishes, course.purity_time, strict=True)
        if 0 < time < np.inf
    ]
    if course.purity and times:
        sentences.append(
            f"The time ({course.time_unit}) until a sorted dish is under {100 * course.purity:g}% pure is "
            f"{'; '.join(times)}."
        )
    return sentences


def _tables(printed: str, land: Landscape, label: list[str]) -> list[Block]:
    """The printed summary, less what has a place of its own."""
    checks = check_lines(land.evidence.checks) if land.evidence else []
    elsewhere = {*label, *land.warnings, "Checks", *checks}
    return blocks_of("\n".join(line for line in printed.split("\n") if line not in elsewhere))
