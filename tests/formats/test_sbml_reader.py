import math as m

import pytest
from formats.sbml_text import (
    concentration,
    document,
    element,
    event,
    math,
    rates,
    reaction,
    read,
    species,
    unit,
)

import cellnoise as cn
from cellnoise.formats import sbml
from cellnoise.model.operators import evaluate

DECAY = reaction("A ->", "2*A")
MICROMOLAR = {"units": [unit("umol", "mole", -6)], "substanceUnits": "umol"}


def level_2(members, stoichiometry="", law="2*A"):
    return f"""<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>
    <listOfCompartments><compartment id="c" size="1"/></listOfCompartments>
    <listOfSpecies>{members}</listOfSpecies>
    <listOfReactions><reaction id="J">
      <listOfReactants><speciesReference species="A">{stoichiometry}</speciesReference></listOfReactants>
      <kineticLaw>{math(law)}<listOfParameters><parameter id="k" value="3"/></listOfParameters></kineticLaw>
    </reaction></listOfReactions></model></sbml>"""


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("root(3, 27)", 3), ("sqrt(16)", 4), ("log(2, 8)", 3), ("log(3, 81)", 4), ("log10(1000)", 3),
        ("<apply><log/><cn>100</cn></apply>", 2), ("<apply><root/><cn>9</cn></apply>", 3),
        ("ln(exponentiale)", 1), ("pi", m.pi), ("avogadro", 6.02214179e23), ("(2^3)^2", 64),
        ("pow(2, -1)", 0.5),
        ("10 - 4 - 3", 3), ("10 - (4 - 3)", 9), ("-(-2)", 2), ("12/3/2", 2), ("factorial(4)", 24),
        ("rem(-7, 3)", -1), ("rem(7, -3)", 1), ("quotient(-7, 2)", -3), ("quotient(7, 2)", 3),
        ("xor(true, true, true)", 1), ("xor(true, true)", 0), ("xor()", 0), ("implies(false, false)", 1),
        ("implies(true, false)", 0), ("and()", 1), ("or()", 0), ("and(1 > 2)", 0), ("not(false)", 1),
        ("plus()", 0), ("times()", 1), ("plus(4)", 4), ("lt(1, 2, 3)", 1), ("lt(1, 3, 2)", 0), ("1 != 2", 1),
        ("min(3, 1, 2)", 1), ("max(3)", 3), ("abs(-2)", 2), ("ceil(1.2)", 2), ("floor(-1.2)", -2),
        ("piecewise(1, false, 2, true, 3)", 2), ("piecewise(5, true)", 5), ("piecewise(7)", 7), ("1/INF", 0),
        ("sec(1)", 1 / m.cos(1)), ("csc(1)", 1 / m.sin(1)), ("cot(1)", 1 / m.tan(1)),
        ("sech(1)", 1 / m.cosh(1)), ("csch(1)", 1 / m.sinh(1)), ("coth(1)", 1 / m.tanh(1)),
        ("arcsec(2)", m.acos(0.5)), ("arccsc(2)", m.asin(0.5)), ("arccot(2)", m.atan(0.5)),
        ("arcsinh(-1e9)", m.asinh(-1e9)), ("arccosh(2)", m.acosh(2)), ("arctanh(0.5)", m.atanh(0.5)),
        ("arcsech(0.5)", m.acosh(2)), ("arccsch(2)", m.asinh(0.5)), ("arccoth(2)", m.atanh(0.5)),
        ("arcsin(0.5)", m.asin(0.5)), ("arccos(0.5)", m.acos(0.5)), ("arctan(2)", m.atan(2)),
        ('<cn type="rational">1<sep/>4</cn>', 0.25), ('<cn type="e-notation">1.1<sep/>-7</cn>', 1.1e-7),
        ("<semantics><cn>6</cn></semantics>", 6),
    ],
)  # fmt: skip
def test_mathml_keeps_its_value(formula, value):
    model = read(DECAY, values={"y": None}, rules={"y": formula})
    assert evaluate(model.rules["y"], {}) == pytest.approx(value, rel=1e-14, abs=0)


def test_a_long_sum_stays_within_the_depth_limit():
    law = "<apply><plus/>" + "<ci>A</ci>" * 5000 + "</apply>"
    assert rates(read(reaction("A ->", law))) == [50_000]


def test_local_parameters_hide_global_ones_and_keep_a_name_that_is_free():
    steps = [reaction("A ->", "k*d*A", "J1", {"k": 2, "d": 7}), reaction("B ->", "k*B", "J2")]
    model = read(steps, values={"k": 5})
    assert model.parameters == {"k": 5, "J1_k": 2, "d": 7}
    assert rates(model) == [140, 20]


def test_function_arguments_are_replaced_all_at_once():
    functions = {"ratio": "lambda(A, B, A/B)", "twice": "lambda(x, y, 2*ratio(y, x))"}
    assert rates(read(reaction("A ->", "twice(A, B)"), functions=functions)) == [0.8]


def test_reserved_names_are_renamed():
    members = [concentration("A", 5, compartment="cell")]
    law = "<apply><times/><ci>time</ci><ci>cell_</ci><ci>A</ci></apply>"
    model = read(
        reaction("A ->", law),
        members,
        {"time": 3, "cell_": 7},
        compartments={"cell": 2},
        substanceUnits="item",
    )
    assert model.parameters == {"cell_2": 2, "time_": 3, "cell_": 7}
    assert rates(model) == [3 * 7 * 5]


def test_boundary_constant_and_idle_species_never_change():
    members = [
        species("A", 0, boundaryCondition=True),
        species("B", 2, constant=True),
        species("C"),
        species("D", 9),
    ]
    model = read(reaction("A + B -> C", "3"), members)
    assert (model.changes, rates(model), model.initial["D"]) == (({"C": 1},), [3], 9)


def test_a_fractional_boundary_level_is_kept_exactly():
    model = read(reaction("S -> A", "4*S"), [species("S", 0.25, boundaryCondition=True), species("A")])
    assert (model.parameters, rates(model)) == ({"S": 0.25}, [1])


def test_concentrations_become_counts():
    members = [concentration("A", 0.5), concentration("B", 0.25)]
    model = read(
        reaction("A + B ->", "c*k*A*B"),
        members,
        {"k": 3},
        compartments={"c": 2},
        system_size=100,
        **MICROMOLAR,
    )
    assert model.initial == {"A": 100, "B": 50}
    assert rates(model) == pytest.approx([100 * 2 * 3 * 0.5 * 0.25])
    assert model.with_parameters(c=4).initial == {"A": 200, "B": 100}
    assert model.propensities == model.laws  # still plain mass action


def test_a_square_keeps_its_law_and_needs_two_molecules():
    model = read(reaction("2 A -> B", "3*A^2"))
    assert (rates(model), rates(model, A=1)) == ([300], [0])


@pytest.mark.parametrize(
    "text",
    [
        document(DECAY, **MICROMOLAR),
        document(DECAY, substanceUnits="mole"),
        document(DECAY, substanceUnits="gram"),
        document(DECAY, extentUnits="mole"),
        document(DECAY, [species("A", 0.5)]),
        document(DECAY, [species("A", 1e-21)]),
        document(DECAY, [species("A")], starts={"A": "1/3"}),
        document(DECAY, [concentration("A", 0)], compartments={"c": 1e-15}),
        level_2('<species id="A" compartment="c" initialConcentration="1"/>'),
        level_2('<species id="A" compartment="c" initialAmount="10"/>'),
        document(DECAY, [concentration("A", 10)]),
        document(DECAY, [concentration("A", 10)], substanceUnits="dimensionless"),
        document(DECAY, [species("A", None, initialConcentration=10)]),
    ],
    ids=range(13),
)
def test_amounts_that_are_not_counts_ask_for_a_system_size(text):
    with pytest.raises(cn.ModelError, match="give system_size"):
        sbml.read(text, None)


@pytest.mark.parametrize("declared", [{"substanceUnits": "item"}, {"system_size": 1}])
def test_concentrations_may_be_declared_to_be_of_molecules(declared):
    assert read(DECAY, [concentration("A", 10)], compartments={"c": 2}, **declared).initial == {"A": 20}


def test_coarse_rounding_is_reported():
    with pytest.warns(UserWarning, match="A from 0.4 to 0"):
        assert read(DECAY, [species("A", 0.004)], system_size=100).initial == {"A": 0}


def test_events_and_rules_are_scaled_too():
    members = [concentration("A", 1), concentration("T", None), concentration("I", 0, boundaryCondition=True)]
    pulse = event("A > 0.5", {"A": "0.126", "I": "0.001"})
    model = read(
        reaction("A ->", "I*A"),
        members,
        rules={"T": "A/3"},
        events=[pulse],
        compartments={"c": 2},
        system_size=50,
    )
    state = {**model.parameters, "A": 50}
    assert [evaluate(model.events[0].trigger, state | {"A": n}) for n in (50, 51)] == [0, 1]
    assert {name: evaluate(value, state) for name, value in model.events[0].set} == {"A": 13, "I": 0.1}
    assert evaluate(model.rules["T"], state) == pytest.approx(50 / 3)


def test_a_growing_compartment_dilutes():
    growing = {"compartments": {"c": None}, "rules": {"c": "2 + time"}, "substanceUnits": "item"}
    model = read(reaction("A ->", "A"), [concentration("A", 5)], **growing)
    assert (model.initial, rates(model), rates(model, time=3)) == ({"A": 10}, [5], [2])


def test_a_conversion_factor_scales_what_one_firing_does():
    members = [species("A", 10), species("B", conversionFactor="f")]
    model = read(reaction("A -> B", "A"), members, {"f": 3, "g": 1}, conversionFactor="g")
    assert (model.changes, rates(model), dict(model.parameters)) == (({"A": -1, "B": 3},), [10], {})


def test_a_conversion_between_units_scales_the_rate():
    units = {"units": [unit("mmol", "mole", -3)], "substanceUnits": "mmol", "extentUnits": "mole"}
    model = read(DECAY, [species("A", 5)], {"f": 1000}, conversionFactor="f", system_size=10, **units)
    assert (model.changes, rates(model)) == (({"A": -1},), pytest.approx([10 * 1000 * 2 * 5]))


def test_stoichiometry_from_a_formula():
    burst = reaction("-> 1 A", "n").replace('species="A"', 'id="n" species="A"')
    model = read(burst, values={"b": 2}, starts={"n": "b + 3"})
    assert (model.changes, rates(model)) == (({"A": 5},), [5])
    with pytest.raises(cn.ModelError, match="unknown parameter 'b'"):  # it could not change the burst
        model.with_parameters(b=3)


def test_level_2_with_its_defaults():
    members = '<species id="A" compartment="c" initialAmount="6" hasOnlySubstanceUnits="true"/>'
    model = sbml.read(level_2(members, element("stoichiometryMath", math("1 + 1")), "k*A*(A - 1)/2"), None)
    assert (model.changes, rates(model)) == (({"A": -2},), [45])


def test_initial_assignments_follow_their_parameters():
    model = read(DECAY, values={"n": 5, "k": None}, starts={"A": "2*n", "k": "A + 1"}).with_parameters(n=7)
    assert (model.initial["A"], model.parameters["k"], dict(model.rules)) == (14, 15, {})


def test_a_reaction_id_stands_for_its_rate():
    assert rates(read([DECAY, reaction("-> B", "J/4", "K")])) == [20, 5]


def test_event_options():
    extra = element("priority", math("B")) + element("delay", math("0"))
    model = read(DECAY, events=[event("time >= 2", {"A": "B"}, extra, False, False, False)])
    options = {"at_start": True, "priority": "B", "persistent": False, "values_at_trigger": False}
    assert model.events == (cn.Event("time >= 2", {"A": "B"}, name="pulse", **options),)
    assert not read(DECAY, events=[event("time >= 0", {"A": "1"})]).events[0].at_start


def test_what_cannot_matter_is_let_through():
    layout = 'xmlns:layout="http://www.sbml.org/sbml/level3/version1/layout/version1" layout:required="false"'
    model = read(DECAY, values={"unused": None}, constraints=["A >= 0 && 0 <= B"], root=layout)
    assert rates(model) == [20]


def package(name):
    return f'xmlns:p="http://www.sbml.org/sbml/level3/version1/{name}/version1" p:required="true"'


DOUBLING = {"f0": "lambda(x, x + 1)"} | {
    f"f{n}": f"lambda(x, f{n - 1}(x)*f{n - 1}(x + 1))" for n in range(1, 60)
}
CHAIN = {"f0": "lambda(x, x)"} | {f"f{n}": f"lambda(x, f{n - 1}(x))" for n in range(1, 1500)}
REFUSED = {
    "'B' has a rate rule": document(DECAY, other_rules=[element("rateRule", math("1"), variable="B")]),
    "algebraic rule": document(DECAY, other_rules=[element("algebraicRule", math("A - B"))]),
    r"reaction 'J': delay\(\)": document(reaction("A ->", "delay(A, 1)")),
    "rateOf": document(reaction("A ->", "rateOf(B)")),
    "event 'pulse': a delay": document(
        DECAY, events=[event("A < 2", {"A": "5"}, element("delay", math("1")))]
    ),
    "fast reaction": document(reaction("A ->", "A", fast=True), version=1),
    "constraint A < 50": document(DECAY, constraints=["A < 50"]),
    "package 'comp'": document(DECAY, root=package("comp")),
    "package 'novel'": document(DECAY, root=package("novel")),
    "no kinetic law": document(reaction("A ->", None)),
    "stoichiometry of A comes to 0.5": document(reaction("0.5 A ->", "A")),
    "stoichiometry of A changes": document(
        DECAY.replace('species="A"', 'id="n" species="A"'), rules={"n": "B"}
    ),
    "parameter 'k' has no finite value": document(reaction("A ->", "k*A"), values={"k": None}),
    "compartment 'c' has no finite size": document(DECAY, [concentration("A", 1)], compartments={"c": None}),
    "size above 0": document(DECAY, [concentration("A", 1)], compartments={"c": 0}),
    "changes size": document(
        DECAY, [concentration("A", 1)], events=[event("time > 1", {"c": "2", "A": "1"})]
    ),
    "different units": document(
        DECAY, [species("A", substanceUnits="item"), species("B", substanceUnits="mole")]
    ),
    "'A' starts at -1": document(DECAY, [species("A", -1)]),
    "both by it and by a rule": document(DECAY, rules={"A": "B"}),
    "both by a rule and by an event": document(DECAY, rules={"B": "A"}, events=[event("A < 2", {"B": "1"})]),
    "in a circle": document(DECAY, rules={"B": "C", "C": "B"}),
    "unknown name 'vo'; did you mean 'v0'": document(reaction("A ->", "vo*A"), values={"v0": 1}),
    "unknown species 'Z'": document(reaction("Z ->", "1")),
    "'A' is used twice": document(DECAY, values={"A": 1}),
    "unknown function 'f'": document(reaction("A ->", "f(A)")),
    "takes 1 argument": document(reaction("A ->", "f(A, B)"), functions={"f": "lambda(x, x)"}),
    "calls itself": document(reaction("A ->", "f(A)"), functions={"f": "lambda(x, f(x))"}),
    "limit of 20,000 terms": document(reaction("A ->", "f59(A)"), functions=DOUBLING),
    "limit of 64 levels": document(reaction("A ->", "f1499(A)"), functions=CHAIN),
    "limit of 400 levels": document(
        reaction("A ->", "<apply><abs/>" * 50_000 + "<ci>A</ci>" + "</apply>" * 50_000)
    ),
    "limit of 5,000 arguments": document(
        reaction("A ->", "<apply><plus/>" + "<ci>A</ci>" * 50_000 + "</apply>")
    ),
    "DOCTYPE": '<!DOCTYPE sbml [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + document(DECAY, name="&b;"),
    "not valid XML: .*line": document(DECAY)[:-20],
    "not valid SBML at line": document(DECAY).replace("listOfReactants", "listOfReactant"),
    "outermost element is <html>": "<html/>",
    "level 1": '<sbml xmlns="http://www.sbml.org/sbml/level1" level="1" version="2"/>',
    "no reactions": document([]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_by_name(message):
    with pytest.raises(cn.ModelError, match=message) as refusal:
        sbml.read(REFUSED[message], None)
    assert len(str(refusal.value)) < 500


def test_public_models_load_as_they_are_and_survive_both_formats(outside_data, tmp_path):
    paths = sorted(outside_data.glob("sbml/*/*.xml"))
    assert len(paths) == 43
    for path in paths:
        model = cn.load(path)
        assert len(model.reactions) == path.read_text(encoding="utf-8").count("<kineticLaw")
        for name in ("copy.toml", "copy.xml"):
            cn.save(model, tmp_path / name)
            assert cn.load(tmp_path / name) == model


def test_a_source_that_could_never_give_anything_is_refused():
    with pytest.raises(cn.ModelError, match="can never fire, since it needs 'EmptySet'"):
        read(reaction("EmptySet -> A", "5"), [species("EmptySet"), species("A")])


def test_a_boundary_species_keeps_values_that_no_count_can_hold():
    members = [species("S", 0, boundaryCondition=True), species("A")]
    induced = read(reaction("-> A", "4*S"), members, events=[event("time > 1", {"S": "0.5"})])
    assert cn.simulate(induced, [3], method="ode")["A"].item() == pytest.approx(4)
    assert induced.parameters == {"S": 0}
    water = read(
        reaction("S -> A", "S"), [species("S", 55, boundaryCondition=True), members[1]], system_size=1e15
    )
    assert rates(water) == pytest.approx([55e15])


def test_time_is_zero_in_an_initial_assignment():
    assert read(reaction("-> A", "k"), values={"k": None}, starts={"k": "3 + time"}).parameters == {"k": 3}


def test_a_converted_model_reads_back_equal_from_toml(tmp_path):
    model = read(reaction("A -> B", "A"), rules={"C": "2*A"}, system_size=100)
    cn.save(model, tmp_path / "model.toml")
    assert cn.load(tmp_path / "model.toml") == model
