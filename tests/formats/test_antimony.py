import importlib.util

import pytest
from formats.sbml_text import rates

import cellnoise as cn
from cellnoise.formats import antimony

needs_library = pytest.mark.skipif(
    not importlib.util.find_spec("antimony"), reason="antimony is not installed"
)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "model.ant").write_bytes(text.encode())
        return cn.load(tmp_path / "model.ant", **options)

    return load


@needs_library
def test_bare_numbers_are_counts_and_an_arrow_runs_one_way_unless_its_law_does_not(load):
    with pytest.warns(UserWarning, match="A, B, C are read as molecule counts"):
        model = load(
            '# β: import "nothing"\r\n'
            "bind: 2 A -> B; k*A*(A - 1)/2\r\n swap: B -> C; k*B - 3*C\r\n feed: $S => A; S\r\n"
            "A = 10; B = 4; S = 5; k = 2; total := A + 2*B; pulse: at (time > 3): k = 0"
        )
    assert model == cn.Model(
        [
            "bind: 2 A -> B; k*A*(A - 1)/2",
            "swap: B -> C; k*B",
            "swap_reverse: C -> B; 3*C",
            "feed: $S -> A; S",
        ],
        {"k": 2},
        {"A": 10, "B": 4, "S": 5},
        rules={"total": "A + 2*B"},
        events=[cn.Event("time > 3", {"k": 0}, name="pulse", at_start=False)],
    )


@needs_library
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_molar_constant_shows_that_bare_numbers_are_no_counts(load):
    text = "unit uM = 1e-6 mole/litre\nA => ; A/(K + A)\nA = 10; K = 2 uM"
    with pytest.raises(cn.ModelError, match="give system_size"):
        load(text)
    assert load(text, system_size=600).initial == {"A": 6000}


@needs_library
def test_submodels_compartments_and_logarithms(load):
    model = load(
        """
        model decay(X)
          X -> ; log10(100)*X
        end
        model *main()
          compartment cell = 2
          species P in cell = 0.5
          d: decay(P)
        end
        """,
        system_size=100,
    )
    assert (model.name, model.initial, rates(model)) == ("main", {"P": 100}, pytest.approx([100 * 2 * 0.5]))


@needs_library
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A -> ; 1\nA -> ; k*", "model.ant: not valid Antimony: line 2"),
        ("A -> ; k*A; A = 1", "parameter 'k' has no finite value"),
        ("A -> ; A; A = 0.5", "give system_size"),
        ("compartment c = 1; species A in c = 10; A -> ; A", "'A' is a concentration"),
        ("A -> ; A; A = 1; x' = 1; x = 0", "rate rule"),
        ("A -> ; A; A = normal(5, 1)", "distrib"),
        ("", "no reactions"),
        ("A -> ; " + "abs(" * 20_000 + "A" + ")" * 20_000, "crashed|limit|not valid"),
    ],
    ids=range(8),
)
def test_refused_by_name(load, text, message):
    with pytest.raises(cn.ModelError, match=message):
        load(text)


@needs_library
@pytest.mark.parametrize("statement", ['import "{}"', 'k = 1; IMPORT /* */ "{}"'])
def test_no_other_file_is_opened(load, tmp_path, statement):
    (tmp_path / "other.ant").write_text("model other()\n B -> ; 1\nend")
    with pytest.raises(cn.ModelError, match=r"import is not supported|not valid Antimony"):
        load(statement.format((tmp_path / "other.ant").as_posix()) + "\nA -> ; 1")


def test_a_missing_library_is_named(load, monkeypatch):
    monkeypatch.setattr(antimony.importlib.util, "find_spec", lambda _: None)
    with pytest.raises(cn.ModelError, match="pip install antimony"):
        load("A -> ; 1")
