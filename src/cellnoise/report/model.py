"""A model's parts, as tables."""

from collections.abc import Iterable

from cellnoise.model import Division, LogNormalOU, Model, Noise, Series
from cellnoise.report.content import Block, Findings, Table


def findings(model: Model) -> Findings:
    given = model.arguments()
    reactions = [[part.strip() for part in str(reaction).split(";", 1)] for reaction in model.reactions]
    starts = [
        [name, f"{count}{', held fixed' * (name in model.boundary)}"]
        for name, count in given["initial"].items()
    ]
    tables = [
        Table(reactions, ["reaction", "rate"]),
        Table([[name, _value(v)] for name, v in given["parameters"].items()], ["parameter", "value"]),
        Table(starts, ["species", "at the start"]),
        Table([[name, str(formula)] for name, formula in model.rules.items()], ["rule", "formula"]),
        Table([[", ".join(s.parameters), _noise(s)] for s in model.noise], ["noise on", "kind"]),
        Table([[str(event.trigger), _assigned(event.set)] for event in model.events], ["event", "sets"]),
        Table(_division(model.division) if model.division else [], ["division", ""]),
    ]
    blocks: list[Block] = [table for table in tables if table.rows]
    unit = f"; time in {model.time_unit}" if model.time_unit else ""
    return Findings(repr(model)[1:-1] + unit, blocks=blocks)


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _noise(source: Noise) -> str:
    if isinstance(source, LogNormalOU):
        correlation = f", correlation {source.correlation:g}" * (len(source.parameters) > 1)
        return f"log-normal, cv {source.cv:g}, tau {source.tau:g}{correlation}"
    if isinstance(source, Series):
        return f"a series of {len(source.times):,} times"
    return "drawn once for each cell" + (f", from {source.named[0]}" if source.named else "")


def _division(division: Division) -> list[list[str]]:
    rows = {
        "at a rate of": division.rate,
        "with a period of": division.period,
        "halves": ", ".join(division.partition),
        "resets": _assigned(division.reset),
    }
    return [[name, str(value)] for name, value in rows.items() if value]


def _assigned(assignments: Iterable[tuple[str, object]]) -> str:
    return ", ".join(f"{name} = {formula}" for name, formula in assignments)
