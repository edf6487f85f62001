"""The stochastic cases of the SBML Test Suite, and curated BioModels entries."""

import numpy as np
import pandas as pd
import pytest

import cellnoise as cn

RUNS = 10_000
CASES = range(1, 40)


def scores(folder, case, runs, seed):
    """The suite's Z and Y at every time and for every variable that varies."""
    table = pd.read_csv(folder / f"sbml/dsmts/{case:05}-results.csv", index_col="time")
    cells = cn.simulate(cn.load(folder / f"sbml/dsmts/{case:05}-sbml-l3v2.xml"), table.index, runs, rng=seed)
    found = []
    for name in (column.removesuffix("-mean") for column in table if column.endswith("-mean")):
        mean, sd = table[f"{name}-mean"].to_numpy(), table[f"{name}-sd"].to_numpy()
        gaps = cells[name].values - mean
        assert not gaps[:, sd == 0].any()
        scaled = gaps[:, sd > 0] / sd[sd > 0]
        squares = scaled**2
        spread = squares.std(axis=0) / np.sqrt(2)  # 1 for a normal variable, as the suite assumes
        found.append(
            [np.sqrt(runs) * scaled.mean(axis=0), np.sqrt(runs / 2) * (squares.mean(axis=0) - 1), spread]
        )
    return np.concatenate(found, axis=1)


@pytest.mark.parametrize("case", CASES)
def test_the_suites_means_and_variances(outside_data, case):
    """With limits wide enough that a correct simulator all but never fails."""
    z, y, spread = scores(outside_data, case, RUNS, seed=case)
    assert np.abs(z).max() < 5.5
    assert np.abs(y / np.maximum(spread, 1)).max() < 5.5


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_suites_own_criterion(outside_data, case):
    """Z in (−3, 3) and Y in (−5, 5). A correct simulator strays by chance, but not at one time twice over."""
    strays = True
    for repeat in range(3):
        z, y, _ = scores(outside_data, case, RUNS, seed=case + 100 * repeat)
        strays = strays & ((np.abs(z) >= 3) | (np.abs(y) >= 5))
    assert not strays.any()


@pytest.mark.parametrize(("entry", "until"), [(12, 100), (35, 5), (91, 10), (188, 7200)])
def test_biomodels_entries_run(outside_data, entry, until):
    model = cn.load(outside_data / f"sbml/biomodels/BIOMD{entry:010}.xml")
    runs = cn.simulate(model, [0, until], 64, rng=1)
    assert runs.attrs["events"] > 64 * 100
    assert all((runs[name][:, 0] == count).all() for name, count in model.initial.items())
    assert runs[list(model.species)].to_array().min() >= 0


def test_the_radiation_pulse_of_the_p53_model(outside_data):
    model = cn.load(outside_data / "sbml/biomodels/BIOMD0000000188.xml")
    runs = cn.simulate(model, [3600, 3660], 2000, rng=1)
    assert not runs["damDNA"][:, 0].any()
    assert runs["damDNA"][:, 1].mean() == pytest.approx(0.08 * 25 * 60, abs=5 * np.sqrt(120 / 2000) + 0.1)
    assert (runs["totp53"] == runs["p53"] + runs["Mdm2_p53"] + runs["p53_P"]).all()
