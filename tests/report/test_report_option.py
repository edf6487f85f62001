import hashlib
import json
import shlex
import warnings
from pathlib import Path

import numpy as np
import pytest
from pages import NAME, read_page

import cellnoise as cn

ODD = "it's $(a) <b>"


def digest(name):
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


@pytest.mark.parametrize("ending", [[f"{ODD}.toml"], ["--", f"{ODD}.toml"], [f"{ODD}.toml", "--seed=5"]])
def test_the_command_repeats_the_run(ending, run, model):
    cn.save(model, f"{ODD}.toml")
    options = ["--species", "X", "--set", "k=3", "--duration", "3000", "--json", "--report", "page.html"]
    first = json.loads(run(["noise", *options, *ending]).stdout)
    page = read_page(Path("page.html"))
    program, *arguments = shlex.split(page.parts["command"])
    assert (program, first["method"]) == ("cellnoise", "simulation")
    assert json.loads(run(arguments).stdout) == first
    assert page.parts["inputs"].strip() == f"{ODD}.toml{digest(f'{ODD}.toml')}"
    assert "k = 3" in page.parts["model"]


def test_steady_has_its_probabilities_and_the_file_that_the_model_extends(run, model):
    cn.save(model.replace(name="plain", time_unit=None), "base.xml")
    Path("model.toml").write_text('source = "base.xml"')
    run("steady model.toml --probability 'X < 10' --report page.html")
    page = read_page(Path("page.html"))
    assert "10 of X (SD 3.16)" in page.parts["answer"]
    assert "P(X < 10) = 0.4579" in page.parts["answer"]  # Poisson
    assert digest("base.xml") in page.parts["inputs"]


def test_fit_names_the_files_in_its_sample_sheet(run, model):
    cn.save(model, "model.toml")
    counts = np.random.default_rng(1).poisson(6, 2000)
    np.savetxt("cells.csv", counts, fmt="%d", header="X", comments="")
    Path("sheet.csv").write_text("file,d\ncells.csv,2\n")
    run("fit model.toml sheet.csv --species X --free k --starts 1 --report page.html")
    page = read_page(Path("page.html"))
    assert f"k = {2 * counts.mean():.3g} (" in page.parts["answer"]
    assert page.parts["inputs"].split() == [
        name + digest(name) for name in ("model.toml", "sheet.csv", "cells.csv")
    ]
    assert "--seed" in page.parts["command"]


def test_anticorrelated_reporters_open_with_a_caution(run):
    first = np.random.default_rng(1).binomial(40, 0.5, 500)
    np.savetxt("cells.csv", np.c_[first, 40 - first], fmt="%d", delimiter=",", header="CFP,YFP", comments="")
    run("reporters cells.csv --resamples 200 --report page.html")
    page = read_page(Path("page.html"))
    assert "anticorrelated" in page.parts["alarm"]
    assert page.parts["answer"].strip().startswith(f"CFP has a mean of {first.mean():.3g},")


def test_landscape_names_its_files(run, cells):
    for table, name in zip(cells, ("flow.csv", "tracks.csv"), strict=True):
        table.to_csv(name, index=False)
    line = "landscape --flow flow.csv --tracks tracks.csv --growth equal --components 2 --resamples 100"
    run([*line.split(), "--value", NAME, "--seed", "1", "--report", "page.html"])
    page = read_page(Path("page.html"))
    assert page.parts["inputs"].split() == [name + digest(name) for name in ("flow.csv", "tracks.csv")]
    assert NAME in shlex.split(page.parts["command"])


def test_a_warning_on_the_way_is_in_the_page(run, monkeypatch):
    def warning(*arguments, **options):
        warnings.warn("amounts were rounded", stacklevel=1)
        return decompose(*arguments, **options)

    decompose = cn.decompose_noise
    monkeypatch.setattr(cn, "decompose_noise", warning)
    run("noise gene --species P --report page.html")
    assert "amounts were rounded" in read_page(Path("page.html")).parts["alarm"]


@pytest.mark.parametrize(
    "command", ["noise absent.toml", "steady absent.toml", "fit gene absent.csv", "landscape"]
)
@pytest.mark.parametrize(
    ("name", "message"), [("a.pdf", "end the name in .html"), ("no/a.html", "no folder")]
)
def test_the_destination_is_checked_first(command, name, message, run):
    assert message in run(f"{command} --report {name}", status=1).stderr
