import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from cellnoise.cli.app import app

gc.set_threshold(50_000)  # Numba makes many objects as it compiles, and the collector would walk them often

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of public files that are not part of the project."""
    folder = os.environ.get("CELLNOISE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CELLNOISE_TEST_DATA to the folder of public test files")
    return Path(folder)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and expect an exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
