from pathlib import Path

import pytest
from formats.sbml_text import document, reaction, species

from cellnoise.cli.spelling import as_options

OPTIONS = ["--method", "--window", "--max-events", "--system-size", "--cells", "--step"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("use method='langevin' or 'ode'", "use --method langevin or ode"),
        ("average over with window=(start, end)", "average over with --window START,END"),
        ("the cell's slow; raise max_events from 1e+08", "the cell's slow; raise --max-events from 1e+08"),
        ("give system_size, or system_size=1.", "give --system-size, or --system-size 1."),
        ("step=1e-12 needs more; ask for cells=2", "--step 1e-12 needs more; ask for --cells 2"),
    ],
)
def test_arguments_become_options(message, expected):
    assert as_options(message, OPTIONS) == expected
    assert as_options(message, []) == message


@pytest.mark.parametrize(
    "message",
    [
        "unknown name 'system_size'\n    k*system_size\n      ^^^",
        "system_size.toml: cannot read max_events/a.xml",
        "record fewer cells, or take a shorter step",
    ],
)
def test_the_users_text_and_plain_words_stay(message):
    assert as_options(message, OPTIONS) == message


@pytest.mark.filterwarnings("default::UserWarning")
def test_errors_and_warnings_name_the_option(run):
    Path("molar.xml").write_text(document(reaction("A ->", "A"), [species("A", 0.013)]))
    assert "give --system-size," in run("simulate molar.xml --until 1", 1).output
    printed = run("simulate molar.xml --until 1 --method ode --system-size 100").output
    assert printed.startswith("Warning: --system-size 100 rounds the initial count of A from 1.3 to 1\n")
