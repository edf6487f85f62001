import copy
import math
import pickle

import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.model.operators import evaluate

BIRTH = cn.Model(["-> M; v0", "M -> ; d0*M"], {"v0": 2, "d0": 0.5})
NOISE = cn.LogNormalOU("v0", cv=1, tau=10)


@pytest.mark.parametrize(
    ("line", "counts", "expected"),
    [
        ("X -> ; 5", {"X": 0}, 0),
        ("X -> ; 5", {"X": 1}, 5),
        ("2 X -> ; X^2", {"X": 1}, 0),
        ("2 X -> ; X^2", {"X": 2}, 4),
        ("G -> G + M; 5", {"G": 0}, 0),
        ("$G -> M; 5", {"G": 0}, 5),
        ("X -> ; X*(1/X)", {"X": 0.0}, 0),
    ],
)
def test_a_reaction_needs_its_whole_left_hand_side(line, counts, expected):
    assert evaluate(cn.Model(line, initial=counts).propensities[0], counts) == expected


def test_species_and_changes():
    model = cn.Model("G -> G + 2 M; 1\n\n M + $S -> ; 1", initial={"G": 1.0})
    assert model.species == ("G", "M", "S")
    assert (model.initial, model.changes) == ({"G": 1, "M": 0, "S": 0}, ({"M": 2}, {"M": -1}))


def test_names_that_other_tools_reserve_are_ordinary():
    values = dict.fromkeys(["gamma", "beta", "lambda", "S", "I", "E", "N", "Pi", "exp"], 2)
    model = cn.Model(f"-> X; pi*{'*'.join(values)}", values)
    assert evaluate(model.laws[0], model.parameters) == 512 * math.pi


def test_starting_formulas_follow_parameters_until_they_are_replaced():
    model = cn.Model("X -> ; k*X", {"n": 30, "k": "1/half"}, {"X": "0.1*n"}, rules={"half": "X/2"})
    larger = model.with_parameters(n=80)
    assert (model.initial["X"], larger.initial["X"], larger.parameters["k"]) == (3, 8, 0.25)
    assert model.with_initial(X=4).with_parameters(n=80).parameters["k"] == 0.5


def test_a_model_cannot_be_changed():
    values = {"k": 1}
    model = cn.Model("-> X; k", values)
    values["k"] = 2
    model.with_parameters(k=3).with_initial(X=1).with_noise(cn.LogNormalOU("k", cv=1, tau=1))
    with pytest.raises(TypeError):
        model.parameters["k"] = 4
    with pytest.raises(AttributeError):
        model.noise = ()
    assert model == cn.Model("-> X; k", {"k": 1}) != model.with_parameters(k=3)


def test_copies_and_pickles_are_equal():
    sources = (
        cn.Static("k0", stats.gamma(2)),
        cn.Series("k1", [0, 1], [1, 2]),
        cn.LogNormalOU("kb", cv=1, tau=1),
    )
    model = cn.example("t7").with_noise(*sources).replace(events=cn.Event("time > 1", {"n": 0}))
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model.replace()):
        assert (other, hash(other), other.propensities) == (model, hash(model), model.propensities)
    assert model.without_noise().fluctuating == ()


def test_an_unknown_name_is_underlined():
    with pytest.raises(cn.ModelError) as error:
        BIRTH.replace(reactions=["M -> ; d0*M", "-> M; 2*vo"])
    assert (
        str(error.value) == "reaction 2: unknown name 'vo'\n    -> M; 2*vo\n            ^^ did you mean 'v0'?"
    )


DOUBLING = {"r0": "M"} | {f"r{n}": f"r{n - 1}*r{n - 1}" for n in range(1, 60)}
REFUSED = {
    "no reactions": {"reactions": []},
    "reactions must be a list": {"reactions": [3]},
    "the limit is 100,000": {"reactions": ["-> M; 1"] * 100_001},
    "give it a value in parameters": {"parameters": {}},
    "parameters must map names": {"parameters": [1]},
    "parameter v0 must be finite": {"parameters": {"v0": math.inf, "d0": 1}},
    "parameter v0 must be a number": {"parameters": {"v0": None, "d0": 1}},
    "both a species and a parameter": {"parameters": {"v0": 1, "d0": 1, "M": 1}},
    "'cell' is reserved": {"reactions": "-> cell; 1"},
    "'a b' cannot name a rule": {"rules": {"a b": 1}},
    "whole number of molecules": {"initial": {"M": 0.5}},
    "count of M must be at least 0": {"initial": {"M": -1}},
    "count of M must be at most": {"initial": {"M": 1e16}},
    "initial: unknown species 'm'; did you mean 'M'": {"initial": {"m": 1}},
    "boundary: unknown species": {"boundary": "Q"},
    "in a circle": {"rules": {"a": "b", "b": "a"}},
    "limit of 20,000 terms": {"rules": DOUBLING},
    "rule 'a': unknown name 'q'": {"rules": {"a": "q"}},
    "event 1: unknown species or parameter 'Q'": {"events": cn.Event("time > 1", {"Q": 0})},
    "event late: unknown name 't'": {"events": cn.Event("t > 1", {"M": 0}, name="late")},
    "events must be a list of Event": {"events": ["time > 1"]},
    "division must be a Division": {"division": 1},
    "division: unknown species 'v0'": {"division": cn.Division(1, ["v0"])},
    "period can depend on parameters only": {"division": cn.Division(period="M", partition="M")},
    "period must be above 0": {"division": cn.Division(period=0, partition="M")},
    "noise: unknown parameter 'M'": {"noise": cn.LogNormalOU("M", cv=1, tau=1)},
    "two noise sources": {"noise": [NOISE, NOISE]},
    "put the noise on a parameter in it": {"parameters": {"d0": 1}, "rules": {"v0": "d0"}, "noise": NOISE},
    "would not follow the noise": {"parameters": {"v0": 1, "d0": "v0"}, "noise": NOISE},
    "both by a series and by an event": {
        "noise": cn.Series("v0", [0], [1]),
        "events": cn.Event(1, {"v0": 0}),
    },
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    with pytest.raises(cn.CellNoiseError, match=message):
        BIRTH.replace(**REFUSED[message])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BIRTH.with_parameters(vo=1), "did you mean 'v0'"),
        (lambda: BIRTH.with_parameters(v0="fast"), "must be a number"),
        (lambda: BIRTH.with_initial(M=1.5), "whole number"),
        (lambda: BIRTH.replace(rules={"r": "M"}).with_parameters(r=1), "set by the rule"),
        (lambda: BIRTH.formula("P > 1"), "unknown name 'P'"),
        (lambda: cn.Event(1, ["M"]), "set must map names"),
        (lambda: cn.Event(1, {"M": 0}, persistent="no"), "true or false"),
        (lambda: cn.Division(partition="M"), "either a rate or a period"),
        (lambda: cn.Division(1), "changes nothing"),
        (lambda: cn.Division(1, "M", {"M": 0}), "both partitioned and reset"),
    ],
)
def test_refused_calls(make, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        make()


LINES = ["-> X; k", "X -> ; X"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cn.Model(LINES, {"k": "10*(1 + sin(time))"}), "would not follow time.*move it to rules"),
        (lambda: cn.Model(LINES, {"k": 1}, events=cn.Event(60, {"k": 0})), "such as 'time >= 60'"),
        (lambda: cn.Model(LINES, {"k": 1, "on": 60}, events=cn.Event("on", {"k": 0})), "'time >= on'"),
        (lambda: cn.Model(LINES, {"k": 1}, events=cn.Event("time", {"k": 0})), "not a condition"),
        (lambda: cn.Model(["null -> X; 5", "X -> null; X"]), "can never fire, since it needs 'null'"),
        (lambda: cn.Model(["G -> G + X; 5"]), "can never fire, since it needs 'G'"),
        (
            lambda: cn.Model(LINES, {"k": 1, "n": 5}, {"X": "n"}, noise=cn.LogNormalOU("n", cv=1, tau=1)),
            "'n' only sets the initial count of 'X'",
        ),
        (lambda: cn.Model(LINES, {"k": 1}).with_parameters(X=3), "'X' is not a parameter but a species"),
        (lambda: cn.Model(LINES, {"k": 1}).with_initial(k=3), "'k' is not a species but a parameter"),
    ],
)
def test_a_slip_that_would_change_the_result_is_refused(build, message):
    with pytest.raises(cn.ModelError, match=message):
        build()


def test_a_reactant_that_can_be_made_or_is_given_needs_no_place_in_a_rate():
    assert cn.Model(["B -> C; 1", "A -> B; 1", "-> A; 1"]).species == ("B", "C", "A")
    assert cn.Model(["A -> B; 1"], initial={"A": 0}).initial == {"A": 0, "B": 0}


def test_comments_and_the_slashed_o_are_nothing():
    text = "# birth\nØ -> X; k\nX -> Ø; X  # death"
    assert cn.Model(text, {"k": 1}) == cn.Model(LINES, {"k": 1})


def test_sources_and_their_parameters_may_come_as_lists():
    model, source = cn.Model(["-> X; a*b"], {"a": 1, "b": 2}), cn.LogNormalOU("a", "b", cv=1, tau=1)
    assert model.with_noise([cn.LogNormalOU(["a", "b"], cv=1, tau=1)]) == model.with_noise(source)


def test_a_misspelt_argument_is_not_replaced():
    with pytest.raises(cn.CellNoiseError, match="did you mean 'events'"):
        cn.Model(LINES, {"k": 1}).replace(event=())
