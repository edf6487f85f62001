"""Commands with one option's value nearly right."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from fcs_files import fcs
from fuzz.inputs import mutated, written
from fuzz.targets import EVENTS, TABLES
from typer.testing import CliRunner

import cellnoise as cn
from cellnoise.cli.app import app

_ODE = "simulate gene --method ode"
COMMANDS = [
    (f"{_ODE} --until 1", "--fluctuate", "v0,d0:cv=1,tau=10,correlation=0.5"),
    ("simulate gene --until 1", "--fluctuate", "v0:cv=1,tau=10"),
    ("simulate gene --until 1", "--set", "v0=1,d0=2"),
    ("simulate gene --until 1", "--initial", "P=100"),
    ("simulate gene --until 1", "--species", "P,M"),
    ("simulate gene --until 1", "--points", "3"),
    ("simulate gene --until 1", "--cells", "3"),
    ("simulate gene --until 1", "--seed", "3"),
    ("simulate gene --until 1", "--threads", "1"),
    ("simulate gene --until 1", "--system-size", "1"),
    ("simulate gene --until 1 --method langevin", "--additive", "P=0.5"),
    ("simulate gene --until 1 --method langevin", "--step", "0.5"),
    ("simulate gene", "--times", "0,1,2"),
    ("simulate gene", "--until", "1"),
    (f"{_ODE} --until 1", "--initial", "P=0.5"),
    (_ODE, "--times", "0,1,2"),
    (f"{_ODE} --until 1", "--set", "v0=1,d0=2"),
    ("noise gene --species P --method moments", "--fluctuate", "v0:cv=1,tau=10"),
    ("noise gene --species P --method moments", "--set", "v0=1,d0=2"),
    ("response gene --until 1", "--", "P >= 5 && time > 0.5"),
    ("sweep gene --analysis simulate --until 1", "--over", "v0=1:2:3:log"),
    ("sweep gene --analysis simulate --until 1", "--over", "v0=1:2:3"),
    ("sweep gene --analysis simulate --until 1 --fluctuate v0:cv=1,tau=1", "--over", "v0.cv=1,2"),
    ("sweep gene --analysis simulate --until 1 --fluctuate v0:cv=1,tau=1", "--over", "noise.on=k0,v0+d0"),
    ("sweep gene --analysis simulate --over v0=1,2", "--with", "times=0,1"),
    ("flow a.fcs", "--gate", "X=1:20"),
    ("flow a.fcs", "--gate", "X,Y=50%"),
    ("flow a.fcs", "--gate", "X,Y=0:0,90:0,90:60"),
    ("flow a.fcs --channel X", "--threshold", "5"),
    ("flow a.fcs", "--data-set", "1"),
    ("tracks a.csv", "--time-step", "15 min"),
    ("tracks a.csv --time-step 15min", "--time-unit", "hours"),
    ("tracks a.csv --time-step 15min", "--max-gap", "1 h"),
    ("tracks a.csv", "--header", "1"),
    ("tracks a.csv", "--cell", "cell,parent"),
    ("reporters a.tsv", "--columns", "X,Y"),
    ("reporters a.tsv --columns X,Y", "--background", "0.5,1"),
    ("reporters a.tsv --columns X,Y", "--resamples", "200"),
    ("reporters a.tsv --columns X,Y", "--decimal", "."),
    ("two-state sort.csv", "--growth", "0.62,0.69/day"),
    ("two-state sort.csv --growth equal", "--start", "dim=0.9"),
    ("two-state sort.csv --growth equal", "--time-unit", "day"),
    ("autocorrelation gene --species P", "--lags", "0,10,100"),
    ("sensitivity gene --species P --parameters v0", "--cv", "0.2"),
    ("sensitivity gene --species P --parameters v0", "--tau", "10"),
    ("sensitivity gene --species P", "--parameters", "v0,d0"),
    ("response gene P>5", "--until", "10"),
    ("response gene P>5", "--cells", "10"),
]

_FIT = "fit one.toml counts.csv --species X --seed 1"
_FIT_K = f"{_FIT} --free k --starts 1"
_LAND = "landscape --flow steady.csv --channel X --tracks cells.csv --seed 1"
_EQUAL = f"{_LAND} --resamples 100 --growth equal"
# These go on to solve or fit, so they take too long for the quick suite.
ANALYSES = {
    "noise one.toml --species X --method simulation": {
        "--rtol": "0.1", "--duration": "100", "--window": "1,2", "--max-events": "1000", "--shared": "X",
    },
    "autocorrelation one.toml --species X --method simulation": {"--rtol": "0.1", "--lags": "0,1"},
    "steady one.toml": {
        "--weights": "1", "--probability": "X > 2", "--convolve": "X=2", "--tolerance": "1e-6",
        "--max-states": "1000", "--set": "k=5,d=1", "--initial": "X=3", "--fluctuate": "k:cv=1,tau=inf",
    },
    "steady one.toml --method scaled": {"--scale": "X=2"},
    "steady one.toml --method scaled --scale 2": {"--fine-below": "3"},
    "steady one.toml --method gibbs": {"--samples": "1000"},
    "steady one.toml --method simulation": {"--rtol": "0.1", "--max-events": "1000"},
    "switching one.toml --to X>8": {"--from": "X=1"},
    "switching one.toml": {"--to": "X > 8"},
    "sweep one.toml --analysis steady --over k=1,2": {"--with": "tolerance=1e-6"},
    f"{_FIT} --starts 1": {"--free": "k=2", "--separate": "k"},
    f"{_FIT} --free k": {"--starts": "2"},
    _FIT_K: {
        "--tie": "d=k/5", "--bound": "k=1:20", "--max-states": "1000", "--gate": "X=1:20",
        "--readout": "gain=2,cv=0.2,background=1",
    },
    "flow steady.csv --channel X": {"--components": "2", "--per": "X", "--seed": "1"},
    "diffusion cells.csv": {"--coordinate": "0.5", "--cell-cycle": "none", "--time-step": "15min"},
    f"{_LAND} --growth equal": {"--resamples": "100"},
    f"{_LAND} --resamples 100": {"--growth": "0.6,0.7/day"},
    f"{_LAND} --resamples 100 --growth 0.6,0.7/day": {"--growth-threshold": "100"},
    f"{_LAND} --resamples 100 --growth 0.6,0.7/day --correction reweight": {"--ratio": "2"},
    _EQUAL: {"--sort": "dim=:30", "--start": "a=steady.csv", "--components": "2", "--gain": "1"},
    f"{_EQUAL} --sort dim=:30": {"--times": "7d,14d", "--threshold": "100", "--purity": "0.9"},
}  # fmt: skip
SORT = "day,dish,fraction\n0,dim,1\n2,dim,0.8\n6,dim,0.62\n0,bright,0\n2,bright,0.22\n6,bright,0.39\n"
BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 5, "d": 1})


@cache
def demo():
    return cn.landscape_demo(events=3000, cells=40, frames=100, rng=1)


class _Accepted(BaseException):
    """The options were read, and compiling would come next."""


def _run(rng, command, option, sound):
    arguments = [*command.split(), option, mutated(rng, sound).replace("\0", "")]  # no shell can pass NUL
    written("input", repr(arguments))
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    assert len(errors) == (result.exit_code != 0)
    assert "out of memory" not in result.stderr
    assert "encountered in" not in result.stderr  # NumPy's warning of an overflow or a NaN
    if errors:
        raise cn.CellNoiseError(errors[0])


def options(rng):
    if not Path("a.fcs").exists():
        written("a.csv", TABLES[0])
        written("sort.csv", SORT)
        pd.DataFrame(EVENTS).to_csv("a.tsv", sep="\t", index=False)
        written("a.fcs", fcs(EVENTS))
    with suppress(_Accepted), mock.patch("cellnoise.simulation.cache.compiled_module", side_effect=_Accepted):
        _run(rng, *rng.choice(COMMANDS))


def analysis_options(rng):
    if not Path("one.toml").exists():
        pd.DataFrame({"X": np.random.default_rng(1).poisson(5, 200)}).to_csv("counts.csv", index=False)
        pd.DataFrame({"X": demo().intensities}).to_csv("steady.csv", index=False)
        tracks = demo().tracks.to_dataframe()
        tracks.filter(regex="cell|parent|time|value").to_csv("cells.csv", index=False)
        cn.save(BIRTH_DEATH, "one.toml")
    _run(rng, *rng.choice([(command, *pair) for command, own in ANALYSES.items() for pair in own.items()]))
