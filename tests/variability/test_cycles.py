import numpy as np
import pytest
from scipy.signal import lfilter

import cellnoise as cn
from cellnoise.variability.cycles import measure_cycles

TIMES = np.arange(4000)


def pulses(cells, period, cv, rng):
    """Counts around peaks at gamma intervals, whose heights have a mean of 10,000 and a CV of 0.3."""
    paths = []
    for _ in range(cells):
        peaks = np.cumsum(rng.gamma(cv**-2, period * cv**2, int(12_000 / period))) - 6000
        peaks = peaks[np.abs(peaks - 2000) < 2500]
        heights = rng.gamma(0.3**-2, 10_000 * 0.3**2, len(peaks))
        paths.append(rng.poisson(heights @ np.exp(-0.5 * ((TIMES - peaks[:, None]) / (period / 20)) ** 2)))
    return np.array(paths)


def test_pulses_with_known_intervals_and_heights():
    values, errors = measure_cycles("P", pulses(200, 200, 0.2, np.random.default_rng(1)))
    assert np.all(np.abs(values - [200, 0.2, 10_000, 0.3]) < 5 * errors + [0, 0, 100, 0])  # √10,000 on a peak
    assert errors[0] == pytest.approx(40 / np.sqrt(200 * 19), rel=0.3)


@pytest.mark.parametrize("lifetime", [10, 300])
def test_noise_has_no_period(lifetime):
    kicks = np.random.default_rng(1).normal(size=(50, 6000))
    with pytest.raises(cn.ConvergenceError, match="no clear rhythm"):
        measure_cycles("P", lfilter([1], [1, -np.exp(-1 / lifetime)], kicks)[:, 2000:])


@pytest.mark.parametrize("period", [3.3, 9.7])
def test_cycles_between_the_recorded_times_are_refused(period):
    phases = 2 * np.pi * (TIMES / period + np.linspace(0, 1, 10)[:, None])
    with pytest.raises(cn.ConvergenceError, match="too fast"):
        measure_cycles("P", np.exp(20 * np.cos(phases)))


@pytest.mark.slow
def test_the_repressilator_turns_once_in_each_period(outside_data):
    model = cn.load(outside_data / "sbml/biomodels/BIOMD0000000012.xml")
    model = model.with_noise(cn.LogNormalOU("tau_prot", cv=0.3, tau=200))
    runs = cn.simulate(model, np.linspace(800, 4000, 2000), cells=400, rng=1)
    around = sum(np.log(runs[f"P{name}"].values + 10) * 1j ** (4 * k / 3) for k, name in enumerate("XYZ"))
    phases = np.unwrap(np.angle(around))
    period = 2 * np.pi * 3200 / np.abs(phases[:, -1] - phases[:, 0]).mean()
    for species in ("PX", "X"):
        result = cn.cycles(model, species, 4000, cells=400, rng=2)
        assert abs(result["period"] - period) < 5 * np.sqrt(2) * result["period_stderr"]
