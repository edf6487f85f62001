"""`cellnoise examples`: the bundled models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.interrupts import writing
from cellnoise.cli.options import option
from cellnoise.cli.output import check_new_model, print_json, write_file
from cellnoise.runtime.errors import CellNoiseError


def examples(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The example to print or copy.")] = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, option("FILE", "Copy it to a new file: .toml, or .xml for SBML.")] = None,
) -> None:
    """List the bundled models, print one, or copy one to edit.

    \b
    cellnoise examples gene --out my-gene.toml
    """
    from cellnoise.examples import describe, example_names, example_path

    if name is None:
        if out:
            raise CellNoiseError(
                "name the example to copy, as in: cellnoise examples gene --out my-gene.toml"
            )
        descriptions = {example: describe(example) for example in example_names()}
        if as_json:
            print_json(descriptions)
        else:
            width = max(map(len, descriptions))
            typer.echo("\n".join(f"{example:<{width}}  {text}" for example, text in descriptions.items()))
        return
    if Path(name).suffix:
        raise CellNoiseError(f"{name!r} is not an example; print or convert a file with `cellnoise model`")
    text = example_path(name).read_text(encoding="utf-8")
    if out:
        _copy(name, text, out)
    if as_json:
        import tomllib

        print_json(tomllib.loads(text))
    else:
        typer.echo(f"Copied {name} to {out}" if out else text.rstrip())


def _copy(name: str, text: str, out: Path) -> None:
    check_new_model(out)
    if out.suffix.lower() == ".toml":
        write_file(out, text.encode())  # as it is, comments included
    else:
        with writing():
            cn.save(cn.example(name), out)
