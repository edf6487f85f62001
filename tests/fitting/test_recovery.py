"""Recovery from starts that are wrong by a factor of three, and the intervals' coverage."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

pytestmark = pytest.mark.slow

TELEGRAPH = cn.Model(
    ["Goff -> Gon; kon*Goff", "Gon -> Goff; koff*Gon", "Gon -> Gon + M; v*Gon", "M -> ; M"],
    {"kon": 0.5, "koff": 1.5, "v": 40},
    {"Goff": 1},
)
DOSES = [{"A": dose} for dose in (0, 15, 60, 250)]


@pytest.mark.parametrize(
    ("model", "species", "free", "settings", "repeats"),
    [
        (TELEGRAPH, "M", ["kon", "koff", "v"], [{}], 100),
        (cn.example("toggle"), "U", ["ru", "dv1", "kA"], DOSES, 40),
        (cn.example("t7"), "n", ["k0", "k1", "mu"], [{}], 40),
    ],
    ids=["telegraph", "toggle", "t7"],
)
def test_intervals_cover_the_truth(model, species, free, settings, repeats):
    rng, truth = np.random.default_rng(1), model.parameters
    steady = [cn.steady_state(model.with_parameters(s), sampling="lineage") for s in settings]
    covered = dict.fromkeys(free, 0)
    for _ in range(repeats):
        data = [
            cn.Condition(d.sample(10_000, rng)[species], **s) for d, s in zip(steady, settings, strict=True)
        ]
        start = {name: truth[name] * 3.0 ** rng.choice([-1, 1]) for name in free}
        result = cn.fit(model, data, species=species, free=start, sampling="lineage", rng=rng)
        for name, (low, high) in result.intervals.items():
            assert abs(np.log(result.parameters[name] / truth[name])) < 1.5 * np.log(high / low) < 2
            covered[name] += low <= truth[name] <= high
    print(covered, "of", repeats)
    assert min(covered.values()) >= stats.binom.ppf(1e-6, repeats, 0.95)


def test_t7_binding_rates_are_undetermined():
    t7 = cn.example("t7")
    counts = cn.steady_state(t7, sampling="lineage").sample(10_000, 1)["n"]
    result = cn.fit(t7, counts, species="n", free=["k0", "k1", "mu", "kf", "kb"], sampling="lineage", rng=1)
    assert result.undetermined == ("kf", "kb")
    assert list(result.combinations) == ["kf/kb"]
