"""Published models, read and simulated by cellnoise and by bngsim, have the same means."""

import numpy as np
import pytest

import cellnoise as cn

bngsim = pytest.importorskip("bngsim")

CELLS, PEER_CELLS = 1000, 200
STEPS = np.array([0.3, 3, 0.5, 2])  # what multiplies the rate in each quarter of a run

# The file, the end time, the rate that fluctuates, bngsim's name for it, and the species compared.
VILAR = ("BIOMD0000000035.xml", 6, "betaA", "_lp_Reaction10_betaA", ["A", "C", "MA", "MR"])
HEAT_SHOCK = ("BIOMD0000000091.xml", 0.2, "k2", "k2", ["NatP", "MCom", "Hsp90", "ATP", "ROS"])
published = pytest.mark.parametrize(
    ("file", "until", "rate", "peer_rate", "species"), [VILAR, HEAT_SHOCK], ids=["vilar", "heat-shock"]
)


def peer_counts(path, rate, times, paths, species):
    """bngsim's counts over (cell, time, species), with `rate` held at each path's values in turn."""
    model = bngsim.Model.from_sbml(path)
    simulator = bngsim.Simulator(model, method="ssa", codegen=False)
    columns = [model.species_names.index(name) for name in species]
    counts = np.empty((*paths.shape, len(species)))
    for cell, values in enumerate(paths):
        model.reset()
        for leg, value in enumerate(values):
            model.set_param(rate, value)
            run = simulator.run((times[leg], times[leg + 1]), 2, seed=1 + cell * len(values) + leg)
            counts[cell, leg] = np.asarray(run.species)[-1, columns]
    return counts


def assert_same_means(runs, theirs, species):
    ours = np.stack([runs[name].values for name in species], axis=-1)
    stderr = np.sqrt(ours.var(axis=0) / len(ours) + theirs.var(axis=0) / len(theirs))
    np.testing.assert_array_less(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)), 5.5 * stderr)


@published
@pytest.mark.parametrize("factors", [np.ones(4), STEPS], ids=["constant", "fluctuating"])
def test_means_agree_with_bngsim(outside_data, file, until, rate, peer_rate, species, factors):
    path = outside_data / "sbml" / "biomodels" / file
    model = cn.load(path)
    times, values = np.linspace(0, until, 5), model.parameters[rate] * factors
    if np.ptp(values):
        model = model.with_noise(cn.Series(rate, times[:-1], values, interpolation="step"))
    runs = cn.simulate(model, times[1:], CELLS, species=species, rng=1)
    theirs = peer_counts(path, peer_rate, times, np.tile(values, (PEER_CELLS, 1)), species)
    assert_same_means(runs, theirs, species)


@published
def test_means_under_log_normal_noise_agree_with_bngsim(outside_data, file, until, rate, peer_rate, species):
    path = outside_data / "sbml" / "biomodels" / file
    model, legs, tau, cv = cn.load(path), 12, until, 0.5
    times = np.linspace(0, until, legs + 1)
    covariance = np.log1p(cv**2) * np.exp(-np.abs(np.subtract.outer(times[1:], times[1:])) / tau)
    logs = np.random.default_rng(1).multivariate_normal(-np.diag(covariance) / 2, covariance, PEER_CELLS)
    theirs = peer_counts(path, peer_rate, times, model.parameters[rate] * np.exp(logs), species)
    noisy = model.with_noise(cn.LogNormalOU(rate, cv=cv, tau=tau))
    runs = cn.simulate(noisy, times[3::3], CELLS, species=species, rng=1)
    assert_same_means(runs, theirs[:, 2::3], species)
