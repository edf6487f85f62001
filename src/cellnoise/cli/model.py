"""`cellnoise model`: a model as it was read."""

from pathlib import Path
from typing import Annotated

import typer

import cellnoise as cn
from cellnoise.cli.interrupts import writing
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import check_new_model


def model(
    *,
    model: ModelOptions,
    out: Annotated[Path | None, option("FILE", "Save it as a new file: .toml, or .xml for SBML.")] = None,
) -> None:
    """Print a model as it was read, or convert its file.

    \b
    cellnoise model downloaded.xml --out editable.toml
    """
    from cellnoise.formats import toml

    if not out:
        typer.echo(toml.write(model.build()).rstrip())
        return
    check_new_model(out)
    network = model.build()
    with writing():
        cn.save(network, out)
    typer.echo(f"Saved {model.model} as {out}")
