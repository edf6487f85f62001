"""What each swept name means, and the model and arguments at one point."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from cellnoise.model import LogNormalOU, Model
from cellnoise.runtime.errors import CellNoiseError, ModelError, listing, located, unknown
from cellnoise.sweeps.points import Points

ONLY_SOURCE = "noise"
_SETTINGS = ("cv", "tau", "correlation", "on")


class Variants:
    """Sorts the swept names by what they change, and refuses at once what is wrong at every point."""

    def __init__(self, model: Model, points: Points, arguments: Collection[str]) -> None:
        self.model = model
        self.parameters: list[str] = []
        self.arguments: list[str] = []
        self.counts: dict[str, str] = {}  # each species' swept name
        self._settings: dict[LogNormalOU | str, dict[str, str]] = {}  # by source; a new one by its name
        for name, values in points.values.items():
            self._sort(name, arguments)
            if name not in self.arguments:
                with located(f"the values of {name}"):
                    self._check_values(name, values)
        self._check_new_sources()
        model.with_parameters({name: model.parameters[name] for name in self.parameters})

    def model_at(self, point: Mapping[str, Any]) -> Model:
        model = self.model
        if self.parameters:
            model = model.with_parameters({name: point[name] for name in self.parameters})
        if self.counts:
            model = model.with_initial({species: point[name] for species, name in self.counts.items()})
        if self._settings:
            changed = {
                source: _changed(source, {setting: point[name] for setting, name in names.items()})
                for source, names in self._settings.items()
            }
            kept = [changed.pop(s, s) if isinstance(s, LogNormalOU) else s for s in model.noise]
            model = model.without_noise().with_noise(*kept, *changed.values())
        return model

    def _sort(self, name: str, arguments: Collection[str]) -> None:
        model = self.model
        owner, _, setting = name.partition(".")
        if name in model.parameters:
            self.parameters.append(name)
        elif owner in model.initial and name in (owner, f"{owner}.initial"):
            _claim(self.counts, owner, name)
        elif setting in _SETTINGS and (owner in model.parameters or owner == ONLY_SOURCE):
            source = self._source(owner)
            _claim(self._settings.setdefault(source, {}), setting, name)
        elif name in arguments:
            self.arguments.append(name)
        elif name in model.rules:
            raise ModelError(f"{name!r} is set by the rule {model.rules[name]}; sweep a parameter in it")
        else:
            known = sweepable(model, arguments, of_each_parameter=bool(setting))
            raise ModelError(unknown("name to sweep", name, known))

    def _source(self, owner: str) -> LogNormalOU | str:
        sources = [source for source in self.model.noise if owner in source.parameters]
        if owner not in self.model.parameters:
            sources = [source for source in self.model.noise if isinstance(source, LogNormalOU)]
        if len(sources) > 1:
            names = listing(f"{source.parameters[0]}.tau" for source in sources)
            raise ModelError(f"the model has several noise sources; say which is meant, as in {names}")
        if not sources:
            return owner
        if not isinstance(sources[0], LogNormalOU):
            raise ModelError(f"the noise on {owner} is a {type(sources[0]).__name__}, with no cv or tau")
        return sources[0]

    def _check_values(self, name: str, values: Any) -> None:
        if name.endswith(".on"):
            for text in np.unique(values):
                for parameter in _names(str(text)):
                    if parameter not in self.model.parameters:
                        raise ModelError(unknown("parameter", parameter, self.model.parameters))
        elif values.dtype.kind not in "iuf":
            odd = next((text for text in values.tolist() if not _is_number(text)), values.item(0))
            raise CellNoiseError(f"expected numbers, got {odd!r}")

    def _check_new_sources(self) -> None:
        for source, names in self._settings.items():
            if isinstance(source, str):
                needed = ("cv", "tau") if source in self.model.parameters else ("on", "cv", "tau")
                if missing := [f"{source}.{setting}" for setting in needed if setting not in names]:
                    raise ModelError(
                        f"the model has no noise source for {listing(names.values())} to change; give it "
                        f"one, or sweep {' and '.join(missing)} as well (one value will do)"
                    )
            if "correlation" in names and "on" not in names and len(_parameters_of(source)) == 1:
                raise ModelError(
                    f"{names['correlation']} would have no effect, since the source acts on one parameter; "
                    "put one source on several"
                )


def sweepable(model: Model, arguments: Collection[str], *, of_each_parameter: bool = True) -> list[str]:
    """The names that can be swept. Each parameter's own noise settings can be left out, for a short list."""
    owners = [ONLY_SOURCE, *(model.parameters if of_each_parameter else ())]
    settings = [f"{owner}.{setting}" for owner in owners for setting in _SETTINGS]
    return [*model.parameters, *model.species, *settings, *arguments]


def _claim(names: dict[str, str], target: str, name: str) -> None:
    if names.setdefault(target, name) != name:
        raise CellNoiseError(f"{names[target]} and {name} are the same thing; sweep only one")


def _changed(source: LogNormalOU | str, settings: dict[str, Any]) -> LogNormalOU:
    parameters = _names(settings.pop("on")) if "on" in settings else _parameters_of(source)
    if isinstance(source, LogNormalOU):
        settings = {"cv": source.cv, "tau": source.tau, "correlation": source.correlation} | settings
    return LogNormalOU(*parameters, **settings)


def _parameters_of(source: LogNormalOU | str) -> tuple[str, ...]:
    return (source,) if isinstance(source, str) else source.parameters


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.replace("+", ",").split(","))


def _is_number(text: Any) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
