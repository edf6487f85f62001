import math

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

GENE = cn.example("gene")
BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 50, "d": 1})


def gene(*names, cv=1, tau=1000, **more):
    return GENE.with_noise(cn.LogNormalOU(*names, cv=cv, tau=tau, **more))


def figures(model, method, species="P", **more):
    result = cn.decompose_noise(model, species, method, **more)
    assert result.method == method
    return result.mean, result.intrinsic, result.extrinsic


@pytest.mark.parametrize(
    ("name", "cv", "tau", "expected"),
    [
        ("v0", 1, 1e3, (0.4031, 0.4920)),
        ("v0", 1, 1e4, (0.4057, 0.8663)),
        ("v0", 2, 1e3, (0.5844, 0.8819)),
        ("v1", 2, 1e3, (0.6315, 0.8896)),
    ],
)
def test_langevin_theory_is_exact_for_a_rate_of_synthesis(name, cv, tau, expected):
    assert figures(gene(name, cv=cv, tau=tau), "langevin") == pytest.approx((1000, *expected), abs=5e-5)


@pytest.mark.parametrize("shared", [(), ["Gon", "Goff"], ["Gon", "Goff", "M"]])
@pytest.mark.parametrize("correlation", [-0.5, 0, 0.6, 1])
def test_langevin_theory_meets_the_moments_for_weak_noise(correlation, shared):
    model = gene("k1", "d1", cv=0.01, correlation=correlation).with_noise(
        cn.Static("v1", stats.gamma(1e4, scale=2e-5))
    )
    expected = figures(model, "moments", shared=shared)
    assert figures(model, "langevin", shared=shared) == pytest.approx(expected, rel=1e-3)


def test_langevin_theory_of_feedback():
    """At X = 100 the supply falls by 1/2 for each molecule, so X relaxes at 3/2."""
    model = cn.Model(["-> X; k/(1 + X/K)", "X -> ; X"], {"k": 200, "K": 100})
    noisy = model.with_noise(cn.LogNormalOU("K", cv=0.2, tau=math.inf))
    assert figures(noisy, "langevin", "X") == pytest.approx((100, math.sqrt(100 / 1.5) / 100, 0.2 / 3))


def test_langevin_theory_of_a_rule_that_itself_fluctuates():
    model = BIRTH_DEATH.replace(
        parameters={"k": 50, "d": 1, "gain": 3}, rules={"light": "gain*X", "g": "2*gain"}
    )
    model = model.with_noise(cn.LogNormalOU("gain", cv=0.5, tau=2))
    assert figures(model, "langevin", "light") == pytest.approx((150, math.sqrt(1.25 / 50), 0.5))
    assert figures(model, "langevin", "g") == pytest.approx((6, 0, 0.5))


@pytest.mark.parametrize("method", ["langevin", "ucna"])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BIRTH_DEATH.replace(events=cn.Event("time >= 1", set={"k": 5})), "has events"),
        (BIRTH_DEATH.replace(division=cn.Division(period=1, partition=["X"])), "has division"),
        (BIRTH_DEATH.with_noise(cn.Series("k", [0, 1], [1, 2])), "a Series for k"),
        (BIRTH_DEATH.with_noise(cn.Static("k", stats.pareto(1.5))), "k has no variance"),
        (cn.Model(["-> X; 2 + sin(time)", "X -> ; X"]), "has time in a rate"),
        (cn.Model(["-> X; 1"]), "has none"),
        (cn.Model(["-> X; 1 + 100*X^4/(50^4 + X^4)", "X -> ; X"]), "has several"),
        (cn.Model(["X -> ; X"]), "X is 0 at the fixed point"),
    ],
)
def test_what_does_not_rest_at_one_state_is_refused(model, message, method):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.decompose_noise(model, "X", method)


@pytest.mark.parametrize("cv", [0, 0.3, 2, 10])
@pytest.mark.parametrize("shared", [(), ["Gon", "Goff", "M"]])
def test_ucna_is_exact_for_a_frozen_rate(cv, shared):
    """P is 1000 over the rate's factor, and its variance follows from the rate equations at each value."""
    mean, intrinsic, extrinsic = figures(gene("d1", cv=cv, tau=math.inf), "ucna", shared=shared)
    assert mean == pytest.approx(1000 * (1 + cv**2), rel=1e-6)
    if shared:
        assert intrinsic == pytest.approx(mean**-0.5, rel=1e-5)
    else:
        assert extrinsic == pytest.approx(cv, rel=1e-6)


@pytest.mark.parametrize("tau", [1e-6, 0.1, 10])
def test_ucna_leaves_the_mean_alone_when_synthesis_fluctuates(tau):
    mean, intrinsic, _ = figures(BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=tau)), "ucna", "X")
    assert (mean, intrinsic) == pytest.approx((50, 50**-0.5), rel=1e-6)


@pytest.mark.parametrize("tau", [10, 1e3, 1e5])
def test_ucna_gets_the_shift_of_the_mean_for_weak_noise(tau):
    exact, approximate = (
        np.array(figures(gene("d1", cv=0.05, tau=tau), method)) for method in ("moments", "ucna")
    )
    assert approximate - [1000, 0, 0] == pytest.approx(exact - [1000, 0, 0], rel=5e-3)


@pytest.mark.parametrize(
    ("tau", "exact"), [(1e3, (1204.67, 0.3052, 0.3821)), (1e4, (1605.61, 0.2645, 0.6454))]
)
def test_ucna_is_near_the_exact_values_for_protein_decay(tau, exact):
    assert figures(gene("d1", tau=tau), "ucna") == pytest.approx(exact, rel=0.04)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GENE, "one fluctuating rate that affects P, but has none"),
        (gene("v1", "d1"), "but has v1, d1"),
        (gene("v0"), "v0 changes another species"),
        (GENE.with_noise(cn.Static("d1", stats.gamma(9, scale=1e-4))), "is Static"),
        (["-> M; 9/(1 + P)", "M -> ; M", "-> P; k*M", "P -> ; P"], "act back"),
        (["-> P; 9*k^2", "P -> ; P"], "linear in k"),
        (["-> P; 0.5", "P -> ; k*P/(1 + P)"], "none or several"),
    ],
)
def test_ucna_refuses_what_is_not_one_equation_with_one_rate(model, message):
    if isinstance(model, list):
        model = cn.Model(model, {"k": 1}, noise=cn.LogNormalOU("k", cv=1, tau=1))
    with pytest.raises(cn.ModelError, match=message):
        cn.decompose_noise(model, "P", "ucna")
