"""Every input gives a result or a CellNoiseError, within a cap on time and memory."""

import importlib.util
import random
from contextlib import suppress

import pytest

pytest.importorskip("resource")

from fuzz import commands, exchange, results, targets
from fuzz.limits import capped

import cellnoise as cn
from cellnoise.formats.results import Result

pytestmark = pytest.mark.filterwarnings(
    "error::pytest.PytestUnraisableExceptionWarning", "ignore:system_size=.* rounds"
)

# How many inputs each target gets in the quick suite, and in the slow one.
INPUTS = {
    targets.reaction_lines: (200, 3600),
    targets.formulas: (50, 1000),
    targets.model_files: (150, 2400),
    targets.durations: (100, 2400),
    targets.tables: (80, 1000),
    targets.flow_files: (150, 2400),
    exchange.sbml_files: (80, 3000),
    exchange.antimony_files: (0, 100),
    results.saved_results: (60, 1500),
    results.saved_analyses: (0, 1000),
    commands.options: (40, 800),
    commands.analysis_options: (0, 200),
}
CASES = [
    pytest.param(target, count, marks=marks, id=f"{target.__name__}-{count}")
    for target, counts in INPUTS.items()
    for count, marks in zip(counts, [(), pytest.mark.slow], strict=True)
    if count
]


@pytest.mark.parametrize(("target", "count"), CASES)
def test_every_input_gives_a_result_or_a_message(target, count, tmp_path, monkeypatch):
    if target is exchange.antimony_files and not importlib.util.find_spec("antimony"):
        pytest.skip("antimony is not installed")
    monkeypatch.chdir(tmp_path)
    accepted = 0
    for seed in range(count):
        try:
            with capped(), suppress(cn.CellNoiseError):
                target(random.Random(seed))
                accepted += 1
        except BaseException as error:
            error.add_note(f"seed {seed}; the input is in {tmp_path}")
            raise
    assert accepted, "no input got past the parser's first checks"


def test_every_kind_of_result_is_among_the_inputs():
    public = {name: getattr(cn, name) for name in cn.__all__}
    kinds = {name for name, kind in public.items() if isinstance(kind, type) and issubclass(kind, Result)}
    assert kinds <= {*results.QUICK, *results.COSTLY}
