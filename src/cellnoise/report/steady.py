"""A distribution in words."""

from cellnoise.report.content import (
    MOST_RELATIVE_ERROR,
    Block,
    Check,
    Findings,
    Picture,
    Table,
    approximation,
    counted,
    rounded,
)
from cellnoise.runtime.wording import with_error
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.steady import APPROXIMATE_METHODS

_SPECIES_IN_WORDS, _MOST_SPECIES, _MOST_MODES = 3, 60, 6
_MOST_TRUNCATED, _MOST_R_HAT = 1e-3, 1.1
_EXACT = {"direct": "the master equation was solved", "simulation": "every reaction was simulated"}
_SAMPLINGS = {
    "lineage": "cells are followed along one lineage, which can differ from a growing culture",
    "population": "cells are drawn from a growing population",
}


def findings(dist: Distribution) -> Findings:
    caption = "The share of cells with each number of molecules."
    size = {"samples" if dist.is_sample else "states": len(dist.states)}
    return Findings(
        f"Distribution of {_subject(dist)}",
        _answer(dist),
        _tables(dist),
        _checks(dist),
        [Picture(dist, caption)],
        {"method": dist.method} | size | dist.details,
    )


def _subject(dist: Distribution) -> str:
    return (
        ", ".join(dist.species)
        if len(dist.species) <= _SPECIES_IN_WORDS
        else f"{len(dist.species):,} species"
    )


def _leading(dist: Distribution) -> list[str]:
    """The most abundant species, which are seldom a promoter's states."""
    parts = [dist] if dist.basin_weights_known else dist.modes
    ranked = sorted(dist.species[:_MOST_SPECIES], key=lambda name: -max(part.mean(name) for part in parts))
    return sorted(ranked[:_SPECIES_IN_WORDS], key=dist.species.index)


def _answer(dist: Distribution) -> list[str]:
    names, count = _leading(dist), len(dist.modes)

    def levels(part: Distribution) -> str:
        return ", ".join(f"{rounded(part.mean(n))} of {n} (SD {rounded(part.std(n))})" for n in names)

    if count == 1:
        return [f"The cells form one group. A cell has on average {levels(dist)}."]
    if dist.basin_weights_known:
        order = (-dist.mode_weights).argsort(kind="stable")[:_MOST_MODES]
        groups = [f"{rounded(100 * dist.mode_weights[at])}% of cells have" for at in order]
        modes = [dist.modes[at] for at in order]
    else:
        modes = list(dist.modes[:_MOST_MODES])
        groups = [f"Cells in modes[{at}] have" for at in range(len(modes))]
    sentences = [f"{group} on average {levels(mode)}." for group, mode in zip(groups, modes, strict=True)]
    return [f"The cells fall into {count} groups, or modes.", *sentences]


def _tables(dist: Distribution) -> list[Block]:
    names, modes = dist.species[:_MOST_SPECIES], dist.modes[:_MOST_MODES]
    blocks: list[Block] = []
    if dist.basin_weights_known:
        rows = [
            [n, with_error(dist.mean(n), dist.stderr(n)), with_error(dist.std(n), dist.stderr(n, "std"))]
            for n in names
        ]
        blocks.append(Table(rows, ["", "mean", "SD"], f"All cells, by {dist.method}"))
    if len(modes) > 1 or not dist.basin_weights_known:
        shares = ["unknown"] * len(modes)
        if dist.basin_weights_known:
            shares = list(map(with_error, dist.mode_weights, dist.mode_weights_stderr))[:_MOST_MODES]
        rows = [[n, *(f"{mode.mean(n):.4g} ({mode.std(n):.3g})" for mode in modes)] for n in names]
        header = ["", *(f"modes[{at}]" for at in range(len(modes)))]
        blocks.append(Table([["share of cells", *shares], *rows], header, "Mean (SD) in each mode"))
    if hidden := len(dist.species) - len(names):
        blocks.append(f"Not shown: {hidden:,} more species.")
    if hidden := len(dist.modes) - len(modes):
        blocks.append(f"Not shown: {counted(hidden, 'more mode')}.")
    return [*blocks, note] if (note := dist.details.get("note")) else blocks


def _checks(dist: Distribution) -> list[Check]:
    details, checks = dist.details, []
    if not dist.basin_weights_known:
        statement = "no cells were exchanged, so the share of cells in each mode is unknown; give weights"
        checks.append(Check("mixing of modes", False, statement))
    if dist.method in APPROXIMATE_METHODS:
        checks.append(approximation(dist.method))
    elif dist.method in _EXACT:
        checks.append(Check("exact method", True, _EXACT[dist.method]))
    if dist.error is not None:
        statement = f"the error in total probability is {dist.error:.2g}"
        checks.append(Check("truncation", dist.error <= _MOST_TRUNCATED, statement))
    if "rtol" in details:
        statement = f"means and SDs were sampled to a standard error of {details['rtol']:.2%} of the SD"
        checks.append(Check("precision", details["rtol"] <= MOST_RELATIVE_ERROR, statement))
    if "r_hat" in details:
        statement = f"R-hat is {details['r_hat']:.3f}; above {_MOST_R_HAT} the chains disagree"
        checks.append(Check("agreement of chains", details["r_hat"] <= _MOST_R_HAT, statement))
    remarks = {
        "sampling": _SAMPLINGS.get(details.get("sampling", "")),
        "weights": "given_weights" in details and "the share of cells in each mode was given, not found",
        "convolution": "convolutions" in details and "noise was added to the counts afterwards",
        "selection": "given" in details and f"only cells with {details['given']} are counted",
    }
    return checks + [Check(name, None, text) for name, text in remarks.items() if text]
