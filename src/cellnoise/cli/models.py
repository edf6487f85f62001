"""The model that a command's argument and options describe."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument

import cellnoise as cn
from cellnoise.cli.entries import assignments, items
from cellnoise.cli.options import option
from cellnoise.runtime.errors import CellNoiseError, listing, located, suggestion, unknown

_SETTINGS = ("cv", "tau", "correlation")
_EXAMPLE = "v0:cv=1,tau=1000"


@dataclass
class NoiselessModelOptions:
    """For a command whose method takes no extrinsic noise."""

    model: Annotated[str, Argument(metavar="MODEL", help="A model file, or the name of an example.")]
    parameters: Annotated[
        list[str] | None, option("NAME=VALUE", "Change a parameter. Repeatable.", "--set")
    ] = None
    initial: Annotated[list[str] | None, option("NAME=COUNT", "Change an initial count. Repeatable.")] = None
    system_size: Annotated[
        float | None, option("X", "Molecules per unit of amount, for a model not in counts.")
    ] = None

    def build(self) -> cn.Model:
        """The file or the example, with the changes."""
        model = cn.load(_model_file(self.model), system_size=self.system_size)
        if self.parameters:
            with located("--set"):
                model = model.with_parameters(assignments(self.parameters, "d1=0.0002"))
        if self.initial:
            with located("--initial"):
                model = model.with_initial(assignments(self.initial, "P=100"))
        return model

    def files(self) -> list[Path]:
        """The user's file, and the SBML or Antimony file that it extends. An example has none."""
        from cellnoise.examples import example_names

        if self.model in example_names():
            return []
        file = Path(self.model)
        is_toml = file.suffix.lower() == ".toml" and file.is_file()
        source = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("source") if is_toml else None
        return [file, file.parent / source] if source else [file]


@dataclass
class ModelOptions(NoiselessModelOptions):
    fluctuate: Annotated[
        list[str] | None,
        option(
            "NAMES:cv=X,tau=T",
            "Log-normal extrinsic noise, as in v0:cv=1,tau=1000 or v0,d0:cv=1,tau=1000,correlation=0.5. "
            "With tau=inf each cell keeps one value. Repeatable.",
        ),
    ] = None

    def build(self) -> cn.Model:
        model = super().build()
        if not self.fluctuate:
            return model
        with located("--fluctuate"):
            return _with_sources(model, [_source(text) for text in self.fluctuate])


def one_species(given: list[str] | None, model: cn.Model) -> str:
    if len(names := items(given)) != 1:
        raise CellNoiseError(f"name one species with --species; choose from {listing(model.species)}")
    return names[0]


def _model_file(name: str) -> Path:
    from cellnoise.examples import example_names, example_path

    if name in example_names():
        return example_path(name)
    if not Path(name).suffix and not Path(name).is_file():
        raise CellNoiseError(
            f"{name!r} is not a model file or an example; {suggestion(name, example_names())}"
        )
    return Path(name)


def _source(text: str) -> cn.LogNormalOU:
    names, colon, rest = text.partition(":")
    parameters = items(names)
    if not colon or not parameters:
        raise CellNoiseError(f"expected parameters, a colon and settings, as in {_EXAMPLE}, got {text!r}")
    settings = assignments(rest, "cv=1")
    for key in settings:
        if key not in _SETTINGS:
            raise CellNoiseError(unknown("setting", key, _SETTINGS))
    if missing := [key for key in ("cv", "tau") if key not in settings]:
        raise CellNoiseError(f"{text!r} needs {' and '.join(missing)}, as in {_EXAMPLE}")
    return cn.LogNormalOU(*parameters, **settings)


def _with_sources(model: cn.Model, sources: list[cn.LogNormalOU]) -> cn.Model:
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
