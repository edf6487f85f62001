"""Where a command's result goes: the screen, a file, a figure and a report."""

from __future__ import annotations

import io
import os
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import cellnoise as cn
from cellnoise.cli.interrupts import writing
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.files import replacing

if TYPE_CHECKING:
    from cellnoise.cli.report import Report

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def check_destinations(out: Path | None, suffixes: Collection[str], plot: Path | None) -> None:
    """Refuse now what could not be written after the work."""
    for option, path, allowed in (("--out", out, suffixes), ("--plot", plot, FIGURE_SUFFIXES)):
        if path:
            check_destination(option, path, allowed)


def check_destination(option: str, path: Path, suffixes: Collection[str]) -> None:
    with located(f"{option} {path}"):
        _check_writable(path, suffixes)


def deliver(
    result: Any, show: Callable[[], None], out: Path | None, plot: Path | None, report: Report | None = None
) -> None:
    """Save, plot, report and show a result. Files come first, so that a closed pipe loses nothing."""
    try:
        if out:
            with progress_bar("saving"), writing():
                cn.save(result, out)
        if plot:
            with progress_bar("plotting"):
                _save_figure(result, plot)
        if report and report.path:
            with progress_bar("reporting"):
                _write(report.path, report.html(result).encode())
    except CellNoiseError:
        show()  # a full disk should not cost the figures and the seed as well
        raise
    show()


def print_json(data: Any) -> None:
    from cellnoise.formats.result_json import json_pieces

    sys.stdout.writelines(json_pieces(data))
    typer.echo()


def _check_writable(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise CellNoiseError(f"end the name in {' or '.join(suffixes)}")
    try:
        if not path.parent.is_dir():
            raise CellNoiseError(f"there is no folder {path.parent}; make it first")
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise CellNoiseError("this is a folder or a read-only file; choose another name")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise CellNoiseError(f"cannot write there: {error.strerror}") from None


def _save_figure(result: Any, path: Path) -> None:
    picture = io.BytesIO()
    cn.plot(result).savefig(picture, format=path.suffix[1:].lower(), dpi=200)
    _write(path, picture.getvalue())


def _write(path: Path, content: bytes) -> None:
    with writing(), replacing(path) as scratch:
        scratch.write_bytes(content)
