"""Where a command's result goes: the screen, a file and a figure."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cellnoise as cn
from cellnoise.cli.interrupts import writing
from cellnoise.cli.options import Json, Plot, option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURE_SUFFIXES = (".png", ".pdf", ".svg")

DatasetFile = Annotated[Path | None, option("FILE", "Save the result: .nc or .csv.")]


@dataclass
class Output:
    """Made before the work, so that what could not be written is refused at once."""

    as_json: Json = False
    out: Annotated[Path | None, option("FILE", "Save the result: .nc, .csv or .json.")] = None
    plot: Plot = None

    def __post_init__(self) -> None:
        for name, (path, suffixes) in self._destinations().items():
            if path:
                check_destination(name, path, suffixes)

    def reads(self, *files: Path | None) -> None:
        """Name the command's inputs, which nothing may then replace."""
        present = [file for file in files if file and os.path.exists(file)]  # noqa: PTH110 (never raises)
        for name, (path, _) in self._destinations().items():
            if path and path.exists() and any(map(path.samefile, present)):
                raise CellNoiseError(f"{name} {path} would replace an input; choose another name")

    def deliver(
        self,
        result: Any,
        text: Callable[[Any], str] = str,
        *,
        data: Callable[[Any], Any] | None = None,
        figure: Callable[[Any], Figure] | None = None,
    ) -> None:
        """Save, plot and print a result. Files come first, so that a closed pipe loses nothing.

        text, data, figure: what makes its summary, its JSON and its plot.
        """

        def show() -> None:
            if self.as_json:
                print_json((data or _data)(result))
            else:
                typer.echo(text(result))

        try:
            self._write(result, figure)
        except Exception:
            show()  # a full disk or a failed plot should not cost the figures and the seed as well
            raise
        show()

    def _destinations(self) -> dict[str, tuple[Path | None, Collection[str]]]:
        from cellnoise.formats.results import RESULT_SUFFIXES

        return {"--out": (self.out, RESULT_SUFFIXES), "--plot": (self.plot, _FIGURE_SUFFIXES)}

    def _write(self, result: Any, figure: Callable[[Any], Figure] | None) -> None:
        if self.out:
            with progress_bar("saving"), writing():
                cn.save(result, self.out)
        if self.plot:
            with progress_bar("plotting"):
                picture = io.BytesIO()
                (figure or cn.plot)(result).savefig(picture, format=self.plot.suffix[1:].lower(), dpi=200)
                write_file(self.plot, picture.getvalue())


@dataclass
class DatasetOutput(Output):
    """For a command whose result is a Dataset."""

    out: DatasetFile = None

    def _destinations(self) -> dict[str, tuple[Path | None, Collection[str]]]:
        from cellnoise.formats.results import DATASET_SUFFIXES

        return super()._destinations() | {"--out": (self.out, DATASET_SUFFIXES)}


def check_destination(name: str, path: Path, suffixes: Collection[str]) -> None:
    """Refuse a file that the option `name` could not write."""
    with located(f"{name} {path}"):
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


def check_new_model(path: Path) -> None:
    check_destination("--out", path, (".toml", ".xml", ".sbml"))
    if path.exists():  # it may be an earlier copy, with the user's edits
        raise CellNoiseError(f"--out {path}: the file exists; remove it or choose another name")


def write_file(path: Path, content: bytes) -> None:
    with writing(), replacing(path) as scratch:
        scratch.write_bytes(content)


def print_json(data: Any) -> None:
    from cellnoise.formats.result_json import json_pieces

    for piece in json_pieces(data):
        print(piece, end="")
    typer.echo()


def _data(result: Any) -> Any:
    return result.to_dict(data="array") if hasattr(result, "data_vars") else result.to_dict()
