import json
from collections import defaultdict
from pathlib import Path

import pytest
import typer

from cellnoise.cli.app import app

COMMANDS = typer.main.get_command(app).commands
MANY_MEANINGS = {"channel", "growth", "max-events", "method", "rtol", "species", "start", "threshold", "time"}
MANY_MEANINGS |= {"times", "until", "out"}  # the last lists each command's own suffixes


def test_an_option_has_one_help():
    helps = defaultdict(set)
    for command in COMMANDS.values():
        for part in command.params:
            if part.param_type_name == "option":
                helps[part.opts[0].removeprefix("--")].add(part.help)
    assert {name for name, texts in helps.items() if len(texts) > 1} == MANY_MEANINGS


@pytest.mark.parametrize(
    "line",
    [
        "sweep gene --species P --table in.csv",
        "fit gene in.csv",
        "fit gene other.csv --blank in.csv",
        "flow in.csv --channel X",
        "reporters in.csv",
        "tracks other.csv --edges in.csv",
        "diffusion in.csv",
        "growth in.csv",
        "two-state in.csv",
        "landscape --demo --measured in.csv",
        "show in.csv",
    ],
)
def test_no_command_replaces_its_input(run, line):
    Path("in.csv").write_text("d1\n0.001\n")
    Path("link.csv").hardlink_to("in.csv")
    assert "--out link.csv would replace an input" in run(f"{line} --out link.csv", 1).stderr
    assert Path("in.csv").read_text() == "d1\n0.001\n"


def test_a_count_may_have_an_exponent(run):
    assert "20 cells" in run("response gene 'P >= 5' --cells 2e1").stdout
    assert json.loads(run("steady birth-death --max-states 1e5 --json").stdout)["method"] == "direct"
    assert "--max-states: expected a number" in run("steady birth-death --max-states lots", 1).stderr


def test_the_list_of_commands_cuts_no_summary_short(run):
    assert "..." not in run("--help").stdout.partition("Commands:")[2]
