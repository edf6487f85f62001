"""`--report`: what a command notes about its run, for the page that it writes at the end."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cellnoise.cli.output import check_destination

if TYPE_CHECKING:
    from cellnoise.model import Model

ReportFile = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Save a page with the answer, figures and checks: .html."),
]


class Report:
    """Made before the work, so that a bad destination costs nothing. Without a path it does nothing.

    `seed` is the one given or else a new one, which the command must use. `remarks` add to the answer.
    """

    def __init__(self, context: typer.Context, path: Path | None, seed: int | None) -> None:
        from cellnoise.runtime.seeds import resolve_seed

        if path:
            from cellnoise.report.page import REPORT_SUFFIXES

            check_destination("--report", path, REPORT_SUFFIXES)
        self.path, self.seed = path, resolve_seed(seed)
        self.remarks: list[str] = []
        self._arguments = ["cellnoise", *context.meta["arguments"]]
        if seed is None:  # anything after a bare -- would not count as an option
            at = self._arguments.index(str(context.info_name)) + 1
            at = at if "--" in self._arguments else len(self._arguments)
            self._arguments[at:at] = ["--seed", str(self.seed)]
        self._warnings: list[str] = context.meta["warnings"]
        self._checksums: dict[str, str] = {}
        self._model: Model | None = None

    def note_files(self, files: Iterable[Path | None]) -> None:
        """Call this as soon as they are read: they may be edited during a long run."""
        if self.path:
            from cellnoise.report.provenance import checksum

            self._checksums |= {str(file): checksum(file) for file in files if file}

    def note_model(self, argument: str, model: Model) -> None:
        """The model as it is run, and the files that it came from unless it is an example."""
        from cellnoise.examples import example_names

        self._model = model
        if self.path and argument not in example_names():
            self.note_files([Path(argument), _source_of(Path(argument))])

    def html(self, result: Any) -> str:
        from cellnoise.report.page import page_html
        from cellnoise.report.provenance import Provenance

        provenance = Provenance(self._checksums, self._model, self._arguments, self._warnings)
        return page_html(result, provenance, self.remarks)


def _source_of(file: Path) -> Path | None:
    """The SBML or Antimony file that a TOML model extends."""
    if file.suffix.lower() == ".toml" and file.is_file():
        with suppress(KeyError):
            return file.parent / str(tomllib.loads(file.read_text(encoding="utf-8-sig"))["source"])
    return None
