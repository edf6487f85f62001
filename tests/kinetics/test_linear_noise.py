import numpy as np

import cellnoise as cn
from cellnoise.kinetics import RateEquations
from cellnoise.kinetics.linear_noise import linearised


def covariance_about(equations, point):
    noise = linearised(equations, point.amounts)
    return noise.link @ noise.covariance() @ noise.link.T


def test_the_on_state_of_the_restriction_point():
    model = cn.example("rb-e2f")
    on = max(cn.fixed_points(model), key=lambda point: point["E"])
    deviations = dict(
        zip(model.species, np.sqrt(covariance_about(RateEquations(model), on).diagonal()), strict=True)
    )
    expected = {"E": 97.57, "CE": 14.92, "R": 4.759, "RP": 113.5, "RE": 101.3}
    assert {name: float(f"{deviations[name]:.4g}") for name in expected} == expected


def test_a_conserved_total_is_shared_multinomially():
    model = cn.Model(["A -> B; A", "B -> C; 2*B", "C -> A; 3*C"], initial={"A": 110})
    shares = np.array([6, 3, 2]) / 11
    covariance = covariance_about(RateEquations(model), *cn.fixed_points(model))
    np.testing.assert_allclose(covariance, 110 * (np.diag(shares) - np.outer(shares, shares)))
