"""The command line: a thin skin over the library, which each command imports only when it runs."""

import io
import sys

from cellnoise.cli.interrupts import stopping_at_once


def main() -> None:
    """Run the `cellnoise` command."""
    with stopping_at_once():
        from cellnoise.cli.app import app

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every console has ± or Greek letters
        app(prog_name="cellnoise")
