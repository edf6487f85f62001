"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes and terminals")
ENDLESS = "simulate gene --until 1e13 --cells 20 --out runs.nc"
ANNOUNCING = """
import cellnoise.cli.progress_bar
cellnoise.cli.progress_bar._Bar.report = lambda *_: print("ready", flush=True)
main()
"""


@pytest.fixture
def start(tmp_path):
    """Start a command line, or a script that calls `main()` for it, in an empty folder."""
    started = []

    def start(line, script="main()", **streams):
        code = "from cellnoise.cli import main\n" + textwrap.dedent(script)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, "-c", code, *line.split()]
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **streams))
        return started[-1]

    # A test run in the background ignores Ctrl-C, and its children would too.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, earlier)
    for process in started:
        with process:
            process.kill()


def stop(process, number=signal.SIGINT):
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (128 + number, "")


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"numpy", "rich"}),
        ("noise gene --species P --plot noise.svg", {"xarray", "pandas"}),
        ("examples gene", {"numba", "xarray", "sympy", "scipy"}),
        ("simulate gene --until 1 --cells 20", {"matplotlib", "h5py", "libsbml", "antimony", "rich"}),
    ],
)
def test_a_command_imports_only_what_it_needs(start, line, unneeded):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    process = start(line, script)
    imported = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "typer" in imported
    assert not imported & unneeded


def test_the_package_runs_as_a_module_on_a_console_without_greek():
    command = [sys.executable, "-m", "cellnoise", "examples", "toggle"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"reactions" in done.stdout


@posix_only
def test_ctrl_c_stops_a_simulation(start, tmp_path):
    stop(start(ENDLESS, ANNOUNCING))
    assert not list(tmp_path.iterdir())


@posix_only
def test_ctrl_c_is_not_lost_in_a_callback_from_compiled_code(start):
    script = """
        import ctypes, time, cellnoise.examples

        @ctypes.CFUNCTYPE(None)
        def callback():
            print("ready", flush=True)
            time.sleep(600)

        def compile_for_ever():
            while True:
                callback()

        cellnoise.examples.example_names = compile_for_ever
        main()
    """
    stop(start("examples", script))


@posix_only
@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "runs.nc"), (signal.SIGTERM, "runs.csv")])
def test_stopping_while_saving_leaves_the_earlier_file(start, tmp_path, number, name):
    script = """
        import time, types
        from cellnoise.formats import result_csv, result_netcdf
        from cellnoise.runtime import progress

        def report_for_ever(stage, fraction):
            print("ready", flush=True)
            while True:
                time.sleep(0.01)
                progress.report(stage, fraction)

        result_csv.progress = result_netcdf.progress = types.SimpleNamespace(report=report_for_ever)
        result_netcdf._BYTES_IN_A_PIECE = 1000
        main()
    """
    (tmp_path / name).write_text("earlier")
    stop(start(f"simulate gene --until 1 --cells 20 --out {name}", script), number)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@posix_only
def test_a_closed_pipe_is_quiet_and_loses_no_file(start, tmp_path):
    process = start("simulate gene --until 1 --cells 1000 --json --out runs.csv")
    process.stdout.close()
    assert process.stderr.read() == ""
    assert (tmp_path / "runs.csv").exists()


@posix_only
def test_a_terminal_gets_a_bar_and_its_cursor_back(start, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    process = start(ENDLESS, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        text = b""
        while b"%" not in text:
            text += shown.read(4096) or pytest.fail("the command ended without a bar")
        process.send_signal(signal.SIGINT)
        while b"\x1b[?25h" not in text:
            text += shown.read(4096) or pytest.fail("the cursor was left hidden")
        assert process.wait(60) == 130
