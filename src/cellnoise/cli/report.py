"""`--report`: what a command notes about its run, for the page that it writes at the end."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cellnoise.cli.options import Seed, option
from cellnoise.cli.output import Output, write_file
from cellnoise.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cellnoise.cli.models import ModelOptions
    from cellnoise.model import Model


@dataclass
class ReportedOutput(Output):
    """The command must use `rng`, which is the seed given or a new one. `remarks` add to the answer."""

    report: Annotated[Path | None, option("FILE", "Save a page of the answer and its checks: .html.")] = None
    seed: Seed = None
    context: typer.Context = field(kw_only=True)

    def __post_init__(self) -> None:
        from cellnoise.runtime.seeds import resolve_seed

        super().__post_init__()
        self.rng = resolve_seed(self.seed)
        self.remarks: list[str] = []
        self._checksums: dict[str, str] = {}
        self._model: Model | None = None

    def reads(self, *files: Path | None) -> None:
        """Their checksums are taken now, since they may be edited during a long run."""
        super().reads(*files)
        if self.report:
            from cellnoise.report.provenance import checksum

            for file in files:
                if file and str(file) not in self._checksums:
                    self._checksums[str(file)] = checksum(file)

    def build(self, model: ModelOptions) -> Model:
        """Build the model, and note it and its files."""
        self._model = model.build()
        if self.report:
            self.reads(*model.files())
        return self._model

    def _destinations(self) -> dict[str, tuple[Path | None, Collection[str]]]:
        if not self.report:
            return super()._destinations()
        from cellnoise.report.page import REPORT_SUFFIXES

        return super()._destinations() | {"--report": (self.report, REPORT_SUFFIXES)}

    def _write(self, result: Any, figure: Callable[[Any], Figure] | None) -> None:
        super()._write(result, figure)
        if self.report:
            from cellnoise.report.page import page_html
            from cellnoise.report.provenance import Provenance

            with progress_bar("reporting"):
                run = Provenance(self._checksums, self._model, self._command(), self.context.meta["warnings"])
                write_file(self.report, page_html(result, run, self.remarks).encode())

    def _command(self) -> list[str]:
        """The words as they were typed, with the seed if there was none."""
        words = ["cellnoise", *self.context.meta["arguments"]]
        if self.seed is None:  # anything after a bare -- would not count as an option
            at = words.index(str(self.context.info_name)) + 1 if "--" in words else len(words)
            words[at:at] = ["--seed", str(self.rng)]
        return words
