import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.stats import binom, t

import cellnoise as cn


def dishes(away=0.05, back=0.12, growth=(0.5, 0.7), starts=(0.98, 0.03, 0.5)):
    matrix, rows = np.array([[growth[0] - away, back], [away, growth[1] - back]]), []
    for dish, start in enumerate(starts):
        for day in range(0, 20, 2):
            cells = expm(matrix * day) @ [start, 1 - start]
            rows.append((day, f"d{dish}", cells[0] / cells.sum()))
    return pd.DataFrame(rows, columns=["day", "dish", "fraction"])


def test_sorted_colon_cancer_cells(outside_data):
    fit = cn.fit_two_state(outside_data / "relaxation/sw620.csv", growth="equal")
    assert (round(fit.away, 3), round(fit.back, 3), fit.time_unit) == (0.072, 0.134, "day")
    assert "taken to be pure" in repr(fit)


def test_rates_come_back_under_unequal_growth():
    fit = cn.fit_two_state(dishes(), growth=(0.5, 0.7))
    assert [fit.away, fit.back] == pytest.approx([0.05, 0.12], rel=1e-5)
    assert fit.steady_fraction == pytest.approx(fit.predict(0.5, 1e4))


def test_percentages_and_other_units():
    table = dishes().set_axis(["Time (h)", "Sorted as", "% dim"], axis=1)
    table["% dim"] *= 100
    fit = cn.fit_two_state(table, growth=(12, 16.8), time_unit="day")
    assert fit.away == pytest.approx(1.2, rel=1e-5)


@pytest.mark.slow
def test_intervals_cover_though_the_starts_err_too():
    rng, table, covered = np.random.default_rng(1), dishes(starts=(0.9, 0.1, 0.5)), np.zeros(2)
    for _ in range(400):
        noisy = table.assign(fraction=table["fraction"] + rng.normal(0, 0.01, 30))
        low, high = np.transpose(list(cn.fit_two_state(noisy, growth=(0.5, 0.7)).intervals.values()))
        covered += (low < [0.05, 0.12]) & (high > [0.05, 0.12])
    print(covered / 400)
    assert covered.min() >= binom.ppf(1e-6, 400, 0.95)


def test_a_measured_start_widens_the_intervals_and_a_given_one_does_not():
    table = dishes().assign(fraction=lambda d: d["fraction"] + 0.005 * (-1.0) ** d.index * (d["day"] > 0))
    measured = cn.fit_two_state(table, growth=(0.5, 0.7))
    given = cn.fit_two_state(table, growth=(0.5, 0.7), starts=measured.starts)
    moved = [
        cn.fit_two_state(table, growth=(0.5, 0.7), starts=measured.starts | {name: start + 1e-3}).away
        for name, start in measured.starts.items()
    ]
    spread = np.linalg.norm(np.subtract(moved, given.away)) / 1e-3 * given.error * np.sqrt(27 / 25)
    widths = [np.ptp(fit.intervals["away"]) / (2 * t.ppf(0.975, 25)) for fit in (measured, given)]
    assert widths[0] == pytest.approx(np.hypot(widths[1], spread), rel=0.02)


@pytest.mark.parametrize(
    ("table", "growth", "message"),
    [
        (dishes(), None, "how the states grow"),
        (dishes().query("day > 0"), "equal", "no fraction at time 0"),
        (dishes().head(3), "equal", "at least 3"),
        (dishes(30, 30), "equal", "measure sooner"),
        (dishes().eval("fraction = 100 * fraction"), "equal", "outside 0 to 1"),
        (dishes().set_axis(list("abc"), axis=1), "equal", "which column"),
    ],
)
def test_bad_tables_are_refused(table, growth, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.fit_two_state(table, growth=growth)
