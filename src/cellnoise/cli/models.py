"""The model that a command's argument and options describe."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.runtime.errors import CellNoiseError, located, suggestion, unknown

if TYPE_CHECKING:
    from cellnoise.model import LogNormalOU, Model

_SETTINGS = ("cv", "tau", "correlation")
_EXAMPLE = "v0:cv=1,tau=1000"


def build_model(
    name: str,
    system_size: float | None,
    parameters: list[str] | None,
    initial: list[str] | None,
    fluctuate: list[str] | None,
) -> Model:
    """Load a file or an example, and apply --set, --initial and --fluctuate."""
    model = cn.load(_model_file(name), system_size=system_size)
    if parameters:
        with located("--set"):
            model = model.with_parameters(options.assignments(parameters, "d1=0.0002"))
    if initial:
        with located("--initial"):
            model = model.with_initial(options.assignments(initial, "P=100"))
    if fluctuate:
        with located("--fluctuate"):
            model = _with_sources(model, [_source(text) for text in fluctuate])
    return model


def _model_file(name: str) -> Path:
    from cellnoise.examples import example_names, example_path

    if name in example_names():
        return example_path(name)
    if not Path(name).suffix and not Path(name).is_file():
        raise CellNoiseError(
            f"{name!r} is not a model file or an example; {suggestion(name, example_names())}"
        )
    return Path(name)


def _source(text: str) -> LogNormalOU:
    names, colon, rest = text.partition(":")
    parameters = options.items([names])
    if not colon or not parameters:
        raise CellNoiseError(f"expected parameters, a colon and settings, as in {_EXAMPLE}, got {text!r}")
    settings = options.assignments([rest], "cv=1")
    for key in settings:
        if key not in _SETTINGS:
            raise CellNoiseError(unknown("setting", key, _SETTINGS))
    if missing := [key for key in ("cv", "tau") if key not in settings]:
        raise CellNoiseError(f"{text!r} needs {' and '.join(missing)}, as in {_EXAMPLE}")
    return cn.LogNormalOU(*parameters, **settings)


def _with_sources(model: Model, sources: list[LogNormalOU]) -> Model:
    """The model with `sources` in place of its own on the same parameters."""
    named = [name for source in sources for name in source.parameters]
    for name in named:
        if named.count(name) > 1:
            raise CellNoiseError(f"{name!r} is given twice; keep one")
    kept = [source for source in model.noise if not set(source.parameters) <= set(named)]
    for source in kept:
        if set(source.parameters) & set(named):
            raise CellNoiseError(
                f"the model has one source on {', '.join(source.parameters)}; name them all to replace it"
            )
    return model.without_noise().with_noise(*kept, *sources)
