import math

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

BIRTH_DEATH = cn.example("birth-death")


def gap(dist, pmf):
    found = dist.marginal("X").values
    return abs(np.pad(found, (0, 2000)) - pmf(np.arange(len(found) + 2000))).sum() / 2


@pytest.mark.parametrize(("shape", "scale"), [(20, 1), (10, 2), (0.7, 15)])
def test_a_gamma_rate_gives_the_negative_binomial(shape, scale):
    dist = cn.steady_state(BIRTH_DEATH.with_noise(cn.Static("ks", stats.gamma(shape, scale=scale))))
    assert dist.method == "direct"
    assert gap(dist, stats.nbinom(shape, 1 / (1 + scale)).pmf) < 1e-10
    assert dist.error < 1e-10


def test_a_discrete_rate_gives_a_mixture_of_poissons():
    source = cn.Static("ks", stats.rv_discrete(values=([2, 30], [0.25, 0.75])))
    dist = cn.steady_state(BIRTH_DEATH.with_noise(source))
    assert gap(dist, lambda x: 0.25 * stats.poisson.pmf(x, 2) + 0.75 * stats.poisson.pmf(x, 30)) < 1e-10


def test_the_rare_negative_values_of_a_normal_rate_count_as_error():
    dist = cn.steady_state(BIRTH_DEATH.with_noise(cn.Static("ks", stats.norm(12, 2))))
    assert dist.variance() == pytest.approx(16, rel=1e-6)
    assert 1e-10 < dist.error < 1e-7
    with pytest.raises(cn.CellNoiseError, match=r"where ks = -"):
        cn.steady_state(BIRTH_DEATH.with_noise(cn.Static("ks", stats.norm(3, 2))))


@pytest.mark.parametrize(
    ("sources", "rel"),
    [
        ([cn.LogNormalOU("kd", cv=0.5, tau=math.inf)], 1e-7),
        ([cn.LogNormalOU("ks", "kd", cv=0.3, tau=math.inf, correlation=0.5)], 1e-7),
        ([cn.LogNormalOU("ks", cv=0.5, tau=2)], 1e-5),
        ([cn.LogNormalOU("kd", cv=1, tau=0.1)], 1e-4),
        ([cn.LogNormalOU("ks", "kd", cv=0.5, tau=20)], 1e-5),
    ],
)
def test_moments_agree_with_the_noise_decomposition(sources, rel):
    model = BIRTH_DEATH.with_noise(*sources)
    dist, eta = cn.steady_state(model, "direct", tolerance=1e-9), cn.decompose_noise(model, "X", "moments")
    assert (dist.mean(), dist.std()) == pytest.approx((eta.mean, eta.mean * eta.total), rel=rel)


def test_the_stated_error_of_coloured_noise_covers_the_true_one():
    # So slow a source is all but static, which is solved another way.
    slow, static = (
        cn.steady_state(BIRTH_DEATH.with_noise(cn.LogNormalOU("ks", cv=0.5, tau=tau)))
        for tau in (1e9, math.inf)
    )
    assert slow.distance(static) < slow.error < 1e-3


def test_only_the_noise_and_reactions_upstream_of_a_species_are_solved():
    noise = cn.LogNormalOU("v0", cv=1, tau=1000), cn.LogNormalOU("d1", cv=1, tau=10)
    model = cn.example("gene").with_noise(*noise)
    dist, eta = cn.steady_state(model, species="M"), cn.decompose_noise(model, "M", "moments")
    assert (dist.method, dist.species) == ("direct", ("M",))
    assert dist.std() == pytest.approx(eta.mean * eta.total, rel=1e-4)


@pytest.mark.parametrize("method", ["auto", "simulation"])
def test_a_variance_that_does_not_exist_is_refused(method):
    with pytest.raises(cn.ConvergenceError, match="variance of X does not exist"):
        cn.steady_state(BIRTH_DEATH.with_noise(cn.Static("kd", stats.gamma(2))), method)
