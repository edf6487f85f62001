"""The models that come with cellnoise. Each is a commented TOML file to copy and change."""

from pathlib import Path

from cellnoise.formats import load
from cellnoise.model import Model
from cellnoise.runtime import checks

__all__ = ["describe", "example", "example_names", "example_path"]

_FOLDER = Path(__file__).parent


def example(name: str) -> Model:
    """A bundled model, such as "gene" or "toggle". `example_names` lists them."""
    return load(example_path(name))


def example_names() -> tuple[str, ...]:
    """The names of the bundled models."""
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def example_path(name: str) -> Path:
    """Where a bundled model's file is."""
    return _FOLDER / f"{checks.choice('example', name, example_names())}.toml"


def describe(name: str) -> str:
    """A bundled model in one line."""
    return example_path(name).read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
