import numpy as np
import pytest
from scipy.linalg import expm

import cellnoise as cn
from cellnoise.variability.decay import Decay


def test_a_stiff_defective_system_is_followed_at_any_time():
    system = np.array([[-1e4, 0, 0], [1e4, -0.01, 0], [0, 0.01, -0.01]])
    start, times = np.array([[1.0], [0.5], [0.0]]), np.append(0, np.geomspace(1e-7, 1e6, 80))
    found = Decay(system[None], start[None], lambda states: states[:, 0, :, 0], 52, 0.02).at(times)
    assert found == pytest.approx(np.array([expm(system * time) @ start[:, 0] for time in times]), abs=1e-8)


def test_a_ring_of_states_keeps_its_oscillation():
    size, lags = 30, np.geomspace(0.01, 300, 60)
    ring = cn.Model([f"S{i} -> S{(i + 1) % size}; S{i}" for i in range(size)], initial={"S0": 1})
    rates = np.exp(2j * np.pi * np.arange(1, size) / size) - 1
    exact = np.exp(np.outer(lags, rates)).mean(axis=1).real
    assert cn.autocorrelation(ring, "S0", lags).total == pytest.approx(exact, abs=1e-8)
