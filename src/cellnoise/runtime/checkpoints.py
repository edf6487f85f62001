"""The finished parts of a long job, kept in a folder so that a rerun can take it up.

A part is a zip file, whose checksums show damage. It holds the settings and the seed of the job that made
it, a JSON outline of its content and the bytes of its arrays. Nothing in it is ever run.
"""

import json
import math
import os
import reprlib
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.files import PathLike, replacing
from cellnoise.runtime.fingerprints import fingerprint, is_shown
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.version import __version__

FORMAT_VERSION = 1
_MOST_DIFFERENCES = 4
_REMEDY = "go back to those settings, or choose another folder"


def seed_for(folder: PathLike | None, rng: Seed) -> int:
    """The seed that is given, or else that of the parts in the folder, or else a new one."""
    if rng is None and isinstance(folder, str | os.PathLike):
        for label in filter(None, map(_label, Path(folder).glob("part-*.zip"))):
            return resolve_seed(label.get("seed"))
    return resolve_seed(rng)


class Checkpoint:
    """A folder of parts that all come from the same settings and seed."""

    def __init__(self, folder: PathLike, settings: Mapping[str, Any], seed: int) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise CellNoiseError(f"checkpoint must be the name of a folder, got {reprlib.repr(folder)}")
        self._folder = Path(folder)
        with located(f"checkpoint {folder}"):
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self._folder).close()
            except OSError as error:
                raise CellNoiseError(f"cannot use this as a folder: {error.strerror}") from None
            labels = {
                path.stem.removeprefix("part-"): _label(path) for path in self._folder.glob("part-*.zip")
            }
            found = [label for label in labels.values() if label]
            for label in found:
                _check_format(label)
            settings = {"cellnoise's version": __version__, **settings}
            self._label: dict[str, Any] = {
                "format": FORMAT_VERSION,
                "seed": seed,
                "settings": {name: fingerprint(value) for name, value in settings.items()},
            }
            for label in found:
                self._check_same(label)
        self.names = frozenset(name for name, label in labels.items() if label)

    def save(self, name: str, content: Any) -> None:
        """Keep numbers, text and arrays, and lists, tuples and dicts of them."""
        arrays: list[bytes] = []
        outline = json.dumps([name, _outline(content, arrays)])
        with replacing(self._path(name)) as scratch, zipfile.ZipFile(scratch, "w") as file:
            file.writestr("label.json", json.dumps(self._label))
            file.writestr("outline.json", outline)
            file.writestr("arrays", b"".join(arrays))

    def load(self, name: str) -> Any:
        """What was saved under a name, or None if that is missing or damaged."""
        try:
            with zipfile.ZipFile(self._path(name)) as file:
                label = json.loads(file.read("label.json"))
                saved_as, outline = json.loads(file.read("outline.json"))
                content = _Arrays(file.read("arrays")).filled(outline)
        except MemoryError:
            raise
        except Exception:  # a damaged zip file can raise almost anything
            return None
        with located(f"checkpoint {self._folder}"):
            self._check_same(label)  # another run may have written here since
        return content if saved_as == name else None

    def contents(self) -> Iterator[Any]:
        """Every sound part that was there at the start."""
        return (content for name in sorted(self.names) if (content := self.load(name)) is not None)

    def _path(self, name: str) -> Path:
        return self._folder / f"part-{name}.zip"

    def _check_same(self, label: dict[str, Any]) -> None:
        then, now = ({**one["settings"], "the seed": str(one["seed"])} for one in (label, self._label))
        changes = [
            _change(name, then.get(name), now.get(name))
            for name in now | then
            if then.get(name) != now.get(name)
        ]
        if changes:
            more = len(changes) - _MOST_DIFFERENCES
            listed = "; ".join(changes[:_MOST_DIFFERENCES]) + f"; and {more} more" * (more > 0)
            raise CellNoiseError(f"it holds parts of another run ({listed}); {_REMEDY}")


def _change(name: str, then: str | None, now: str | None) -> str:
    if then is None or now is None:
        return f"{name} was {'not there' if then is None else 'there and is now gone'}"
    return f"{name} was {then} and is now {now}" if is_shown(then) and is_shown(now) else f"{name} changed"


def _label(path: Path) -> dict[str, Any] | None:
    try:
        with zipfile.ZipFile(path) as file:
            label: dict[str, Any] = json.loads(file.read("label.json"))
        return label if "format" in label else None
    except Exception:
        return None


def _check_format(label: dict[str, Any]) -> None:
    if label["format"] != FORMAT_VERSION:
        raise CellNoiseError(
            f"its parts have format {label['format']}, and cellnoise {__version__} reads format "
            f"{FORMAT_VERSION}; finish the run with the version that began it, or choose another folder"
        )


def _outline(value: Any, arrays: list[bytes]) -> Any:
    """JSON in which every list starts with its kind. The bytes of arrays are added to `arrays`."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject and not value.dtype.names:
        array = np.asarray(value)
        arrays.append(array.tobytes())
        return ["array", array.dtype.str, array.shape, isinstance(value, np.generic)]
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return ["dict", *(_outline(part, arrays) for pair in value.items() for part in pair)]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", *(_outline(part, arrays) for part in value)]
    raise CellNoiseError(
        f"a checkpoint keeps numbers, text and arrays, but a result has {reprlib.repr(value)}"
    )


class _Arrays:
    """Reads arrays back in the order in which they were outlined."""

    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0

    def filled(self, outline: Any) -> Any:
        if not isinstance(outline, list):
            return outline
        kind, *parts = outline
        if kind == "array":
            dtype, shape, is_scalar = parts
            array = np.frombuffer(self._content, dtype, math.prod(shape), self._place).reshape(shape)
            self._place += array.nbytes
            return array[()] if is_scalar else array.copy()
        parts = list(map(self.filled, parts))
        if kind == "dict":
            return dict(zip(parts[::2], parts[1::2], strict=True))
        return parts if kind == "list" else tuple(parts)
