"""A landscape in words, and as plain data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.checks import check_lines
from cellnoise.landscape.numerics.wells import ENOUGH_EVENTS, FEWEST_EVENTS
from cellnoise.landscape.replicates import limits
from cellnoise.landscape.storing import with_limits
from cellnoise.measurements.channel import describe_counts
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_SURE = 0.95
_CORRECTIONS = {"exact": "; removed exactly", "reweight": "; removed by reweighting", None: ""}


def lines(land: Landscape) -> list[str]:
    count, axis, evidence = len(land.minima), land.coordinate.label(land.quantity), land.evidence
    ends = limits([recipe.D for recipe in land.replicates], ())
    growth = land.growth_source + _CORRECTIONS[land.estimate.correction] * bool(np.ptp(land.estimate.growth))
    minima = zip(land.coordinate.inverse(land.minima), land.seen_wells, strict=True)
    rows = [
        ["D", f"{with_limits(land.D, ends)} ({axis})² per {land.time_unit}"],
        [
            "minima",
            ", ".join(f"{x:.4g}" if seen else "one in the noise or out of range" for x, seen in minima),
        ],
    ]
    for barrier, (dim, bright) in zip(land.coordinate.inverse(land.barriers), depths(land), strict=True):
        rows.append(
            [
                "barrier",
                f"{barrier:.4g}: {dim:.2f} D above the dimmer well, {bright:.2f} D above the brighter",
            ]
        )
    rows.append([f"growth per {land.time_unit}", growth])
    if evidence and evidence.growth:
        difference = with_limits(evidence.growth.difference, evidence.growth.intervals["difference"], ".2g")
        notes = [note for note in evidence.growth.notes if "threshold" not in note]  # that is in other units
        rows += [["", note] for note in (f"a difference of {difference}", *notes)]
    title = f"Landscape of {land.quantity} with {count} well{'s' * (count > 1)}"
    if evidence is None:
        return [title, *aligned(rows)]
    tracks = (
        f"{len(evidence.diffusion.tracks):,}; the cytometer reads {evidence.gain:.3g} times the microscope"
    )
    rows += [
        ["tracks", tracks],
        ["cell cycle", str(evidence.diffusion.cell_cycle)],
        ["steady state", describe_counts(evidence.sample.counts)],
        *(["", step] for step in evidence.sample.history),
        ["mixture", f"{len(land.estimate.mixture.means)} Gaussians in {axis}"],
        ["intervals", f"95%, from {len(land.replicates)} resamples, seed {evidence.seed}"],
    ]
    return [title, *aligned(rows), "Checks", *check_lines(evidence.checks)]


def depths(land: Landscape) -> list[list[float]]:
    """Each barrier's height over the wells either side of it, in units of D."""
    floors, tops = land.potential(land.minima) / land.D, land.potential(land.barriers) / land.D
    return list(np.column_stack([tops - floors[:-1], tops - floors[1:]]).tolist())


def well_notes(land: Landscape) -> tuple[str, ...]:
    """Why there is no rate, or why one is in doubt."""
    notes = []
    if len(land.minima) == 1:
        notes.append("There is a single well, so there are no two states and no switching rate.")
        several = np.mean([len(land.wells_of(recipe).minima) > 1 for recipe in land.replicates] or [False])
        if several > 1 - _SURE:
            notes.append(f"The data leave that open: {several:.0%} of resamples have a second well.")
    if not land.seen_wells.all():
        notes.append(
            "A peak lies in the noise floor or beyond the measured range, so it has no rates; "
            "change the detector's gain."
        )
    elif not notes and (kept := np.mean([whole for _, whole in land.replicate_wells] or [True])) < _SURE:
        notes.append(f"A barrier is in doubt: only {kept:.0%} of resamples have all of these wells.")
    return (*notes, *debris_notes(land))


def debris_notes(land: Landscape) -> tuple[str, ...]:
    """For every result, if what was gated out is enough to be a state."""
    debris = land.sample.counts.get("debris", 0) if land.sample else 0
    note = (
        f"{debris:,} events apart from the others are taken for debris, and gated out. If they are a rare "
        f"state, measure at least {ENOUGH_EVENTS} of them and track two such cells, or keep them by giving "
        "--components or components=."
    )
    return (note,) * (debris >= FEWEST_EVENTS)


def summary(land: Landscape) -> dict[str, Any]:
    recipe, evidence = land.estimate, land.evidence
    figures = {
        "warnings": land.warnings,
        "D": land.D,
        "D_interval": limits([other.D for other in land.replicates], ()).tolist(),
        "coordinate": {"name": land.coordinate.name, "power": land.coordinate.power},
        "minima": land.minima.tolist(),
        "barriers": land.barriers.tolist(),
        "depths": depths(land),
        "mixture": {name: getattr(recipe.mixture, name).tolist() for name in ("weights", "means", "sigmas")},
        "correction": recipe.correction,
        "version": __version__,
    }
    figures |= {
        name: getattr(land, name) for name in ("threshold", "time_unit", "growth_source", "well_notes")
    }
    if evidence is None:
        return figures
    found = {
        "checks": [check.to_dict() for check in evidence.checks],
        "counts": evidence.sample.counts,
        "diffusion": evidence.diffusion.to_dict(),
        "growth": evidence.growth and evidence.growth.to_dict(),
    }
    return figures | {"evidence": found | {"gain": evidence.gain, "seed": evidence.seed}}
