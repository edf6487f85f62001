"""Options that come in groups. A group is a dataclass, and a command takes it as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, get_type_hints


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with each group's fields in the group's place."""
    own = _parameters(command)
    groups: dict[str, Any] = {part.name: part.annotation for part in own if is_dataclass(part.annotation)}
    spread = [
        field for part in own for field in (_parameters(part.annotation) if part.name in groups else [part])
    ]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        made = {
            name: group(**{field.name: given.pop(field.name) for field in _parameters(group)})
            for name, group in groups.items()
        }
        command(**given, **made)

    gathering.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gathering.__annotations__ = {part.name: part.annotation for part in spread}
    return gathering


@functools.cache
def _parameters(of: Any) -> list[inspect.Parameter]:
    hints = get_type_hints(of, include_extras=True)
    parts = inspect.signature(of).parameters.values()
    return [part.replace(kind=part.KEYWORD_ONLY, annotation=hints[part.name]) for part in parts]
