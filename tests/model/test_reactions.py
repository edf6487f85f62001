import pytest

from cellnoise import CellNoiseError
from cellnoise.model import Reaction


@pytest.mark.parametrize(
    ("line", "reactants", "products", "name"),
    [
        ("2 A + B -> C; k", {"A": 2, "B": 1}, {"C": 1}, None),
        ("bind:2A+B=>C;k;", {"A": 2, "B": 1}, {"C": 1}, "bind"),
        ("A + A → 3*β; k", {"A": 2}, {"β": 3}, None),
        ("-> 2 e3; k", {}, {"e3": 2}, None),
        ("0 -> $A; k", {}, {"A": 1}, None),
        ("2.0 A -> ∅; k", {"A": 2}, {}, None),
        ("make: -> A; k", {}, {"A": 1}, "make"),
    ],
)
def test_lines_read_and_write_back(line, reactants, products, name):
    reaction = Reaction.parse(line)
    assert reaction == Reaction.of(reactants, products, "k", name) == Reaction.parse(str(reaction))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A -> B", "rate is missing"),
        ("A -> B;", "rate is missing"),
        ("A B; k", "arrow is missing"),
        ("A <-> B; k", "each direction as its own reaction"),
        ("A B -> C; k", r"cannot read this side.*\n.*\n    \^\^\^ expected a species"),
        ("A + -> C; k", "cannot read this side"),
        ("A -> B -> C; k", "cannot read this side"),
        ("-1 A -> B; k", "cannot read this side"),
        ("0.5 A -> B; k", "stoichiometry of A must be a whole number"),
        ("-> 9999999 A; k", "stoichiometry of A must be at most"),
        ("A -> B; k*", "ends too soon"),
    ],
)
def test_refused(line, message):
    with pytest.raises(CellNoiseError, match=message):
        Reaction.parse(line)
