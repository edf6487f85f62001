"""The manual is true: its code runs, its commands exist and its links lead somewhere."""

import inspect
import re
import shlex
from functools import cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
import typer
from fcs_files import fcs
from markdown_it import MarkdownIt

import cellnoise as cn
from cellnoise.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
COMMANDS = typer.main.get_command(app).commands
SKIP = "<!-- not run:"  # just above a block, with the reason
DEAR = re.compile("tutorial|cluster|diffusion|fitting|landscape|steady-approximations")


@cache
def blocks(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def spans(tokens, *kinds):
    return [span for token in tokens for span in token.children or () if span.type in kinds]


def python_of(page):
    """Blocks are padded, so that a traceback shows the page's own lines."""
    tokens = blocks(PAGES[page])
    return [
        "\n" * (token.map[0] + 1) + token.content
        for before, token in zip([tokens[0], *tokens], tokens, strict=False)
        if token.type == "fence" and token.info == "python" and not before.content.startswith(SKIP)
    ]


def write_reporters():
    rng = np.random.default_rng(1)
    level = rng.gamma(16, 20, 250)
    pd.DataFrame({"CFP": rng.poisson(level), "YFP": rng.poisson(level)}).to_csv("cells.csv", index=False)


def write_flow():
    rng = np.random.default_rng(1)
    logs = {"FSC-H": 2.5, "SSC-H": 2.0, "FL1-H": rng.choice([1.0, 2.5], 2000)}
    Path("sample.fcs").write_bytes(fcs({name: 10 ** rng.normal(at, 0.1, 2000) for name, at in logs.items()}))


def write_tracks():
    rows = pd.MultiIndex.from_product([[1, 2], range(3), range(10)], names=["fov", "trackid", "frame"])
    pd.DataFrame({"GFP": np.random.default_rng(1).gamma(50, 2, len(rows))}, rows).to_csv("cells.csv")


def write_experiment():
    made = cn.landscape_demo(events=20_000, rng=1)
    Path("steady.fcs").write_bytes(fcs({"FL1-H": made.intensities}))
    Path("sorted.fcs").write_bytes(fcs({"FL1-H": made.intensities[made.intensities > 500]}))
    tracks = made.tracks
    ids = {"cell": tracks.piece, "parent": tracks.parent[tracks.piece]}
    frames = np.rint(tracks.in_unit("min").time / 15)
    pd.DataFrame({**ids, "frame": frames, "GFP": tracks.value}).to_csv("cells.csv", index=False)


USERS_FILES = {
    "diffusion.md": write_experiment,
    "flow.md": write_flow,
    "landscape.md": write_experiment,
    "measured.md": write_reporters,
    "tracks.md": write_tracks,
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=pytest.mark.slow if DEAR.match(page) else [])
        for page in PAGES
        if python_of(page)
    ],
)
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page in USERS_FILES:
        USERS_FILES[page]()
    names = {"__name__": "__main__"}
    for code in python_of(page):
        exec(compile(code, PAGES[page], "exec"), names)


def command_lines(texts):
    """The words after each `cellnoise` that starts a shell command."""
    for text in texts:
        for line in re.findall(r"(?:^|\$ |python -m |&& )cellnoise (.+)", text.replace("\\\n", " "), re.M):
            words = shlex.split(line, comments=True)
            yield list(takewhile(lambda word: word not in ("|", ">", "&", "&&"), words))


def options_of(name):
    return {option for part in COMMANDS[name].params for option in (*part.opts, *part.secondary_opts)}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-zA-Z][\w-]*", text))


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    tokens = blocks(PAGES[page])
    shell = [token.content for token in tokens if token.type == "fence" and token.info != "python"]
    for name, *words in command_lines(shell):
        assert name in COMMANDS
        COMMANDS[name].make_context(name, words)  # parses a whole line, and runs nothing
    for name, *words in command_lines(span.content for span in spans(tokens, "code_inline")):
        if name not in ("--help", "--version"):
            assert name in COMMANDS
            assert options_in(" ".join(words)) <= {"--help", *options_of(name)}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_described_with_all_of_its_options(name):
    text = PAGES["commands.md"].read_text("utf-8")
    sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", text, re.M))
    own = sections[f"`{name}`"]
    assert options_in(own) <= options_of(name)
    for part in COMMANDS[name].params:
        if part.param_type_name == "option":
            assert {*part.opts, *part.secondary_opts} & options_in(text), part.opts


def anchors(path):
    tokens = blocks(path)
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    found = spans(blocks(PAGES[page]), "link_open", "image")
    return [urlsplit(span.attrs.get("href") or span.attrs["src"]) for span in found]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_images_resolve(page):
    for link in links(page):
        if not link.scheme:
            target = PAGES[page].parent / (link.path or page)
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_lists_every_page():
    assert set(PAGES) - {Path(link.path).name for link in links("README.md")} == {"README.md"}


def test_the_python_reference_has_every_public_name_and_no_other():
    listed = re.findall(r"^\| \[`(\w+)", PAGES["python.md"].read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(cn.__all__)


def test_the_python_reference_names_real_arguments():
    text = PAGES["python.md"].read_text("utf-8")
    calls = re.findall(r"^\| \[`(\w+)\((.*?)\)`", text, re.M)
    assert calls
    for name, arguments in calls:
        shown = re.findall(r"\w+", arguments)
        assert shown == list(inspect.signature(getattr(cn, name)).parameters)[: len(shown)], name
