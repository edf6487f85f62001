import pytest
from formats.sbml_text import rates, reaction, read, species

import cellnoise as cn

# The state is A = 10, B = 4, C = 3.
OPTIONS = {
    "values": {"kf": 2, "kr": 3, "N": 20, "off": 0, "f": 0.25, "net": None, "free": None},
    "functions": {"both": "lambda(a, s, b, p, a*s - b*p)"},
    "rules": {"net": "kf*A - kr*B", "free": "N - B"},
}


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    ("scheme", "law", "expected"),
    [
        ("A -> B", "kf*A - kr*B", [20, 12]),
        ("A -> B", "-kr*B + kf*A", [20, 12]),
        ("A -> B", "-(kr*B - kf*A)", [20, 12]),
        ("A -> B", "N*(kf*A - kr*B)", [400, 240]),
        ("A -> B", "kf*(A - B)", [20, 8]),
        ("A -> B", "kf*A - off*B", [20, 0]),
        ("A -> B", "C*both(kf, A, kr, B)", [60, 36]),
        ("A -> B", "(1 - f)*net", [15, 9]),
        ("A -> B", "kf*(A - B) + C*(A - B/2)", [50, 14]),
        ("A -> B", "(kf*A/5 - kr*B/2)/(1 + A/5 + B/2)", [0.8, 1.2]),
        ("A -> B", "kf*A*(1 - B/(A*N))", [20, 0.4]),
        ("A -> B", "kf*A*free - kr*B", [320, 12]),
        ("2 A -> B", "kf*A*(A - 1)/2 - kr*B", [90, 12]),
        ("A + B -> 2 B", "kf*A*B - kr*B^2", [80, 48]),
        ("A + C -> B + C", "C*(kf*A - kr*B)", [60, 36]),
        ("-> B", "kf - kr*B", [2, 12]),
        ("-> B", "kf - 0.25*B", [2, 1]),
        ("-> B", "10 - kr*B", [10, 12]),
        ("A -> B", "piecewise(kf*A - kr*B, time < 1, 0)", [20, 12]),
        ("A -> B", "N*piecewise(kf*A, C > 5, kf*A - kr*B)", [400, 240]),
    ],
)
def test_a_net_rate_is_split_however_it_is_marked(scheme, law, expected, marked):
    model = read(reaction(scheme, law, reversible=marked), **OPTIONS)
    forward, reverse = model.reactions
    assert rates(model) == pytest.approx(expected)
    assert (reverse.name, reverse.reactants, reverse.products) == (
        "J_reverse",
        forward.products,
        forward.reactants,
    )


def test_the_way_back_is_defined_once_the_reactant_has_run_out():
    model = read(reaction("A -> B", "kf*A*(1 - B/(A*N))", reversible=True), **OPTIONS)
    assert rates(model, A=0) == pytest.approx([0, 0.4])


def test_exchange_with_the_outside():
    members = [species("A", 10), species("X", 5, boundaryCondition=True)]
    assert rates(read(reaction("A -> X", "2*(A - X)", reversible=True), members)) == [20, 10]
    assert rates(read(reaction("X -> A", "2*(X - A)", reversible=True), members)) == [10, 20]
    assert rates(read(reaction("A -> X", "2*A - 7", reversible=True), members)) == [20, 7]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    ("scheme", "law", "expected"),
    [
        ("A -> B", "kf*A", 20),
        ("A -> B", "kf*A*(1 - f)", 15),
        ("2 A -> B", "kf*A*(A - 1)/2", 90),
        ("3 A -> B", "A*(A - 1)*(A - 2)", 720),
        ("A -> B", "kf*A*(N - B)", 320),
        ("A -> B", "kf*A*free", 320),
        ("-> B", "(100 - 2*B)*(99 - 2*B)", 92 * 91),
        ("-> B", "kr*(1 - B/(N + B))", 2.5),
        ("-> B", "kr - kr*B^4/(256 + B^4)", 1.5),
        ("-> B", "kf*(1 - sin(time))", 2),
        ("A -> B", "max(0, kf*A - kr*B)", 8),
    ],
)
def test_a_law_that_runs_one_way_stays_whole(scheme, law, expected, marked):
    assert rates(read(reaction(scheme, law, reversible=marked), **OPTIONS)) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("scheme", "law"),
    [
        ("A -> B", "kf*ln(A/B)"),
        ("A -> B", "(A - B)^3"),
        ("A -> B", "A*(A - B)"),
        ("A -> B", "piecewise(kf*A - kr*B, A > 1, 0)"),
        ("A -> B", "kf*A - kr*C"),
        ("-> B", "kf*(N - B)"),
        ("B -> 2 B", "kf*B*(1 - B/N)"),
    ],
)
def test_an_unclear_law_is_refused_unless_it_is_marked_one_way(scheme, law):
    with pytest.raises(cn.ModelError, match=r"reaction 'J': it is .*reversible.*write each direction"):
        read(reaction(scheme, law, reversible=True), **OPTIONS)
    assert len(read(reaction(scheme, law), **OPTIONS).reactions) == 1
