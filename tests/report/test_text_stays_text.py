import csv
import io

import pytest
import xarray as xr
from pages import NAME, Page, read_page

import cellnoise as cn
from cellnoise.formats.results import Result

KINDS = [
    name for name in cn.__all__ if isinstance(kind := getattr(cn, name), type) and issubclass(kind, Result)
]


def formulas(path, separator):
    """The cells that a spreadsheet would work out. Many locales split a .csv file at semicolons."""
    rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter=separator)
    cells = [cell.lstrip() for row in rows for cell in row]
    starts = [cell for cell in cells if cell.startswith(("=", "+", "-", "@", "＝"))]
    return [cell for cell in starts if not cell[1:2].isdigit() and not cell.startswith("-inf")]


@pytest.mark.parametrize("kind", KINDS)
def test_no_result_puts_a_formula_in_csv(kind, results, tmp_path):
    cn.save(results[kind], path := tmp_path / "result.csv")
    assert [formulas(path, separator) for separator in ",;\t"] == [[], [], []]
    assert repr(cn.load_result(path)) == repr(results[kind])


def test_runs_and_sweeps_put_no_formula_in_csv(model, tmp_path):
    named = model.replace(name=f"a;{NAME};")
    for table in (
        cn.simulate(named, [0, 1], rng=1),
        cn.sweep(cn.decompose_noise, named, {"k": [1]}, species="X"),
    ):
        cn.save(table, path := tmp_path / "table.csv")
        assert formulas(path, ",") == formulas(path, ";") == []
        assert cn.load_result(path).identical(table)


@pytest.mark.parametrize("word", ["a;=cmd;", "a; @cmd", "a\n=cmd", "a\t+cmd", 'a;"=cmd', "a;'b;;=c", "＝cmd"])
def test_a_formula_cannot_hide_behind_another_separator(word, tmp_path):
    table = xr.Dataset({"n": ("row", [1]), word: ("row", [word])}, attrs={"name": word})
    cn.save(table, path := tmp_path / "table.csv")
    assert [formulas(path, separator) for separator in ",;\t"] == [[], [], []]
    assert cn.load_result(path).identical(table)


def test_a_formula_cannot_hide_behind_a_null(tmp_path):
    cn.save(xr.Dataset({"name": ("row", ["\0=cmd"])}), path := tmp_path / "table.csv")
    assert formulas(path, ",") == []


@pytest.mark.parametrize("kind", ["NoiseDecomposition", "Distribution", "Fit", "LandscapeAnalysis"])
def test_names_are_text_in_a_report(kind, results, model, tmp_path):
    cn.save_report(results[kind], tmp_path / "page.html", model=model)
    page = read_page(tmp_path / "page.html")
    assert NAME in page.parts["figures"] + page.parts["h1"]
    assert page.images
    (tmp_path / "model.toml").write_text(page.parts["model"], encoding="utf-8")
    assert cn.load(tmp_path / "model.toml") == model


@pytest.mark.parametrize("kind", KINDS)
def test_names_are_text_in_a_notebook(kind, results):
    page = Page(results[kind]._repr_html_())
    assert page.text.strip()
    assert (NAME in page.text) == (NAME in repr(results[kind]))
