"""Each bundled model against values computed apart from it."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import cellnoise as cn
from cellnoise.examples import describe, example_names, example_path
from cellnoise.model.operators import evaluate


def drift(model, counts):
    state = {**model.parameters, **dict(zip(model.species, counts, strict=True))}
    changes = [[change.get(name, 0) for change in model.changes] for name in model.species]
    return changes @ np.array([evaluate(law, state) for law in model.laws])


def steady_means(model, states):
    """From the master equation on the given states, by a dense solve."""
    index = {state: at for at, state in enumerate(states)}
    flows = np.zeros((len(index), len(index)))
    for state, at in index.items():
        counts = dict(zip(model.species, state, strict=True))
        values = {**model.parameters, **counts}
        moves = [
            ({name: counts[name] + by for name, by in change.items()}, evaluate(propensity, values))
            for change, propensity in zip(model.changes, model.propensities, strict=True)
        ]
        if division := model.division:
            (halved,), reset = division.partition, {name: evaluate(v, values) for name, v in division.reset}
            chances = stats.binom.pmf(range(counts[halved] + 1), counts[halved], 0.5)
            moves += [
                (reset | {halved: n}, r) for n, r in enumerate(chances * evaluate(division.rate, values))
            ]
        for after, rate in moves:
            if (to := index.get(tuple((counts | after).values()))) is not None:
                flows[to, at] += rate
                flows[at, at] -= rate
    flows[0] = 1
    return dict(zip(model.species, np.linalg.solve(flows, np.eye(len(index))[0]) @ list(index), strict=True))


def test_names_descriptions_and_saving(tmp_path):
    loops = {f"{kind}-{wiring}" for kind in ("coherent", "incoherent") for wiring in ("loop", "open")}
    assert set(example_names()) == {"autoregulation", "birth-death", "gene", "rb-e2f", "t7", "toggle", *loops}
    for name in example_names():
        assert example_path(name).read_text(encoding="utf-8").startswith(f"# {describe(name)}\n")
        cn.save(cn.example(name), tmp_path / "copy.toml")
        assert cn.load(tmp_path / "copy.toml") == cn.example(name)
        assert cn.example(name).name == name
    with pytest.raises(cn.CellNoiseError, match="did you mean 'toggle'"):
        cn.example("../toggle")


def test_gene_and_birth_death_balance_at_their_means():
    assert drift(cn.example("gene"), [6 / 7, 1 / 7, 2, 1000]) == pytest.approx(0, abs=1e-12)
    assert drift(cn.example("birth-death"), [10]) == 0


def test_toggle():
    means = steady_means(cn.example("toggle"), itertools.product(range(36), repeat=2))
    assert means == pytest.approx({"U": 6.431385, "V": 2.631856}, abs=1e-6)


def test_t7():
    states = [(10 - bound, n, bound) for n in range(80) for bound in range(11)]
    assert steady_means(cn.example("t7"), states)["n"] == pytest.approx(15.643151, abs=1e-6)


@pytest.mark.parametrize(
    "point",
    [
        {"E": 0.717, "CE": 1.11, "R": 2907, "RP": 28.37, "RE": 129.1},
        {"E": 33.27, "CE": 42.36, "R": 425.0, "RP": 1672, "RE": 1806},
        {"E": 1035.8, "CE": 203.8, "R": 19.45, "RP": 2442.5, "RE": 1076.2},
    ],
)
def test_rb_e2f_has_its_three_fixed_points(point):
    model = cn.example("rb-e2f")
    expected = [({"M": 714.3, "CD": 166.5} | point)[name] for name in model.species]
    found = optimize.root(lambda counts: drift(model, counts), expected)
    assert found.success
    assert found.x == pytest.approx(expected, rel=2e-3)  # the values have three or four digits
