"""One small case for each kind of input that once crashed or hung."""

import io
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

pytest.importorskip("resource")

from fuzz.exchange import LEVEL_2, LEVEL_3
from fuzz.limits import capped

import cellnoise as cn
from cellnoise.cli.app import app
from cellnoise.formats.tables import read_table
from cellnoise.measurements.flow import Detector, FlowSample
from cellnoise.measurements.time_units import duration
from cellnoise.model.bounds import bounds
from cellnoise.model.expressions import TIME, Name, call
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import parse
from cellnoise.model.reactions import Reaction
from cellnoise.runtime.errors import suggestion
from cellnoise.simulation.methods import builder
from cellnoise.simulation.program import Program
from cellnoise.variability.result import Figures, NoiseDecomposition

END = Name("end")
RUNS = xr.Dataset({"P": ("cell", [1234.5, 2.0])}, attrs={"model": "gene"})


@pytest.fixture(autouse=True)
def _capped():
    with capped():
        yield


def test_the_micro_sign_suggests_greek_mu():
    assert suggestion("\u00b5", ["k", "\u03bc"]) == "did you mean '\u03bc'?"
    assert suggestion("\u03bc", ["k", "\u00b5"]) == "did you mean '\u00b5'?"


@pytest.mark.parametrize("count", [9, 401])
def test_a_long_schedule_has_tight_bounds_and_a_kernel(count):
    levels = np.random.default_rng(1).integers(1, 99, count + 1)
    text = f"piecewise({''.join(f'{levels[n]}, time < {n + 1}, ' for n in range(count))}{levels[-1]})"
    starts = np.arange(count + 1) + 0.25
    for steps in range(3):
        ends = {"time": starts, "end": starts + steps + 0.5}
        reached = np.array([levels[n : n + steps + 1] for n in range(count - 1)])
        low, high = (evaluate(bound, ends)[: count - 1] for bound in bounds(parse(text), TIME, END))
        np.testing.assert_array_equal([low, high], [reached.min(axis=1), reached.max(axis=1)])
    assert builder("lanes", alone=False)(Program(cn.Model(f"-> A; {text}"))).source


def test_bounds_of_a_deep_formula_are_compared_and_evaluated_without_unfolding():
    tree = parse("(time - 2) / (" * 25 + "time" + ")" * 25)
    low, high = bounds(tree, TIME, END)
    assert low.size > 10**12
    assert (low, high) == bounds(tree, TIME, END)
    assert evaluate(low, {"time": 5.0, "end": 5.0}) == pytest.approx(3 / 5)


def test_large_trees_that_share_a_hash_still_differ():
    assert hash(-1.0) == hash(-2.0)
    one, other = (call("+", *[TIME] * 300, number) for number in (-1, -2))
    assert one != other


def test_bounds_too_deep_to_work_with_are_refused():
    with pytest.raises(cn.ModelError, match="too many terms that follow time"):
        bounds(parse("*".join(["sin(time)"] * 400)), TIME, END)


def test_the_limit_on_stoichiometry_holds_for_a_repeated_species():
    with pytest.raises(cn.CellNoiseError, match="stoichiometry of A must be at most"):
        Reaction.parse("1000000 A + A -> ; 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = 0x" + "f" * 5000, "too large"),
        ("[[events]]\ntrigger = 1\nset = {}\nname." + "a." * 1100 + "a = 1", "nest too deeply"),
        ('source = "\\u0000.xml"', "must be a file's name"),
        ('[[noise]]\nkind="static"\nparameter="k"\ndistribution="expon"\narguments.scale=0', "median"),
    ],
    ids=["long integer", "deep keys", "NUL in a name", "no spread"],
)
def test_odd_toml_values_are_refused(text, message, tmp_path):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.load(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEVEL_2.replace(' version="4"', ""), "do not go together"),
        (LEVEL_2.replace('version="4"', 'version="1"'), "do not go together"),
        (LEVEL_2.replace("<sbml", '<sbml xmlns:x="http://www.sbml.org/sbml/level1"'), "two levels"),
        (LEVEL_3.replace("<ci> x </ci>", "<cn> 1 </cn>", 1), "needs a name of its own"),
        (LEVEL_3.replace("<ci> x </ci>", "<ci> y </ci>"), "needs a name of its own"),
    ],
    ids=["no version", "another version", "two namespaces", "a number for an argument", "an argument twice"],
)
def test_malformed_sbml_is_refused(text, message, tmp_path):
    (tmp_path / "a.xml").write_text(text)
    with pytest.raises(cn.ModelError, match=message):
        cn.load(tmp_path / "a.xml")


def test_a_tiny_system_size_overflows_quietly(tmp_path):
    model = cn.Model(["A -> B; A*(A - 1)", "-> A; 1"])
    cn.save(model, path := tmp_path / "a.xml")
    path.write_text(path.read_text().replace('reversible="false"', 'reversible="true"'))
    assert cn.load(path, system_size=1e-320).initial == {"A": 0, "B": 0}


def test_nested_remainders_are_not_written_out_without_end(tmp_path):
    with pytest.raises(cn.ModelError, match="limit"):
        cn.save(cn.Model("-> A; " + "(" * 28 + "A" + " % 3)" * 28), tmp_path / "a.xml")


def test_a_result_with_a_mangled_type_is_refused(tmp_path):
    cn.save(RUNS, path := tmp_path / "a.csv")
    path.write_text(path.read_text().replace("float64", "f8,,("))
    with pytest.raises(cn.CellNoiseError, match="changed since"):
        cn.load_result(path)


@pytest.mark.parametrize("text", ["1" * 200_000 + "!", "1" + " " * 200_000 + "!"], ids=["digits", "spaces"])
def test_a_long_duration_is_refused(text):
    with pytest.raises(cn.CellNoiseError, match="a number and a unit"):
        duration("the step", text)


def test_a_blank_row_as_the_header_leaves_columns_unnamed(tmp_path):
    (tmp_path / "a.csv").write_text("\n1,2\n3,4\n")
    assert read_table(tmp_path / "a.csv", header=1).to_dict("list") == {
        "column 1": [1, 3],
        "column 2": [2, 4],
    }


def test_thousands_of_empty_columns_are_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("".join(row + "," * 4000 + "\n" for row in ("a,b", "1,2", "3,4")))
    assert read_table(tmp_path / "a.csv").to_dict("list") == {"a": [1, 3], "b": [2, 4]}


def test_an_archive_that_lost_bytes_is_refused(tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "a\n" + "1\n" * 50)
    (tmp_path / "a.zip").write_bytes(content.getvalue()[:40] + content.getvalue()[60:])
    with pytest.raises(cn.CellNoiseError, match="cannot unpack"):
        read_table(tmp_path / "a.zip")


def test_thousands_of_channels_may_share_a_name():
    sample = FlowSample("a", np.ones((1, 2000)), (Detector("X"),) * 2000)
    assert list(sample.to_dict()["channels"])[-1] == "X (2000)"


def test_polygons_at_the_ends_of_the_number_range():
    sample = cn.read_flow(pd.DataFrame({"X": [1, 5], "Y": [1, 5]}))
    assert len(sample.gate_polygon("X", "Y", [(0, 0), (3, 1e-320), (3, 3), (0, 3)])) == 1
    with pytest.raises(cn.CellNoiseError, match="size of a vertex"):
        sample.gate_polygon("X", "Y", [(-1e308, 0), (1e308, 0), (1e308, 9)])


@pytest.mark.parametrize("place", [np.float64(1234.5).tobytes(), b"GCOL"], ids=["a number", "the heap"])
def test_a_changed_byte_in_netcdf_is_noticed(place, tmp_path):
    cn.save(RUNS, path := tmp_path / "a.nc")
    path.write_bytes(path.read_bytes().replace(place, b"\1" + place[1:]))
    with pytest.raises(cn.CellNoiseError, match="damaged since it was saved"):
        cn.load_result(path)


def test_netcdf_that_another_program_edited_still_opens(tmp_path):
    cn.save(RUNS, path := tmp_path / "a.nc")
    with h5py.File(path, "r+") as file:
        file["P"][0] = 7
    assert cn.load_result(path)["P"].values.tolist() == [7, 2]


def test_a_result_with_impossible_figures_is_refused(tmp_path):
    figures = Figures(1000.1, 0.16, 0.01, 0.17)
    cn.save(
        NoiseDecomposition("P", figures, figures, "simulation", {}, None, "1"), path := tmp_path / "a.csv"
    )
    path.write_text(path.read_text().replace("0.16", "-0.16"))
    with pytest.raises(cn.CellNoiseError, match="changed since"):
        cn.load_result(path)


@pytest.mark.parametrize("step", ["1e308 min", "1e-320 min"])
def test_a_time_step_at_the_end_of_the_number_range_is_refused(step):
    table = pd.DataFrame({"cell": 1, "frame": [0, 1, 2], "value": [1, 2, 3]})
    with pytest.raises(cn.CellNoiseError, match="too large or small"):
        cn.read_tracks(table, time_step=step)


def test_an_absurd_number_of_cells_gets_a_message():
    result = CliRunner().invoke(app, "simulate gene --until 1 --cells 1e308", catch_exceptions=False)
    assert result.exit_code == 1
    assert "--cells must be at most" in result.stderr


@pytest.mark.parametrize("analysis", [cn.decompose_noise, cn.steady_state])
def test_a_tolerance_that_no_run_could_reach_is_refused(analysis):
    with pytest.raises(cn.CellNoiseError, match="rtol must be at least"):
        analysis(cn.example("gene"), species="P", method="simulation", rtol=1e-320)


def test_a_background_whose_square_overflows_is_refused():
    with pytest.raises(cn.CellNoiseError, match="background must be at most"):
        cn.decompose_reporters(np.arange(30), np.arange(30), background=1e308)


def test_a_mean_whose_square_overflows_is_refused():
    with pytest.raises(cn.CellNoiseError, match="cannot be solved"):
        cn.decompose_noise(cn.example("gene").with_parameters(v0=1e300), "P", method="moments")


def test_a_runaway_rate_that_overflows_is_refused():
    with pytest.raises(cn.ModelError, match="no stationary distribution"):
        cn.steady_state(cn.Model("-> A; 1e290*(1 + A)"))
