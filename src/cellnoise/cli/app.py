"""The list of commands, and how their errors are shown."""

import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cellnoise.cli.autocorrelation import autocorrelation
from cellnoise.cli.diffusion import diffusion
from cellnoise.cli.examples import examples
from cellnoise.cli.fit import fit
from cellnoise.cli.fixed_points import fixed_points
from cellnoise.cli.flow import flow
from cellnoise.cli.groups import with_groups_spread
from cellnoise.cli.growth import growth
from cellnoise.cli.landscape import landscape
from cellnoise.cli.model import model
from cellnoise.cli.noise import noise
from cellnoise.cli.reporters import reporters
from cellnoise.cli.response import response
from cellnoise.cli.saved import compare, show
from cellnoise.cli.sensitivity import sensitivity
from cellnoise.cli.simulate import simulate
from cellnoise.cli.spelling import as_options
from cellnoise.cli.steady import steady
from cellnoise.cli.sweep import sweep
from cellnoise.cli.switching import switching
from cellnoise.cli.tracks import tracks
from cellnoise.cli.two_state import two_state
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.version import __version__


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta.update(arguments=list(args), warnings=[])  # for a report
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        def tell(kind: str, message: object) -> None:
            command = self.commands.get(ctx.invoked_subcommand)
            options = [option for part in (command.params if command else ()) for option in part.opts]
            text = as_options(str(message), options)
            ctx.meta["warnings"].append(text)
            typer.echo(f"{kind}: {text}", err=True)

        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell("Warning", message)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Typer ends quietly
        except (CellNoiseError, OSError) as error:
            message = str(error)
        except MemoryError:
            message = "out of memory; ask for fewer cells, times or species"
        tell("Error", message)
        raise typer.Exit(1)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain text starts sooner, and cannot take a user's brackets for markup
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    simulate,
    noise,
    steady,
    switching,
    fixed_points,
    autocorrelation,
    response,
    reporters,
    flow,
    fit,
    compare,
    sensitivity,
    sweep,
    tracks,
    diffusion,
    growth,
    landscape,
    two_state,
    show,
    model,
    examples,
):
    app.command()(with_groups_spread(_command))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cellnoise {__version__}")
        raise typer.Exit


@app.callback()
def cellnoise(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Why genetically identical cells differ: noise, steady states and switching rates.

    \b
    Try: cellnoise noise gene --species P --fluctuate v0:cv=1,tau=1000
    """
