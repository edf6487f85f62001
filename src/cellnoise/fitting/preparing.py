"""From the arguments of `fit` to a likelihood."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cellnoise.fitting.conditions import Condition
from cellnoise.fitting.likelihood import BLANK, Likelihood
from cellnoise.fitting.readout import WIDTHS, Readout
from cellnoise.fitting.samples import Sample, sample_of
from cellnoise.fitting.solving import Marginal, noise_parameters
from cellnoise.fitting.unknowns import Unknowns
from cellnoise.model import Model
from cellnoise.model.expressions import call
from cellnoise.model.parser import Formula
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, listing, located
from cellnoise.stationary.exact.master import require_stationary
from cellnoise.stationary.steady import needed_for, resolve_sampling


def likelihood_of(
    model: Model,
    conditions: Mapping[str, Condition],
    species: str | None,
    free: Any,
    separate: Any,
    tied: Mapping[str, Formula] | None,
    bounds: Mapping[str, Any] | None,
    readout: Readout | None,
    versus: str | float | None,
    sampling: str | None,
    max_states: int,
) -> Likelihood:
    for name, given, kind in (
        ("tied", tied, Mapping),
        ("bounds", bounds, Mapping),
        ("readout", readout, Readout),
    ):
        if given is not None and not isinstance(given, kind):
            raise CellNoiseError(
                f"{name} must be a {'dict' if kind is Mapping else 'Readout'}, got {given!r:.60}"
            )
    known = {**model.parameters, **noise_parameters(model)}
    require_stationary(model.without_noise())
    samples = _samples(conditions, readout, versus)
    species = _species(model, species)
    marginals = _marginals(model, samples, species, versus, resolve_sampling(model, sampling), max_states)

    shown = readout.parameters if readout else {}
    names = {key: f"readout.{key}" if key in known or key in model.initial else key for key in shown}
    known |= {names[key]: value for key, value in shown.items()}
    separate = checks.names("separate", separate)
    if separate and len(conditions) == 1:
        raise CellNoiseError(
            f"there is only one sample, so {listing(separate)} cannot be separate; use free, or part the "
            "cells into conditions, which a table does with a column 'label'"
        )
    starts = _starts(free, separate, known, tied or {})
    if readout and readout.blank is not None:
        starts = starts | {n: starts.get(n, known[n]) for n in (names["background"], names["background_sd"])}
    settings = {label: condition.settings for label, condition in conditions.items()}
    units, border = {}, math.nan
    if readout:
        guesses = _guesses(samples, starts.get(names["gain"], shown["gain"]))
        starts |= {names[k]: guesses[k] for k in WIDTHS if k in names and starts.get(names[k]) == 0}
        units = {names["background"]: shown["background_sd"] + 4 * guesses["background_sd"]}
        border = _border(readout, samples)
    unknowns = Unknowns(known, settings, starts, separate, tied or {}, bounds or {}, units)
    for label, condition in conditions.items() if readout else ():
        values = unknowns.values(unknowns.start, label)
        is_continuous = condition.values is not None and (condition.values.values[:100] % 1).any()
        if is_continuous and not any(values[names[key]] for key in WIDTHS if key in names):
            raise CellNoiseError(
                "a readout without noise allows only whole multiples of its gain; give it a background_sd, "
                "a sigma or a cv, or make one of them free"
            )
    return Likelihood(
        model, species, samples, marginals, unknowns, readout, names, border, has_versus=versus is not None
    )


def _samples(conditions: Mapping[str, Condition], readout: Readout | None, versus: Any) -> dict[str, Sample]:
    has_fractions = any(condition.values is None for condition in conditions.values())
    if readout and has_fractions:
        raise CellNoiseError("ON fractions are taken from the model's counts; leave the readout out")
    if versus is not None and not has_fractions:
        raise CellNoiseError("versus is the border for ON fractions, and there are none; leave it out")
    blank = {BLANK: Condition(readout.blank)} if readout and readout.blank is not None else {}
    samples = {}
    for label, condition in {**conditions, **blank}.items():
        with located(label):
            samples[label] = sample_of(condition, is_fluorescence=readout is not None)
    return samples


def _species(model: Model, species: str | None) -> str:
    if species is None and len(model.species) == 1:
        return model.species[0]
    if not isinstance(species, str):
        raise CellNoiseError(
            f"name the one species that was measured, as in species={model.species[-1]!r}; the model has "
            f"{listing(model.species)}"
        )
    return species


def _marginals(
    model: Model, samples: Mapping[str, Sample], species: str, versus: Any, sampling: str | None, limit: int
) -> dict[str, Marginal]:
    with located("species"):
        measured = side = model.formula(species)
        if not measured.names & set(model.species):
            raise CellNoiseError(f"{species!r} is not a species; choose from {listing(model.species)}")
    if versus is not None:
        with located("versus"):
            border = model.formula(versus)
            # Neither of two species wins a tie, while a count that equals a threshold is not above it.
            tie = int(bool(model.expand(border).names & set(model.species)))
            side = call("piecewise", 2, call(">", measured, border), tie, call("==", measured, border), 0)
    needed = needed_for(model, sorted(side.names), sampling)
    sampling = sampling if needed.division else None
    return {
        label: Marginal(needed, side if sample.kind == "on" else measured, sampling, limit)
        for label, sample in samples.items()
        if label != BLANK
    }


def _starts(
    free: Any, separate: tuple[str, ...], known: Mapping[str, float], tied: Mapping[str, Formula]
) -> dict[str, float]:
    starts = {}
    for name in (*checks.names("free", free), *separate):
        start = free.get(name) if isinstance(free, Mapping) else None
        if start is None and name not in known and any(name in str(text) for text in tied.values()):
            raise CellNoiseError(f"{name!r} is not in the model, so give it a start, as in {{{name!r}: 1}}")
        if start is None:
            start = known[checks.choice("parameter", name, known)]
        starts[name] = checks.number(f"the start of {name}", start)
    if not starts:
        raise CellNoiseError(f"name the parameters to fit in free; choose from {listing(known)}")
    return starts


def _guesses(samples: Mapping[str, Sample], gain: float) -> dict[str, float]:
    """Starts for widths that are free but were left at zero, from the dimmest cells."""
    spreads = [sample.quantile(0.3) - sample.quantile(0.02) for sample in samples.values()]
    width = min(filter(None, spreads), default=gain) / 2
    return dict.fromkeys(WIDTHS, width / gain) | {"background_sd": width, "cv": 0.2}


def _border(readout: Readout, samples: Mapping[str, Sample]) -> float:
    if readout.border is not None or "sigma" in readout.parameters:
        return readout.border or 0.0
    valleys = [valley for sample in samples.values() if (valley := sample.valley()) is not None]
    if not valleys:
        raise CellNoiseError(
            "no sample has two peaks, so nothing parts OFF from ON; give one sigma, or the readout's border"
        )
    return float(np.median(valleys))
