"""`sensitivity`: which parameters' fluctuations matter, alone and in pairs."""

import dataclasses
import inspect
import math
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from cellnoise.model import LogNormalOU, Model, Series, check_model
from cellnoise.model.expressions import Name, call
from cellnoise.model.noise import Noise
from cellnoise.model.transforms import unused_name, upstream_of
from cellnoise.runtime import checks, progress
from cellnoise.runtime.attempts import attempt_each, own_seeds
from cellnoise.runtime.errors import CellNoiseError, ModelError, unknown
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.variability.decompose import decompose_noise
from cellnoise.variability.reporters import reported
from cellnoise.variability.result import NoiseDecomposition
from cellnoise.variability.sensitivity_result import COMBINATIONS, NoiseSensitivity, Probe, tabulate

DEFAULT_CV = 0.3
MAX_PAIRED = 200


def sensitivity(
    model: Model,
    species: str,
    *,
    cv: float = DEFAULT_CV,
    tau: float | None = None,
    parameters: str | Iterable[str] | None = None,
    pairs: bool = False,
    method: str = "auto",
    rng: Seed = None,
    threads: int | None = None,
    **settings: Any,
) -> NoiseSensitivity:
    """Make each parameter fluctuate in turn, and rank them by the extrinsic noise that this adds.

    cv, tau: of the log-normal fluctuation. By default tau is the species' slowest relaxation time.
    parameters: those to try; by default all.
    pairs: also try every pair, with independent fluctuations and with one shared fluctuation.
    method, settings: as for `decompose_noise`.

    The model's own sources stay on throughout, and the trial fluctuation multiplies them. A trial that
    fails is NaN, with its reason in `failures`.
    """
    check_model(model)
    known = list(inspect.signature(decompose_noise).parameters)[2:]
    for name in settings:
        checks.choice("argument", name, known)
    names = _chosen(model, parameters)
    if pairs and not 2 <= len(names) <= MAX_PAIRED:
        raise CellNoiseError(f"pairs need from 2 to {MAX_PAIRED} parameters, got {len(names)}")
    upstream = upstream_of(model, [reported(model, species)])
    seed, threads = resolve_seed(rng), thread_count(threads)
    noise = LogNormalOU(
        names[0],
        cv=checks.positive("cv", cv),
        tau=_relaxation_time(upstream, species) if tau is None else tau,
    )

    probes = [Probe((name,)) for name in names]
    probes += [Probe(pair, kind) for kind in COMBINATIONS if pairs for pair in combinations(names, 2)]
    seeds = dict(zip([Probe(()), *probes], own_seeds(seed, "sensitivity", len(probes) + 1), strict=True))

    def decompose(probe: Probe, threads: int) -> NoiseDecomposition:
        probed = _probed(model, probe, noise)
        return decompose_noise(probed, species, method, rng=seeds[probe], threads=threads, **settings)

    with progress.part("Trying parameters", 0.0, 1 / len(seeds)):
        baseline = decompose(Probe(()), threads)
    with progress.part("Trying parameters", 1 / len(seeds), 1.0):
        outcomes = dict(zip(probes, attempt_each("", decompose, probes, threads), strict=True))
    return tabulate(baseline, outcomes, {"cv": noise.cv, "tau": noise.tau, "seed": seed})


def _chosen(model: Model, parameters: str | Iterable[str] | None) -> tuple[str, ...]:
    names = tuple(model.parameters) if parameters is None else checks.names("parameters", parameters)
    for name in names:
        if name not in model.parameters:
            raise ModelError(unknown("parameter", name, model.parameters))
    if not names:
        raise ModelError("there is no parameter to make fluctuate; write the rates with named parameters")
    return names


def _relaxation_time(model: Model, species: str) -> float:
    from cellnoise.kinetics.starts import outlook

    time = outlook(model, species).relaxation_time
    if not time or not math.isfinite(time):
        raise CellNoiseError(
            "the rate equations give no relaxation time to use as the fluctuations' lifetime; give tau"
        )
    return time


def _probed(model: Model, probe: Probe, noise: LogNormalOU) -> Model:
    """The model with the trial fluctuation on top of its own."""
    targets = []
    for name in probe.parameters:
        target = name
        if name in model.fluctuating:
            model, target = _with_factor(model, name)
        targets.append(target)
    if probe.kind == "shared":
        return model.with_noise(noise.on(*targets))
    return model.with_noise(*map(noise.on, targets))


def _with_factor(model: Model, name: str) -> tuple[Model, str]:
    """A parameter takes one source only, so it becomes the product of its old self and a new factor."""
    own, factor = unused_name(model, f"{name}_own"), unused_name(model, f"{name}_trial")
    arguments = model.arguments()

    def moved(source: Noise) -> Noise:
        if name not in source.parameters:
            return source
        if isinstance(source, LogNormalOU):
            return source.on(*(own if other == name else other for other in source.parameters))
        if isinstance(source, Series):
            return Series(own, source.times, source.values, source.interpolation)
        return dataclasses.replace(source, parameter=own)

    if name in model.assigned:
        raise ModelError(f"{name!r} has a noise source and is set by an event, so it cannot take another")
    values = {own if other == name else other: value for other, value in arguments["parameters"].items()}
    split = model.replace(
        parameters=values | {factor: 1.0},
        rules={**model.rules, name: call("*", Name(own), Name(factor))},
        noise=list(map(moved, model.noise)),
    )
    return split, factor
