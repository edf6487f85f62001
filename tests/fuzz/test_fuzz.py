"""Every input gives a result or a CellNoiseError, within a cap on time and memory."""

import random
from contextlib import suppress

import pytest

pytest.importorskip("resource")

from fuzz import targets
from fuzz.limits import capped

from cellnoise import CellNoiseError

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

QUICK_INPUTS = {
    "reaction_lines": 300,
    "formulas": 80,
    "model_files": 200,
    "durations": 200,
    "tables": 80,
    "flow_files": 200,
    "saved_results": 80,
    "options": 50,
}


@pytest.mark.parametrize("times", [1, pytest.param(12, marks=pytest.mark.slow)])
@pytest.mark.parametrize("target", QUICK_INPUTS)
def test_every_input_gives_a_result_or_a_message(target, times, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accepted = 0
    for seed in range(QUICK_INPUTS[target] * times):
        try:
            with capped(), suppress(CellNoiseError):
                getattr(targets, target)(random.Random(seed))
                accepted += 1
        except BaseException as error:
            error.add_note(f"seed {seed}; the input is in {tmp_path}")
            raise
    assert accepted, "no input got past the parser's first checks"
