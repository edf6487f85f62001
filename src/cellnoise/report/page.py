"""The report: one file, with its figures inside it, no scripts and no links."""

from __future__ import annotations

import base64
import io
import os
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellnoise.plots import plot
from cellnoise.report.content import Check, Findings, Picture
from cellnoise.report.findings import findings_of
from cellnoise.report.provenance import Provenance, checksum, settings_table, versions
from cellnoise.report.rendering import render
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.files import PathLike, replacing

if TYPE_CHECKING:
    from cellnoise.model import Model

REPORT_SUFFIXES = (".html", ".htm")

_DOTS_PER_INCH, _CSS_PIXELS_PER_INCH = 160, 100


def save_report(
    result: Any, path: PathLike, *, model: Model | None = None, inputs: PathLike | Iterable[PathLike] = ()
) -> None:
    """Write a page about the result of `decompose_noise`, `steady_state`, `fit` or `sweep`, or a `Landscape`.

    model: the model that was used, to be included as TOML.
    inputs: the files that were read, to be listed with their checksums.
    """
    from cellnoise.model import Model

    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in REPORT_SUFFIXES:
        raise CellNoiseError(f"cannot save a report as {reprlib.repr(path)}; end the name in .html")
    if not isinstance(model, Model | None):
        raise CellNoiseError(f"model must be a Model, got {reprlib.repr(model)}")
    files = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise CellNoiseError(f"inputs must be the names of files, got {reprlib.repr(inputs)}")
    html = page_html(result, Provenance({str(file): checksum(file) for file in files}, model))
    with replacing(path) as scratch:
        scratch.write_bytes(html.encode())


def page_html(result: Any, provenance: Provenance, remarks: Iterable[str] = ()) -> str:
    """`remarks` are further sentences of the answer."""
    found = _findings(result)
    found.answer += remarks
    found.checks += [Check("warning", False, text) for text in dict.fromkeys(provenance.warnings)]
    return render(
        "page.html",
        found=found,
        images=[_image(picture) for picture in found.pictures],
        provenance=provenance,
        model_text=provenance.model_text(),
        facts=[settings_table(found.settings), versions(result)],
    )


def _findings(result: Any) -> Findings:
    if found := findings_of(result):
        return found
    raise CellNoiseError(
        "a report is of a Landscape or of the result of decompose_noise, steady_state, fit or sweep, "
        f"got {type(result).__name__}; keep other results with save and plot"
    )


def _image(picture: Picture) -> dict[str, Any]:
    figure, png = plot(picture.subject), io.BytesIO()
    figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    width, height = (figure.get_size_inches() * _CSS_PIXELS_PER_INCH).round().astype(int)
    data = base64.b64encode(png.getvalue()).decode()
    return {"data": data, "width": width, "height": height, "caption": picture.caption}
