"""TOML model files. Their keys are the arguments of `Model` and of its parts."""

import inspect
import re
import reprlib
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from cellnoise.model import Division, Event, LogNormalOU, Model, Noise, Series, Static
from cellnoise.model.expressions import Expression, Number
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, located, underline, unknown

_Part = TypeVar("_Part")

_KEYS = (*inspect.signature(Model).parameters, "source", "system_size")
_MOST_LEVELS = 20
_TOO_DEEP = "not valid TOML: brackets nest too deeply"
# Patterns for the rest of the faulty line, followed on a new line by the library's complaint.
_SLIPS = {
    r"[“”‘’]": 'use straight quotes, "like these"',
    r"\.\d|\.\s": "a decimal point needs a digit on each side, as in 0.5",
    r",\d": "write decimals with a point, as in 0.5",
    r".*\nUnclosed array": "put a comma after each entry, and ] after the last",
    r"[^\x00-\x7f].*=": 'a name with other than English letters goes in quotes, as in "β" = 1',
    r"(True|False)\b": "write true and false in lower case",
    r"[-+*/^(]|[^\W\d].*\nInvalid value": 'names and formulas go in quotes, as in "1/60"',
}


def read(text: str, system_size: float | None, load_source: Callable[[str, float | None], Model]) -> Model:
    """The model in a TOML text. `load_source` opens the file that its `source` names."""
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise ModelError(f"not valid TOML: {error}{_slip(text, str(error))}") from None
    except RecursionError:
        raise ModelError(_TOO_DEEP) from None
    _check_extent(table)
    _check_keys(table, _KEYS)
    for key in ("name", "time_unit", "source"):
        if not isinstance(table.get(key, ""), str):
            raise ModelError(f"{key} must be text in quotes, got {reprlib.repr(table[key])}")
    for key in ("parameters", "initial", "rules"):
        _check_values(key, table.get(key, {}))
    table["noise"] = _parts("noise", table.get("noise", []), _noise)
    table["events"] = _parts("events", table.get("events", []), lambda event: _build(Event, event))
    if "division" in table:
        table["division"] = _build(Division, _as_table("division", table["division"]), "division")
    stated_size = table.pop("system_size", None)
    system_size = stated_size if system_size is None else system_size
    if ("source" in table) == ("reactions" in table):
        raise ModelError(
            'give either reactions = ["M -> ; d0*M", ...] or source = "model.xml", above the first [table]'
        )
    if "\0" in table.get("source", ""):
        raise ModelError(f"source must be a file's name, got {reprlib.repr(table['source'])}")
    if "source" in table:
        return _extended(load_source(table.pop("source"), system_size), table)
    if system_size is not None:
        raise ModelError("system_size is for SBML and Antimony; these reactions already count molecules")
    return Model(**table)


def write(model: Model) -> str:
    """A TOML text that reads back as the same model."""
    import tomli_w

    given = model.arguments()
    starts = {
        key: {name: str(v) if isinstance(v, Expression) else v for name, v in given[key].items()}
        for key in ("parameters", "initial")
    }
    table = {
        "name": model.name,
        "time_unit": model.time_unit,
        "reactions": [str(reaction) for reaction in model.reactions],
        "boundary": model.boundary,
        **starts,
        "rules": _plain(model.rules),
        "division": model.division and _table_of(model.division),
        "events": [_table_of(event) for event in model.events],
        "noise": [_noise_table(source) for source in model.noise],
    }
    return tomli_w.dumps({key: value for key, value in table.items() if value or value == ""})


def _slip(text: str, problem: str) -> str:
    """The line that the TOML library stopped in, with the likely remedy."""
    place = re.search(r"at line (\d+), column (\d+)", problem)
    if not place:
        return ""
    line, at = text.split("\n")[int(place[1]) - 1], int(place[2]) - 1
    remedy = next(
        (remedy for sign, remedy in _SLIPS.items() if re.match(sign, f"{line[at:]}\n{problem}")), ""
    )
    return underline(line, at, at + 1, remedy)


def _extended(source: Model, table: dict[str, Any]) -> Model:
    """The source's model, with the file's values in place of its own and the file's other parts added."""
    given, replaced = source.arguments(), {*table.get("parameters", ()), *table.get("rules", ())}
    merged = {"initial": given["initial"] | table.get("initial", {})}
    for key in ("parameters", "rules"):  # either may take the place of the other
        own = table.get(key, {})
        merged[key] = {name: v for name, v in given[key].items() if name in own or name not in replaced} | own
    boundary = source.boundary + checks.names("boundary", table.get("boundary", ()))
    model = source.replace(
        **table | merged | {"events": [*source.events, *table["events"]], "boundary": boundary}
    )
    known = {name for f in (*model.formulas, *model.start_formulas.values()) for name in f.names}
    known |= {*source.parameters, *source.rules}
    with located("parameters"):
        for name in table.get("parameters", {}):
            if name not in known:  # a misspelling would change nothing
                raise ModelError(unknown("parameter", name, source.parameters))
    return model


def _check_extent(values: dict[str, Any] | list[Any], level: int = 0) -> None:
    """Refuse what Python could not even show in a message."""
    if level > _MOST_LEVELS:
        raise ModelError(_TOO_DEEP)
    for value in values.values() if isinstance(values, dict) else values:
        if isinstance(value, dict | list):
            _check_extent(value, level + 1)
        elif isinstance(value, int) and value.bit_length() > 2048:
            raise ModelError("a number is too large; the largest is about 1e308")


def _check_keys(table: Mapping[str, Any], known: Collection[str], required: Iterable[str] = ()) -> None:
    for key in table:
        if key not in known:
            raise ModelError(_misplaced(key) if key in _KEYS else unknown("key", key, known))
    for key in required:
        if key not in table:
            raise ModelError(f"{key} is missing; add a line {key} = ...")


def _check_values(key: str, values: object) -> None:
    with located(key):
        for name, value in _as_table("it", values).items():
            if name in _KEYS and not isinstance(value, int | float):  # typed below a table's heading
                raise ModelError(_misplaced(name))


def _misplaced(key: str) -> str:
    return f"{key} belongs to the whole model; move it above the first [table]"


def _as_table(what: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ModelError(f"{what} must be a table of keys and values, got {reprlib.repr(value)}")
    return value


def _parts(key: str, given: object, build: Callable[[dict[str, Any]], _Part]) -> list[_Part]:
    parts = []
    for number, table in enumerate(given if isinstance(given, list) else [given], 1):
        with located(f"[[{key}]] {number}"):
            parts.append(build(_as_table("it", table)))
    return parts


def _build(make: Callable[..., _Part], table: dict[str, Any], place: str | None = None) -> _Part:
    """Call `make` with a table's keys as its arguments."""
    keys = inspect.signature(make).parameters
    try:
        _check_keys(table, keys, [key for key, slot in keys.items() if slot.default is slot.empty])
    except ModelError as error:
        error.places += [place] if place else []
        raise
    return make(**table)


def _lognormal_ou(parameters: Any, cv: float, tau: float, correlation: float = 1.0) -> Noise:
    return LogNormalOU(*checks.names("parameters", parameters), cv=cv, tau=tau, correlation=correlation)


def _static(parameter: str, distribution: str, arguments: Any = None) -> Noise:
    from scipy import stats

    families = {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous | stats.rv_discrete)
    }
    family = families[checks.choice("distribution", distribution, families)]
    shapes = (family.shapes or "").replace(",", " ").split()
    given = _as_table("arguments", {} if arguments is None else arguments)
    with located(f"arguments of {distribution}"):
        _check_keys(given, [*shapes, "loc", *["scale"] * isinstance(family, stats.rv_continuous)], shapes)
        values = {key: checks.number(key, value) for key, value in given.items()}
    return Static(parameter, family(**values))


_NOISE_KINDS: dict[str, Callable[..., Noise]] = {
    "lognormal-ou": _lognormal_ou,
    "static": _static,
    "series": Series,
}


def _noise(table: dict[str, Any]) -> Noise:
    kind = checks.choice("kind", table.pop("kind", "lognormal-ou"), _NOISE_KINDS)
    return _build(_NOISE_KINDS[kind], table)


def _noise_table(source: Noise) -> dict[str, Any]:
    if isinstance(source, LogNormalOU):
        return dict(vars(source))
    if isinstance(source, Series):
        return {
            "kind": "series",
            **vars(source),
            "times": source.times.tolist(),
            "values": source.values.tolist(),
        }
    if source.named is None:
        raise ModelError(
            f"the distribution of {source.parameter!r} has no name to save it under; "
            "use one of SciPy's named ones, such as scipy.stats.gamma(20, scale=0.0035)"
        )
    name, arguments = source.named
    return {"kind": "static", "parameter": source.parameter, "distribution": name, "arguments": arguments}


def _table_of(part: Event | Division) -> dict[str, Any]:
    """An event's or a division's arguments, without those left at their defaults."""
    defaults = inspect.signature(type(part)).parameters
    given = {key: value for key, value in vars(part).items() if value != defaults[key].default}
    return _plain({key: _plain(dict(v)) if key in ("set", "reset") else v for key, v in given.items()})


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """With formulas as their text, or as the number that they are."""
    formulas = {key: str(value) for key, value in values.items() if isinstance(value, Expression)}
    numbers = {key: value.value for key, value in values.items() if isinstance(value, Number)}
    return {**values, **formulas, **numbers}
