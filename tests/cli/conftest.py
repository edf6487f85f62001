import pytest
from typer.testing import CliRunner

from cellnoise.cli.app import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and expect an exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
