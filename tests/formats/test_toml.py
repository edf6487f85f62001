import math
import subprocess
import sys

import pytest
from formats.sbml_text import document, reaction, species
from scipy import stats

import cellnoise as cn
from cellnoise.formats import model_files

BIRTH = 'reactions = ["-> M; v0", "M -> ; d0*M"]\nparameters = { v0 = 0.07, d0 = 0.005 }\n'
STATIC = BIRTH + '[[noise]]\nkind = "static"\nparameter = "v0"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, name="m.toml", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return cn.load(tmp_path / name, **options)

    (tmp_path / "decay.xml").write_text(document(reaction("A ->", "k*A"), [species("A", 0.5)], {"k": 2}))
    return load


def test_every_key_of_the_first_release_reads_as_it_did(load, tmp_path):
    text = """
    name = "all"
    time_unit = "min"
    reactions = ["make: S -> 2 X; a*b*c*d*e*S", "X -> ; β*load"]
    boundary = ["S"]
    parameters = { a = 1, b = 0.1, c = 3, d = 4, e = 5, n = 6, "β" = "n/7" }
    initial = { S = 1, X = "2*n" }
    rules = { load = "(X + S) + -2" }
    division = { period = "n", partition = ["X"], reset = { S = 1 } }
    [[events]]
    trigger = "time >= 3"
    set = { a = -1, X = "X + 1" }
    name = "kick"
    at_start = false
    priority = 2
    persistent = false
    values_at_trigger = false
    [[noise]]
    parameters = ["a", "b"]
    cv = 1
    tau = inf
    correlation = 0.5
    [[noise]]
    kind = "static"
    parameter = "c"
    distribution = "gamma"
    arguments = { a = 20, scale = 0.0035 }
    [[noise]]
    kind = "series"
    parameter = "d"
    times = [0, 1]
    values = [[1, 2], [3, 0.1]]
    interpolation = "step"
    """
    switches = dict.fromkeys(("at_start", "persistent", "values_at_trigger"), False)
    expected = cn.Model(
        ["make: $S -> 2 X; a*b*c*d*e*S", "X -> ; β*load"],
        {"a": 1, "b": 0.1, "c": 3, "d": 4, "e": 5, "n": 6, "β": "n/7"},
        {"S": 1, "X": "2*n"},
        rules={"load": "X + S - 2"},
        division=cn.Division(period="n", partition="X", reset={"S": 1}),
        events=cn.Event("time >= 3", {"a": -1, "X": "X + 1"}, name="kick", priority=2, **switches),
        noise=[
            cn.LogNormalOU("a", "b", cv=1, tau=math.inf, correlation=0.5),
            cn.Static("c", stats.gamma(20, scale=0.0035)),
            cn.Series("d", [0, 1], [[1, 2], [3, 0.1]], "step"),
        ],
        name="all",
        time_unit="min",
    )
    assert load(text, "M.TOML") == expected
    cn.save(expected, tmp_path / "copy.toml")
    assert cn.load(tmp_path / "copy.toml") == expected


@pytest.mark.parametrize(
    "distribution",
    [
        stats.lognorm(0.5, 0, 2),
        stats.poisson(3, 1),
        stats.expon,
        stats.Normal(mu=5, sigma=0.5),
        stats.Uniform(a=1, b=3),
    ],
)
def test_saved_distributions_keep_their_quantiles(load, tmp_path, distribution):
    model = load(BIRTH).with_noise(cn.Static("v0", distribution))
    cn.save(model, tmp_path / "copy.toml")
    copy = cn.load(tmp_path / "copy.toml")
    assert copy == model
    assert copy.noise[0].quantile([0.1, 0.8]) == pytest.approx(model.noise[0].quantile([0.1, 0.8]))


def test_a_distribution_without_a_name_is_refused(load, tmp_path):
    model = load(BIRTH).with_noise(cn.Static("v0", stats.rv_histogram(([1, 2], [0, 1, 2]))))
    with pytest.raises(cn.ModelError, match="'v0' has no name"):
        cn.save(model, tmp_path / "copy.toml")


def test_a_source_gets_other_values_noise_and_division(load):
    text = 'source = "decay.xml"\nsystem_size = 100\nparameters = { k = 3, T = 9 }\n'
    text += 'division = { period = "T", partition = "A" }\n[noise]\nparameters = "k"\ncv = 1\ntau = 5\n'
    model = load(text)
    assert (model.parameters, model.initial, model.fluctuating) == ({"k": 3, "T": 9}, {"A": 50}, ("k",))
    assert model.division == cn.Division(period="T", partition=["A"])
    assert load(text, system_size=10).initial == {"A": 5}
    assert load("initial = { A = 7 }\n" + text).initial == {"A": 7}


def test_a_rule_and_a_parameter_take_each_others_place(load, tmp_path):
    cn.save(cn.Model(["-> M; k"], {"a": 2, "b": 3}, rules={"k": "a*b", "shown": "2*k"}), tmp_path / "k.xml")
    model = load('source = "k.xml"\nparameters = { k = 5, shown = 1 }\nrules = { b = "M" }')
    assert (model.parameters, list(model.rules)) == ({"a": 2, "k": 5, "shown": 1}, ["b"])


def test_a_file_from_windows(load):
    assert load(("\ufeff" + BIRTH).replace("\n", "\r\n")) == load(BIRTH)


REFUSED = {
    "not valid TOML: .*line 3": BIRTH + "initial = { M 1 }",
    "nest too deeply": "name = " + "[" * 5000,
    "not UTF-8": BIRTH.encode("utf-16"),
    "unknown key 'inital'; did you mean 'initial'": BIRTH + "inital = { M = 1 }",
    "give either reactions": "",
    "or source": BIRTH + 'source = "decay.xml"',
    "reactions belongs to the whole model": '[parameters]\nk = 1\nreactions = ["-> M; k"]',
    "name must be text": BIRTH + "name = 3",
    "initial: it must be a table": BIRTH + "initial = [1]",
    "reaction 1: unknown name 'vo'": BIRTH.replace("; v0", "; vo"),
    "must be a number, got datetime": BIRTH + "initial = { M = 2020-01-01 }",
    r"\[\[noise\]\] 1: tau is missing": BIRTH + '[[noise]]\nparameters = ["v0"]\ncv = 1',
    "unknown key 'parameter'; did you mean 'parameters'": BIRTH + '[[noise]]\nparameter = "v0"',
    "unknown kind 'statik'": BIRTH + '[[noise]]\nkind = "statik"',
    "unknown distribution 'gama'; did you mean 'gamma'": STATIC + 'distribution = "gama"',
    "unknown distribution 'test'": STATIC + 'distribution = "test"',
    "arguments of gamma: a is missing": STATIC + 'distribution = "gamma"',
    "no single finite median": STATIC + 'distribution = "gamma"\narguments = { a = -1 }',
    "set is missing": BIRTH + '[[events]]\ntrigger = "time > 1"',
    "division: unknown key 'partiton'": BIRTH + '[division]\nrate = 1\npartiton = ["M"]',
    "already count molecules": BIRTH + "system_size = 10",
    "source must name an SBML": 'source = "m.toml"',
    "gone.xml: cannot read the file": 'source = "gone.xml"',
    "decay.xml: .*give system_size": 'source = "decay.xml"',
    "system_size must be above 0": 'source = "decay.xml"\nsystem_size = 0',
    "unknown parameter 'kk'": 'source = "decay.xml"\nsystem_size = 2\nparameters = { kk = 1 }',
    "unknown species 'AA'": 'source = "decay.xml"\nsystem_size = 2\ninitial = { AA = 1 }',
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_with_the_name_of_the_file(load, message):
    with pytest.raises(cn.CellNoiseError, match=r"^m\.toml.*" + message):
        load(REFUSED[message])


def test_unknown_suffixes_and_large_files(load, tmp_path, monkeypatch):
    model = load(BIRTH)
    with pytest.raises(cn.ModelError, match=r"m\.json: a model file's name ends in"):
        load(BIRTH, "m.json")
    with pytest.raises(cn.ModelError, match=r"saved as \.toml"):
        cn.save(model, tmp_path / "m.ant")
    monkeypatch.setattr(model_files, "MAX_BYTES", 20)
    with pytest.raises(cn.CellNoiseError, match="larger than the limit"):
        load(BIRTH)
    with pytest.raises(cn.CellNoiseError, match="larger than the limit"):
        cn.save(model, tmp_path / "big.toml")


def test_a_toml_model_loads_without_the_heavy_libraries():
    code = "import sys, cellnoise; cellnoise.example('gene'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"libsbml", "scipy", "xarray", "numba"} & set(loaded.split())


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("k = .5", "a digit on each side"),
        ("k = 5.", "a digit on each side"),
        ("k = 0,5", "decimals with a point"),
        ("k = 1/60", "go in quotes"),
        ("k = log(2)", "go in quotes"),
        ("k = “2”", "straight quotes"),
        ("k = True", "lower case"),
        ("β = 1", "English letters"),
        ('k = ["a" "b"]', "a comma after each entry"),
    ],
)
def test_a_slip_of_syntax_is_shown_with_its_remedy(tmp_path, line, remedy):
    (tmp_path / "slip.toml").write_text(f'reactions = ["-> X; k"]\n[parameters]\n{line}\n', "utf-8")
    with pytest.raises(cn.ModelError, match=remedy) as refusal:
        cn.load(tmp_path / "slip.toml")
    assert line in str(refusal.value)
