"""`cellnoise steady`: the distribution that cells settle into."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.noise import facts
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import Report, ReportFile
from cellnoise.runtime.errors import located
from cellnoise.runtime.wording import with_error

if TYPE_CHECKING:
    from cellnoise.stationary import Distribution

_SAMPLINGS = {
    "lineage": "Cells are followed along one lineage; for a growing culture, give --sampling population.",
    "population": "Cells are drawn from a growing population.",
}


def steady(
    context: typer.Context,
    model: options.ModelName,
    species: Annotated[
        list[str] | None, Option(metavar="NAMES", help="The species to report; by default, all.")
    ] = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto, direct, simulation, or the approximate scaled, gibbs, hartree or linear-noise.",
        ),
    ] = "auto",
    sampling: Annotated[
        str | None,
        Option(metavar="NAME", help="For dividing cells: one lineage, or a growing population."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="W,W", help="The share of cells in each mode, if they do not exchange.")
    ] = None,
    probability: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Print the chance of, say, 'U > V'. Repeatable.")
    ] = None,
    convolve: Annotated[
        str | None, Option(metavar="SIGMA", help="Add Gaussian noise of this SD: 2, or U=2,V=3.")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="S", help="For scaled and gibbs, molecules to a step: 10, or U=10,V=5.")
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="For the approximations that draw samples.")
    ] = None,
    moves: Annotated[str | None, Option(metavar="NAME", help="For gibbs, the kind of moves.")] = None,
    by_mode: Annotated[bool, Option("--by-mode", help="For gibbs, sample each mode by itself.")] = False,
    fine_below: Annotated[
        int | None, Option(metavar="N", help="For scaled, leave counts up to N unscaled.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(metavar="X", help="The error in total probability to aim for when solving.")
    ] = None,
    max_states: Annotated[int | None, Option(metavar="N", help="The most states to solve for.")] = None,
    rtol: Annotated[
        float | None,
        Option(metavar="X", help="Simulate until means and SDs have this error, relative to the SD."),
    ] = None,
    max_events: Annotated[
        float | None, Option(metavar="N", help="Stop simulating after about this many reactions.")
    ] = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
    report_file: ReportFile = None,
) -> None:
    """Find the steady-state distribution of molecule numbers.

    \b
    cellnoise steady toggle --probability 'U > V'
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    report = Report(context, report_file, seed)
    sigma, conditions = _by_species("--convolve", convolve), probability or []
    settings: dict[str, Any] = {
        "species": options.items(species) or None,
        "sampling": sampling,
        "weights": None if weights is None else options.numbers("--weights", [weights]),
        "scale": _by_species("--scale", scale),
        "samples": samples,
        "moves": moves,
        "by_mode": by_mode or None,
        "fine_below": fine_below,
        "tolerance": tolerance,
        "max_states": max_states,
        "rtol": rtol,
        "max_events": max_events,
    }
    with progress_bar("preparing"):
        network, seed = build_model(model, system_size, parameters, initial, fluctuate), report.seed
        report.note_model(model, network)
        _check_conditions(network, settings["species"], conditions)
        given = {name: value for name, value in settings.items() if value is not None}
        result = cn.steady_state(network, method, rng=seed, threads=threads, **given)
        if sigma is not None:
            with located("--convolve"):
                result = result.convolve(sigma, rng=seed)
        with located("--probability"):
            chances = {condition: _chance(result, condition) for condition in conditions}

    def show() -> None:
        if as_json:
            print_json(result.to_dict() | ({"probabilities": chances} if chances else {}))
        else:
            typer.echo(_summary(result, chances))

    report.remarks += [f"{line}." for line in _chance_lines(chances)]
    deliver(result, show, out, plot, report)


def _by_species(option: str, text: str | None) -> float | dict[str, float] | None:
    if text is None:
        return None
    with located(option):
        if "=" in text or len(options.items([text])) != 1:
            return options.assignments([text or "="], "U=2,V=3")
    return options.numbers(option, [text])[0]


def _check_conditions(model: cn.Model, species: list[str] | None, conditions: list[str]) -> None:
    """Try the conditions on the initial state, so that a slip is found before the work."""
    names = [name for name in species or model.species if name in model.initial] or model.species
    start = cn.Distribution(
        names, [[model.initial[name] or 1 for name in names]], method="start", model=model
    )
    with located("--probability"):
        for condition in conditions:
            start.probability(condition)


def _chance(result: Distribution, condition: str) -> dict[str, Any]:
    """Overall, or within each mode if their weights are unknown."""
    if not result.basin_weights_known:
        return {"modes": [_chance(mode, condition) for mode in result.modes]}
    error = result.stderr(condition)
    return {"probability": result.probability(condition), "stderr": None if math.isnan(error) else error}


def _summary(result: Distribution, chances: dict[str, dict[str, Any]]) -> str:
    lines = [str(result).replace("with_weights([...])", "--weights")]
    if sampling := result.details.get("sampling"):
        lines.append(_SAMPLINGS[sampling])
    return "\n".join([*lines, *_chance_lines(chances), facts(result.details)]).rstrip()


def _chance_lines(chances: dict[str, dict[str, Any]]) -> list[str]:
    lines = []
    for condition, chance in chances.items():
        figures = [with_error(c["probability"], c["stderr"] or 0) for c in chance.get("modes", [chance])]
        lines.append(f"P({condition}) = {', '.join(figures)}{' in each mode' * ('modes' in chance)}")
    return lines
