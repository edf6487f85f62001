import libsbml
import pytest
from formats.sbml_text import rates

import cellnoise as cn
from cellnoise.formats import sbml
from cellnoise.model.expressions import Name, call
from cellnoise.model.operators import OPERATORS, evaluate

FULL = cn.Model(
    [
        "make: $S -> 3 X; k*S*total",
        "pair: 2 X -> Y; k*X^2",
        "leak: Y -> ; 1.2345678901234567e-07",
        "fill: -> Y; 9 - k*Y",
    ],
    {"k": 0.1 + 0.2, "n": 4, "half": "n/2"},
    {"S": 2, "X": "2*n"},
    rules={"total": "X + 2*Y"},
    events=[
        cn.Event("time >= 5 && X > 2", {"k": 0, "X": "Y"}, name="stop", priority="n", persistent=False),
        cn.Event("Y > 9", {"Y": 0}, at_start=False, values_at_trigger=False),
    ],
    name='a <b> & "c"',
    time_unit="min",
)


def faults(text):
    document = libsbml.readSBMLFromString(text)
    document.checkConsistency()
    errors = map(document.getError, range(document.getNumErrors()))
    return [error.getMessage() for error in errors if error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR]


def test_a_model_comes_back_the_same_from_valid_sbml(tmp_path):
    cn.save(FULL, tmp_path / "full.SBML")
    assert faults((tmp_path / "full.SBML").read_text()) == []
    assert cn.load(tmp_path / "full.SBML") == FULL


def test_other_tools_get_the_rule_that_a_reaction_needs_its_reactants():
    document = libsbml.readSBMLFromString(sbml.write(FULL))
    law = document.getModel().getReaction("pair").getKineticLaw().getMath()
    assert libsbml.formulaToL3String(law) == "piecewise(k * X^2, X >= 2, 0)"


@pytest.mark.parametrize("operator", OPERATORS)
def test_every_operator_keeps_its_value(operator):
    arguments = [Name("a"), Name("b"), Name("pi")][: OPERATORS[operator].fewest]
    model = cn.Model("-> X; 1", {"a": 0.75, "b": -2}, rules={"y": call(operator, *arguments)})
    text = sbml.write(model)
    before, after = (evaluate(one.formula("y"), one.parameters) for one in (model, sbml.read(text, None)))
    assert (faults(text), after) == ([], pytest.approx(before, rel=1e-15))


def test_names_that_sbml_forbids_or_has_once_are_respelt():
    model = cn.Model(
        ["X: -> X; β*beta", "X: X -> ; compartment*X"], {"β": 2, "beta": 3, "compartment": 5}, {"X": 1}
    )
    text = sbml.write(model)
    assert (faults(text), rates(sbml.read(text, None))) == ([], [6, 5])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            cn.example("gene").with_noise(cn.LogNormalOU("v0", cv=1, tau=9)),
            r"noise on v0.*\.toml.*without_noise",
        ),
        (cn.example("t7"), "cannot carry cell division"),
    ],
)
def test_what_sbml_cannot_carry_is_refused_and_the_old_file_kept(model, message, tmp_path):
    (path := tmp_path / "old.xml").write_text("old")
    with pytest.raises(cn.ModelError, match=message):
        cn.save(model, path)
    assert path.read_text() == "old"


def test_a_one_way_difference_behind_a_catalyst_is_not_split_on_the_way_back(tmp_path):
    model = cn.Model(["make: G -> G + X; k - d*X"], {"k": 10, "d": 0.5}, {"G": 1})
    cn.save(model, tmp_path / "model.xml")
    assert cn.load(tmp_path / "model.xml").reactions == model.reactions
