"""Model files on disk: which format a name stands for, and how large a file may be."""

from pathlib import Path

from cellnoise.formats import toml
from cellnoise.model import Model
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, located
from cellnoise.runtime.files import PathLike, as_path, read_bytes, replacing

MAX_BYTES = 50_000_000

_NOT_TEXT = "the file is not UTF-8 text; save it with the UTF-8 encoding"
_FORMATS = {".toml": "TOML", ".xml": "SBML", ".sbml": "SBML", ".ant": "Antimony", ".txt": "Antimony"}


def load(path: PathLike, system_size: float | None = None) -> Model:
    """Read a model from TOML (.toml), SBML (.xml, .sbml) or Antimony (.ant, .txt).

    system_size: for SBML and Antimony, the number of molecules in one unit of the file's amounts. With
        concentrations in µM and a compartment of size 1, that is the number of molecules in 1 µM.
    """
    path = as_path(path)
    with located(path.name or str(path)):
        kind = _FORMATS.get(path.suffix.lower())
        if kind is None:
            raise ModelError(
                "a model file's name ends in .toml, .xml or .sbml (SBML), or .ant or .txt (Antimony)"
            )
        if system_size is not None:
            system_size = checks.positive("system_size", system_size)
        text = _read_text(path)
        if kind == "TOML":
            return toml.read(text, system_size, lambda source, size: _load_source(path.parent / source, size))
        from cellnoise.formats import antimony, sbml

        return sbml.read(text, system_size) if kind == "SBML" else antimony.read(text, system_size)


def save_model(model: Model, path: Path) -> None:
    """Write a model as TOML or SBML."""
    with located(path.name or str(path)):
        kind = _FORMATS.get(path.suffix.lower())
        if kind == "TOML":
            content = toml.write(model).encode()
        elif kind == "SBML":
            from cellnoise.formats import sbml

            content = sbml.write(model).encode()
        else:
            raise ModelError(
                "a model is saved as .toml, or as .xml or .sbml (SBML); use one of those endings"
            )
        if len(content) > MAX_BYTES:
            raise ModelError(
                f"the file would be larger than the limit of {MAX_BYTES / 1e6:g} MB for reading it"
            )
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _load_source(path: Path, system_size: float | None) -> Model:
    if _FORMATS.get(path.suffix.lower()) not in ("SBML", "Antimony"):
        raise ModelError(
            f"source must name an SBML (.xml, .sbml) or Antimony (.ant, .txt) file, got {path.name!r}"
        )
    return load(path, system_size)


def _read_text(path: Path) -> str:
    try:
        text = read_bytes(path, MAX_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ModelError(_NOT_TEXT) from None
    if "\0" in text:  # which would also end the text early for the libraries written in C++
        raise ModelError(_NOT_TEXT)
    return text
