"""`cellnoise steady`: the distribution that cells settle into."""

from __future__ import annotations

import math
from typing import Annotated, Any

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import assignments, items, number, numbers
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import count, flag, option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.cli.summaries import facts
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.wording import with_error

_SAMPLINGS = {
    "lineage": "Cells are followed along one lineage; for a growing culture, give --sampling population.",
    "population": "Cells are drawn from a growing population.",
}


def steady(
    *,
    species: Annotated[list[str] | None, option("NAMES", "The species to report; by default, all.")] = None,
    model: ModelOptions,
    method: Annotated[
        str,
        option(
            "NAME", "auto, direct, simulation, or the approximate scaled, gibbs, hartree or linear-noise."
        ),
    ] = "auto",
    sampling: options.Sampling = None,
    weights: Annotated[
        str | None, option("W,W", "The share of cells in each mode, if they do not exchange.")
    ] = None,
    probability: Annotated[
        list[str] | None, option("CONDITION", "Print the chance of, say, 'U > V'. Repeatable.")
    ] = None,
    convolve: Annotated[str | None, option("SIGMA", "Add Gaussian noise of this SD: 2, or U=2,V=3.")] = None,
    scale: Annotated[
        str | None, option("S", "For scaled and gibbs, molecules to a step: 10, or U=10,V=5.")
    ] = None,
    samples: Annotated[int | None, count("--samples", "For the approximations that draw samples.")] = None,
    moves: Annotated[str | None, option("NAME", "For gibbs, the kind of moves.")] = None,
    by_mode: Annotated[bool, flag("--by-mode", "For gibbs, sample each mode by itself.")] = False,
    fine_below: Annotated[
        int | None, count("--fine-below", "For scaled, leave counts up to N unscaled.", at_least=0)
    ] = None,
    tolerance: Annotated[
        float | None, option("X", "The error in total probability to aim for when solving.")
    ] = None,
    max_states: options.MaxStates = None,
    rtol: Annotated[
        float | None, option("X", "Simulate until means and SDs have this error, relative to the SD.")
    ] = None,
    max_events: Annotated[
        float | None, option("N", "Stop simulating after about this many reactions.")
    ] = None,
    threads: options.Threads = None,
    landscape: Annotated[
        bool, flag("--landscape", "With --plot, draw -ln P, which shows rare states.")
    ] = False,
    output: ReportedOutput,
) -> None:
    """Find the steady-state distribution of molecule numbers.

    \b
    cellnoise steady toggle --probability 'U > V'
    """
    if landscape and not output.plot:
        raise CellNoiseError("--landscape changes the figure; name its file with --plot")
    sigma, conditions = _by_species("--convolve", convolve), probability or []
    settings: dict[str, Any] = {
        "species": items(species) or None,
        "sampling": sampling,
        "weights": None if weights is None else numbers("--weights", weights),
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
        network = output.build(model)
        _check_conditions(network, settings["species"], conditions)
        given = {name: value for name, value in settings.items() if value is not None}
        result = cn.steady_state(network, method, rng=output.rng, threads=threads, **given)
        if sigma is not None:
            with located("--convolve"):
                result = result.convolve(sigma, rng=output.rng)
        with located("--probability"):
            chances = {condition: _chance(result, condition) for condition in conditions}
    output.remarks += [f"{line}." for line in _chance_lines(chances)]
    output.deliver(
        result,
        lambda result: _summary(result, chances),
        data=lambda result: result.to_dict() | ({"probabilities": chances} if chances else {}),
        figure=lambda result: cn.plot(result, landscape=landscape),
    )


def _by_species(name: str, text: str | None) -> float | dict[str, float] | None:
    if text is None:
        return None
    with located(name):
        return assignments(text, "U=2,V=3") if "=" in text or len(items(text)) > 1 else number(text)


def _check_conditions(model: cn.Model, species: list[str] | None, conditions: list[str]) -> None:
    """Try the conditions on the initial state, so that a slip is found before the work."""
    names = [name for name in species or model.species if name in model.initial] or model.species
    start = cn.Distribution(
        names, [[model.initial[name] or 1 for name in names]], method="start", model=model
    )
    with located("--probability"):
        for condition in conditions:
            start.probability(condition)


def _chance(result: cn.Distribution, condition: str) -> dict[str, Any]:
    """Overall, or within each mode if their weights are unknown."""
    if not result.basin_weights_known:
        return {"modes": [_chance(mode, condition) for mode in result.modes]}
    error = result.stderr(condition)
    return {"probability": result.probability(condition), "stderr": None if math.isnan(error) else error}


def _summary(result: cn.Distribution, chances: dict[str, dict[str, Any]]) -> str:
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
