import numpy as np
import pytest

import cellnoise as cn
from cellnoise.simulation import cache
from cellnoise.sweeps import packing

HILL = cn.Model(
    ["-> X; k/(1 + (X/K)^n)", "X -> ; d*X"],
    {"k": 20, "K": "k/4", "n": 2, "d": 1},
    rules={"scaled": "X/K"},
    noise=cn.LogNormalOU("d", cv=0.5, tau=2),
)
TIMES = [0, 1, 5]
OVER = {"n": [1, 2, 2.5, 4], "k": [20, 40], "X": [0, 7], "d.tau": [1, 3]}


@pytest.mark.parametrize("threads", [1, 2])
def test_packed_points_are_the_runs_that_each_gives_alone(monkeypatch, threads):
    with monkeypatch.context() as patch:
        patch.setattr(packing.Job, "record", None)  # so that no point can be run alone
        packed = cn.sweep(cn.simulate, HILL, OVER, times=TIMES, cells=5, rng=1, threads=threads)
    alone = cn.sweep(
        lambda model, rng: cn.simulate(model, TIMES, 5, rng=rng, threads=1),
        HILL,
        OVER,
        rng=1,
        threads=threads,
    )
    assert packed.attrs["failed"] == 0
    assert packed["X"].dtype == np.int64
    assert packed.identical(alone.assign_attrs(analysis="simulate"))

    point = packed.sel({"n": 2, "k": 40, "X.initial": 7, "d.tau": 3})
    model = HILL.with_parameters(k=40).with_initial(X=7).replace(noise=cn.LogNormalOU("d", cv=0.5, tau=3))
    plain = cn.simulate(model, TIMES, 5, rng=point["seed"].item(), threads=1)
    assert (plain["X"] == point["X"]).all()
    assert (point["scaled"] == point["X"] / 10).all()


@pytest.mark.parametrize("cells", [5, 600])
def test_a_sweep_compiles_once_even_over_an_exponent(monkeypatch, cells):
    sources, compiled = set(), cache.compiled_module
    monkeypatch.setattr(cache, "compiled_module", lambda source: sources.add(source) or compiled(source))
    cn.sweep(cn.simulate, HILL, OVER, times=TIMES, cells=cells, rng=1)
    assert len(sources) == 1


def test_a_fault_in_a_pack_is_laid_at_its_own_point():
    model = HILL.replace(parameters={**HILL.parameters, "K": 0}).with_initial(X=0)
    over = {"n": [2], "k": [20], "K": [5, 0, 6]}  # at K = 0 the rate is 0/0
    table = cn.sweep(cn.simulate, model, over, times=TIMES, cells=5, rng=1, threads=1).squeeze()
    assert ["the rate is nan" in text for text in table["failure"].values] == [False, True, False]
    assert table["X"].isnull().all(["cell", "time"]).values.tolist() == [False, True, False]


def test_a_count_cannot_be_both_swept_and_given():
    with pytest.raises(cn.CellNoiseError, match="both swept and given"):
        cn.sweep(cn.simulate, HILL, {"X": [1, 2]}, times=TIMES, initial={"X": 3})
