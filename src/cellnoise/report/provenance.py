"""What is needed to repeat a run."""

from __future__ import annotations

import hashlib
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellnoise.report.content import Table
from cellnoise.runtime.errors import CellNoiseError, ModelError
from cellnoise.runtime.files import PathLike
from cellnoise.runtime.version import __version__

if TYPE_CHECKING:
    from cellnoise.model import Model

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "xarray", "matplotlib")


@dataclass(frozen=True)
class Provenance:
    """`checksums` is keyed by file name, and `warnings` are those given on the way."""

    checksums: Mapping[str, str]
    model: Model | None = None
    arguments: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def command(self) -> list[str]:
        """Its words, quoted for a POSIX shell."""
        return [shlex.quote(argument) for argument in self.arguments]

    def model_text(self) -> str:
        from cellnoise.formats import toml

        try:
            return toml.write(self.model) if self.model else ""
        except ModelError as error:
            return f"# The model cannot be written as TOML: {error}"


def checksum(path: PathLike) -> str:
    """SHA-256. A pipe has none, since reading it would take its content away."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            return "none: not a regular file"
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise CellNoiseError(f"{path}: cannot read the file: {error.strerror}") from None


def versions(result: Any) -> Table:
    """Of what is installed, which need not be what made a result that was loaded."""
    rows = [["cellnoise", __version__]]
    if (maker := getattr(result, "version", __version__)) != __version__:
        rows.append(["result made by cellnoise", str(maker)])
    rows.append(["Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"])
    return Table([*rows, *([name, version(name)] for name in _LIBRARIES)], title="Versions")


def settings_table(settings: Mapping[str, Any]) -> Table:
    rows = [
        [name.replace("_", " "), _setting(name, value)] for name, value in settings.items() if name != "note"
    ]
    return Table(rows, title="How it was found")


def _setting(name: str, value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} = {_setting(name, part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(_setting(name, part) for part in value)
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int and "seed" not in name else str(value)
