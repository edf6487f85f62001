"""A progress bar on a terminal's standard error, for work that lasts."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cellnoise.cli.interrupts import before_stopping, stop_if_asked
from cellnoise.runtime.progress import listening

QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(stage: str) -> Iterator[None]:
    """Show what the library reports inside, and `stage` until it reports anything."""
    bar = _Bar(stage)
    with before_stopping(bar.close), listening(bar.report):
        yield


class _Bar(threading.Thread):
    """Drawn from its own thread, so that it also moves while the main one compiles."""

    def __init__(self, stage: str) -> None:
        super().__init__(daemon=True)
        self._latest: tuple[str, float | None] = (stage, None)
        self._closed = threading.Event()
        self.start()

    def report(self, stage: str, fraction: float | None) -> None:
        stop_if_asked()
        self._latest = (stage, fraction)

    def close(self) -> None:
        self._closed.set()
        self.join()

    def run(self) -> None:
        if self._closed.wait(QUIET_SECONDS) or not sys.stderr.isatty():
            return
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as display:
            shown = None
            while not self._closed.wait(0.1):
                stage, fraction = self._latest
                if shown != (stage, fraction is None):
                    shown = (stage, fraction is None)
                    for finished in display.task_ids:
                        display.remove_task(finished)
                    task = display.add_task(stage, total=None if fraction is None else 1)
                display.update(task, completed=fraction, refresh=True)
