"""Threads, progress and safe writing."""

import time

import pytest

from cellnoise import CellNoiseError
from cellnoise.runtime import progress
from cellnoise.runtime.errors import suggestion
from cellnoise.runtime.files import replacing
from cellnoise.runtime.threads import run_tasks


def test_one_failed_task_stops_the_others():
    def endless(tick):
        while True:
            tick(0.0)
            time.sleep(0.001)

    def failing(tick):
        raise CellNoiseError("the cause")

    with pytest.raises(CellNoiseError, match="the cause"):
        run_tasks("Work", [endless, failing, endless], threads=2)


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_order_and_progress_reaches_its_share(threads):
    heard = []
    with progress.listening(lambda *report: heard.append(report)), progress.part("Whole", 0.5, 0.75):
        results = run_tasks("Part", [lambda tick, n=n: tick(1.0) or n for n in range(5)], threads)
    assert results == list(range(5))
    assert heard[-1] == ("Whole", 0.75)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "runs.csv").write_text("old")

    def write():
        with replacing(target) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("runs.csv", "old")]


def test_a_letter_typed_for_a_digit_is_recognised():
    assert suggestion("vo", ["k0", "v0", "v1"]) == "did you mean 'v0'?"
