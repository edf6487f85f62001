import re
from dataclasses import replace

from pages import NAME, Page

import cellnoise as cn
from cellnoise.report.content import Table
from cellnoise.report.printed import blocks_of
from cellnoise.runtime.wording import aligned


def test_a_model_shows_all_its_parts(model):
    full = model.replace(
        noise=cn.LogNormalOU("k", cv=0.5, tau=7),
        division=cn.Division(period=20, partition=["X"]),
        events=cn.Event("time >= 3", set={"d": 2}),
        rules={"twice": "2*X"},
    )
    text = Page(full._repr_html_()).text
    for part in (NAME, "d*X", "cv 0.5, tau 7", "with a period of20", "time >= 3", "d = 2", "2*X"):
        assert part in text


def test_a_large_model_is_cut_short():
    html = cn.Model([f"-> X{n}; 1" for n in range(500)])._repr_html_()
    assert "485 more rows" in html
    assert len(html) < 6000


def test_styles_reach_nothing_else_in_the_notebook(model):
    rules = re.findall(r"([^{}]+)\{", Page(model._repr_html_()).parts["style"])
    assert rules
    assert all(part.strip().startswith(".cellnoise ") for rule in rules for part in rule.split(","))


def test_printed_columns_become_a_table():
    rows = [["", "a rate", "b"], ["up here", "1 ± 2", ""], ["down", "", "3"]]
    text = "\n".join(["First", "Title", *aligned(rows), "  a note"])
    assert blocks_of(text) == ["First", Table(rows[1:], rows[0], "Title"), "a note"]
    rows = [["day", "below 30", "30 to 200"], ["0", "1.0", "0.4"]]
    assert blocks_of("\n".join(aligned(rows))) == [Table(rows[1:], rows[0])]


def test_a_result_keeps_its_note_and_label(results):
    noted = {"note": "A remark."}
    for result in (
        results["Distribution"].replace(details=noted),
        replace(results["NoiseDecomposition"], details=noted),
        replace(results["LandscapeAnalysis"], label="A remark."),
    ):
        assert Page(result._repr_html_()).text.count("A remark.") == 1
