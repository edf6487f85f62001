"""One cell's whole environment, drawn in advance for the methods that run outside the kernel."""

import math
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.runtime import seeds
from cellnoise.runtime.errors import ModelError

MAX_PATH_KNOTS = 10**7


def in_one_environment(
    model: Model,
    seed: int,
    cell: int,
    until: float,
    spacing: Callable[[LogNormalOU], float],
    interpolation: str,
) -> Model:
    """The model as one cell meets it: each noise source has become a series with a single path."""
    sources, model, series = model.noise, model.without_noise(), []
    for number, source in enumerate(sources):
        rng = np.random.default_rng(seeds.stream(seed, "path", cell, number))
        if isinstance(source, Series):
            path = source.paths[cell % len(source.paths)]
            series.append(Series(source.parameter, source.times, path, source.interpolation))
        elif isinstance(source, Static):
            value = float(source.at_normal(rng.standard_normal(1))[0])
            model = _with_own_value(model, source.parameter, value)
        else:
            times, factors = _lognormal_path(source, rng, until, spacing(source))
            for name, factor in zip(source.parameters, factors, strict=True):
                series.append(Series(name, times, model.parameters[name] * factor, interpolation))
    return model.with_noise(*series)


def _with_own_value(model: Model, parameter: str, value: float) -> Model:
    """Starting values stay as the stated parameters make them, so their formulas are dropped first."""
    counts = {name: count for name, count in model.initial.items() if name in model.start_formulas}
    return model.with_initial(counts).with_parameters({parameter: value})


def _lognormal_path(
    source: LogNormalOU, rng: np.random.Generator, until: float, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    if until > MAX_PATH_KNOTS * spacing:
        raise ModelError(
            f"the noise on {source.parameters[0]} needs more than this method's limit of {MAX_PATH_KNOTS:,} "
            "knots; shorten the run, or use method='auto'"
        )
    if source.tau == math.inf:
        times, decay = np.zeros(1), 1.0
    else:
        times = spacing * (np.arange(math.ceil(until / spacing) + 2) - rng.random())
        decay = math.exp(-spacing / source.tau)
    kick = math.sqrt(1 - decay**2)
    kicks = source.mixing() @ rng.standard_normal((len(times), len(source.parameters))).T
    z = np.array(
        [list(accumulate(row, lambda last, new: decay * last + kick * new)) for row in kicks.tolist()]
    )
    return times, np.exp(source.sigma * z - source.sigma**2 / 2)
