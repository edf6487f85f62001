"""Every kind of saved result, changed after it was saved."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr
from fuzz.commands import BIRTH_DEATH, SORT, demo
from fuzz.inputs import damaged, mutated, written
from fuzz.targets import TABLES

import cellnoise as cn

_VALUES = [0, -1, 1, 0.5, 1e308, -1e308, 1e-320, 2**40, 2**70, "NaN", "Infinity", "", "x", None, True, [], {}]


def _landscape():
    return cn.Landscape.from_mixture([17, 4], [1.2, 2.5], [0.2, 0.3], D=0.02, time_unit="day")


@cache
def _measured_landscape():
    return cn.Landscape.from_data(demo().intensities, demo().tracks, growth="tracks", resamples=100, rng=1)


QUICK = {
    "runs": lambda: xr.Dataset({"P": (("cell", "time"), np.ones((2, 3), int))}, {"time": [0.0, 1, 2]}),
    "sweep": lambda: cn.sweep(cn.decompose_noise, BIRTH_DEATH, over={"k": [1, 2]}, species="X"),
    "Autocorrelation": lambda: cn.autocorrelation(BIRTH_DEATH, "X", [0, 1, 2]),
    "MeasuredOnFraction": lambda: cn.on_fraction(np.arange(1, 99), threshold=50),
    "NoiseDecomposition": lambda: cn.decompose_noise(BIRTH_DEATH, "X"),
    "NoiseSensitivity": lambda: cn.sensitivity(BIRTH_DEATH, "X"),
    "Tracks": lambda: cn.read_tracks(written("a.csv", TABLES[0])),
    "TwoStateFit": lambda: cn.fit_two_state(cn.read_sorting(written("sort.csv", SORT)), growth="equal"),
}
COSTLY = {
    "Diffusion": lambda: cn.estimate_diffusion(demo().tracks, rng=1),
    "Distribution": lambda: cn.steady_state(BIRTH_DEATH),
    "sampled Distribution": lambda: cn.steady_state(BIRTH_DEATH, method="simulation", rtol=0.1, rng=1),
    "Fit": lambda: cn.fit(
        BIRTH_DEATH, np.random.default_rng(1).poisson(5, 200), species="X", free=["k"], rng=1
    ),
    "Growth": lambda: cn.estimate_growth(demo().tracks, rng=1),
    "Landscape": _landscape,
    "measured Landscape": _measured_landscape,
    "LandscapeAnalysis": lambda: cn.analyse_landscape(_landscape(), {"dim": (None, 30)}, rng=1),
    "Relaxation": lambda: _landscape().relax({"dim": (None, 30)}, [0, 7]),
    "ResponseTimes": lambda: cn.response_times(BIRTH_DEATH, "X > 3", cells=20, rng=1),
    "SwitchingRates": lambda: _landscape().switching_rates(),
    "SwitchingTimes": lambda: cn.switching_times(BIRTH_DEATH, target="X > 8"),
    "WaitingTimes": lambda: _landscape().waiting_times(),
}


@cache
def _result(kind):
    return (QUICK | COSTLY)[kind]()


@cache
def _saved(kind, suffix):
    cn.save(_result(kind), f"sound{suffix}")
    cn.load_result(f"sound{suffix}")
    return Path(f"sound{suffix}").read_bytes()


def _edited(rng, tree):
    """JSON with one entry lost or replaced. Texts that are JSON themselves are entered too."""
    if isinstance(tree, str) and tree[:1] in ("{", "["):
        return json.dumps(_edited(rng, json.loads(tree)))
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.03:
        return rng.choice(_VALUES)
    keys = (
        [key for key in tree if key not in ("dims", "dtype")] if isinstance(tree, dict) else range(len(tree))
    )
    key = rng.choice(list(tree) if isinstance(tree, dict) and (not keys or rng.random() < 0.2) else keys)
    if rng.random() < 0.05:
        del tree[key]
    else:
        tree[key] = _edited(rng, tree[key])
    return tree


def _open_changed(rng, kind):
    suffix = rng.choice([".nc", ".csv", ".csv"] + [".json"] * (0 if kind in ("runs", "sweep") else 7))
    try:
        content = _saved(kind, suffix)
    except cn.CellNoiseError as error:
        raise AssertionError(f"a sound {kind} was refused") from error
    if suffix == ".json" and rng.random() < 0.9:
        content = json.dumps({"dataset": _edited(rng, json.loads(content)["dataset"])})
    else:
        content = damaged(rng, content) if suffix == ".nc" else mutated(rng, content.decode())
    result = cn.load_result(written(f"input{suffix}", content))
    with np.errstate(all="ignore"):  # a figure of 1e308 may overflow as it is shown
        repr(result)
        result.to_dict()


def saved_results(rng):
    _open_changed(rng, rng.choice(list(QUICK)))


def saved_analyses(rng):
    _open_changed(rng, rng.choice(list(COSTLY)))
