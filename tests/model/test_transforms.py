import pytest

import cellnoise as cn
from cellnoise.model.expressions import Name
from cellnoise.model.operators import evaluate
from cellnoise.model.transforms import unused_name, upstream_of, with_levels_apart

GENE = cn.example("gene")


def moving(model):
    return set(model.species) - set(model.boundary)


def test_an_unused_name():
    model = cn.Model(["-> a; a_"], {"a_": 1}, rules={"a__": "a"})
    assert (unused_name(model, "a"), unused_name(model, "b")) == ("a___", "b")


def test_an_event_sets_the_level_of_a_fluctuating_parameter():
    model = GENE.with_noise(cn.LogNormalOU("v0", "d0", cv=1, tau=5))
    assert with_levels_apart(model) is model
    apart = with_levels_apart(model.replace(events=cn.Event("time > 1", {"v0": "2*v0"})))
    assert apart.fluctuating == ("v0_factor", "d0")
    values = {**apart.parameters, "v0_factor": 3}
    assert evaluate(apart.formula("v0"), values) == pytest.approx(0.21)
    ((target, value),) = apart.events[0].set
    assert (target, evaluate(value, values)) == ("v0_level", pytest.approx(0.14))


def test_what_lies_downstream_is_stilled():
    model = GENE.with_noise(cn.LogNormalOU("v0", cv=1, tau=5), cn.LogNormalOU("v1", cv=1, tau=5))
    assert upstream_of(model, [Name("P")]) is model
    cut = upstream_of(model, [Name("M")])
    assert (moving(cut), cut.fluctuating) == ({"Goff", "Gon", "M"}, ("v0",))
    state = {**cut.parameters, **dict.fromkeys(cut.species, 1)}
    assert [evaluate(rate, state) for rate in cut.propensities] == [0.005, 0.03, 0.07, 0.005, 0, 0]


def test_a_reactant_counts_although_the_rate_does_not_name_it():
    model = cn.Model(["-> A; 1", "A -> B; 2", "B -> C; B"])
    assert moving(upstream_of(model, [Name("B")])) == {"A", "B"}


def test_influence_passes_through_rules_and_events():
    model = cn.Model(
        ["-> X; rate", "-> Sensor; 1", "-> Other; 1"],
        {"k": 1},
        rules={"rate": "2*k"},
        events=[cn.Event("Sensor > 5", {"k": 0, "Other": 0}), cn.Event("X > 5", {"Other": 1})],
    )
    cut = upstream_of(model, [Name("X")])
    assert moving(cut) == {"X", "Sensor"}
    assert [list(dict(event.set)) for event in cut.events] == [["k"]]


def test_division_is_kept_only_where_it_matters():
    model = cn.Model(["-> X; 1", "-> Y; 1", "-> Z; 1"], division=cn.Division("Y", "X"))
    assert moving(upstream_of(model, [Name("X")])) == {"X", "Y"}
    assert upstream_of(model, [Name("Z")]).division is None
