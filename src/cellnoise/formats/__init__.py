"""Reading and writing files: models as TOML, SBML or Antimony, and results."""

from typing import Any

from cellnoise.formats import model_files
from cellnoise.formats.model_files import load
from cellnoise.model import Model
from cellnoise.runtime.files import PathLike, as_path

__all__ = ["load", "load_result", "save"]


def save(thing: Any, path: PathLike) -> None:
    """Write a model (.toml, .xml or .sbml) or a result, in the format that the suffix names."""
    if isinstance(thing, Model):
        model_files.save_model(thing, as_path(path))
    else:
        from cellnoise.formats import results

        results.save_result(thing, path)


def load_result(path: PathLike) -> Any:
    """Read a result that `save` wrote."""
    from cellnoise.formats import results

    return results.load_result(path)
