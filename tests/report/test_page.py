from dataclasses import replace

import numpy as np
import pytest
from pages import read_page
from scipy import stats

import cellnoise as cn


@pytest.fixture
def page_of(tmp_path):
    def page_of(result, **arguments):
        cn.save_report(result, tmp_path / "page.html", **arguments)
        return read_page(tmp_path / "page.html")

    return page_of


def leads(page, words):
    """Whether the words come before the answer."""
    return words in page.parts["alarm"] and page.text.index(words) < page.text.index(page.parts["answer"])


def test_the_answer_has_the_closed_form(model, page_of):
    # A mean of 10 gives 1/10 of intrinsic η², and a frozen rate gives its own CV² of 1/4.
    page = page_of(cn.decompose_noise(model.with_noise(cn.LogNormalOU("k", cv=0.5, tau=np.inf)), "X"))
    for words in ("mean of 10,", "by 59.2%", "71.4% is extrinsic", "28.6% is intrinsic"):
        assert words in page.parts["answer"]
    assert "alarm" not in page.parts


def test_an_approximation_leads(model, page_of):
    assert leads(page_of(cn.decompose_noise(model, "X", "langevin")), "langevin is an approximation")


def test_unknown_weights_lead(page_of):
    dist = cn.Distribution(
        "X", [[1], [2], [50], [52]], method="simulation", basins=[0, 0, 1, 1], basin_weights_known=False
    )
    page = page_of(dist)
    assert leads(page, "share of cells in each mode is unknown")
    assert "51 of X (SD 1)" in page.parts["answer"]
    assert "%" not in page.parts["answer"]


def test_a_poor_fit_leads_and_its_values_are_no_answer(model, page_of):
    bursty = np.random.default_rng(1).geometric(0.1, 2000)
    page = page_of(cn.fit(model, bursty, species="X", free=["k"], starts=1, rng=1))
    assert leads(page, "The fit is poor")
    assert "k =" not in page.parts["answer"]


def test_a_failed_check_of_a_landscape_leads(results, page_of):
    land = results["Landscape"]
    failed = replace(land.evidence.checks[0], passed=False, statement="it bends")
    page = page_of(replace(land, evidence=replace(land.evidence, checks=(failed,))))
    assert leads(page, "do not trust")
    assert leads(page, "it bends")


def test_a_model_with_no_toml_is_said_to_have_none(results, model, page_of):
    unnamed = model.with_noise(cn.Static("k", stats.rv_histogram(([1, 2], [1, 2, 3]))()))
    assert "cannot be written as TOML" in page_of(results["Distribution"], model=unnamed).parts["model"]


@pytest.mark.parametrize(
    ("kind", "name", "arguments", "message"),
    [
        ("Tracks", "page.html", {}, "got Tracks"),
        ("Distribution", "page.pdf", {}, "end the name in .html"),
        ("Distribution", "page.html", {"model": "gene"}, "must be a Model"),
        ("Distribution", "page.html", {"inputs": "absent.csv"}, "absent.csv: cannot read"),
        ("Distribution", "page.html", {"inputs": 3}, "names of files"),
    ],
)
def test_a_refusal_leaves_the_old_page(kind, name, arguments, message, results, tmp_path):
    (old := tmp_path / name).write_text("old")
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.save_report(results[kind], old, **arguments)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
