import numpy as np
import pytest
from typer.testing import CliRunner

import cellnoise as cn
from cellnoise.cli.app import app

GENE = cn.Model(["-> M; k", "M -> ; d*M"], {"k": 5, "d": 1})


def poisson(mean, cells=5000):
    return np.random.default_rng(1).poisson(mean, cells)


@pytest.mark.parametrize("mean", [15, 900])
def test_a_poisson_mean_and_its_interval(mean):
    counts = poisson(mean)
    result, error = cn.fit(GENE, counts, free="k", rng=1), np.sqrt(mean / len(counts))
    assert result.parameters["k"] == pytest.approx(counts.mean(), abs=0.3 * error)
    assert np.ptp(result.intervals["k"]) == pytest.approx(3.92 * error, rel=0.03)


def test_only_the_ratio_of_rates_is_determined():
    result = cn.fit(GENE, poisson(15), free=["k", "d"], rng=1)
    assert result.undetermined == ("k", "d")
    assert result.combinations["k/d"][0] == pytest.approx(poisson(15).mean(), rel=1e-3)


def test_a_varying_parameter_mends_a_poor_fit():
    means = 8 * np.random.default_rng(2).lognormal(-np.log(1.16) / 2, np.log(1.16) ** 0.5, 5000)
    plain = cn.fit(GENE, poisson(means), free="k", rng=1)
    noisy = GENE.with_noise(cn.LogNormalOU("k", cv=0.2, tau=np.inf))
    varying = cn.fit(noisy, poisson(means), free=["k", "k.cv"], rng=1)
    assert plain.quality == "poor"
    assert varying.parameters == pytest.approx({"k": 8, "k.cv": 0.4}, rel=0.09)
    assert cn.compare_fits({"plain": plain, "varying": varying}).index[0] == "varying"


def test_censored_fluorescence_with_a_blank():
    rng = np.random.default_rng(2)
    light = (20 * poisson(4, 50_000) + rng.normal(-10, 25, 50_000)).clip(max=120)
    channel = cn.Channel("FL1", light, light >= 120, np.zeros(len(light), bool))
    readout = cn.Readout(gain=10, background=rng.normal(-10, 25, 50_000))
    result = cn.fit(GENE, channel, free=["k", "gain"], readout=readout, rng=1)
    assert [result.parameters[name] for name in ("k", "gain")] == pytest.approx([4, 20], rel=0.08)
    assert f"{(light >= 120).sum():,} saturated" in repr(result)


def test_the_readout_against_drawn_cells():
    rng, edges = np.random.default_rng(1), np.linspace(0, 200, 21)
    readout = cn.Readout(10, background=5, background_sd=3, sigma=(0.5, 2), cv=0.3)
    table = readout.below(edges, np.array([0.0, 9.0]), readout.parameters, 50)
    for row, count, sigma in zip(table, (0, 9), (0.5, 2), strict=True):
        factor = rng.lognormal(-np.log(1.09) / 2, np.log(1.09) ** 0.5, 10**6)
        light = 10 * (count * factor + rng.normal(0, sigma, 10**6)) + rng.normal(5, 3, 10**6)
        assert row == pytest.approx(np.sort(light).searchsorted(edges) / 10**6, abs=0.003)


def test_the_papers_fits_to_on_fractions():
    t7, common = cn.example("t7"), {"species": "n", "sampling": "lineage", "starts": 1}
    growth = cn.fit(t7, cn.Condition(on=0.48), free="mu", **common)
    less = cn.fit(t7, cn.Condition(on=0.49), free={"f": 1}, tied={"k0": "f*k0", "k1": "f*k1"}, **common)
    assert growth.parameters["mu"] == pytest.approx(0.013, abs=0.0005)
    assert less.parameters["f"] == pytest.approx(0.74, abs=0.02)


@pytest.mark.parametrize("suffix", ["json", "nc", "csv"])
def test_the_command_on_a_sample_sheet(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    cn.save(GENE, "gene.toml")
    for dose in (1, 4):
        np.savetxt(f"{dose}.csv", poisson(3 * dose), "%d", header="M", comments="")
    (tmp_path / "sheet.csv").write_text("File;Dose\n1.csv;1\n4.csv;4\n")
    line = f"fit gene.toml sheet.csv --species M --free a=1 --tie k=a*dose --out fit.{suffix} --plot fit.png"
    ran = CliRunner().invoke(app, line, catch_exceptions=False)
    result = cn.load_result(f"fit.{suffix}")
    assert result.parameters["a"] == pytest.approx((poisson(3).mean() + poisson(12).mean()) / 5, rel=1e-3)
    assert repr(result) in ran.output


@pytest.mark.parametrize(
    ("model", "data", "free", "message"),
    [
        (GENE, poisson(5) + 0.5, "k", "not a count"),
        (GENE, poisson(5), "kk", "did you mean 'k'"),
        (GENE, [cn.Condition(poisson(5), k=1)], "k", "every condition sets it"),
        (cn.example("t7"), poisson(5), "mu", "sampling='lineage'"),
    ],
)
def test_refusals(model, data, free, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.fit(model, data, species=model.species[0], free=free)
