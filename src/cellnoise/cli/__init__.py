"""The command line: a thin skin over the library, which each command imports only when it runs."""

import atexit
import gc
import io
import sys

from cellnoise.cli.interrupts import stopping_at_once


def main() -> None:
    """Run the `cellnoise` command."""
    atexit.register(gc.freeze)  # collecting the libraries' objects would only delay the exit
    gc.set_threshold(50_000)  # and so would walking them again and again while they are imported
    with stopping_at_once():
        from cellnoise.cli.app import app

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every console has ± or Greek letters
        app(prog_name="cellnoise")
