"""The library's messages, with Python's arguments spelt as a command's options."""

import re
from collections.abc import Collection

# An argument with a value, or one whose underscore sets it apart from an ordinary word. What is in quotes,
# or on the indented lines under a message, is the user's own text.
_ARGUMENT = re.compile(
    r"""(?<!\w)'[^'\n]*'|\n[ ]{4}.*|(?<![\w./\\-])(?P<name>[a-z]+(?:_[a-z]+)*)"""
    r"""(?:=(?P<value>'[\w-]+'(?:\ or\ '[\w-]+')*|\(\w+,\ \w+\)|\d(?:[\d.e+-]*\d)?)|(?![\w/\\]|\.\w))"""
)


def as_options(message: str, options: Collection[str]) -> str:
    """A message in which method='ode' reads --method ode, for each of the `options` that a command has."""

    def spelt(found: re.Match[str]) -> str:
        name, value = found["name"] or "", found["value"]
        option = "--" + name.replace("_", "-")
        if option not in options or not (value or "_" in name):
            return found[0]
        if not value:
            return option
        if value.startswith("("):
            value = value.strip("()").replace(" ", "").upper()
        return f"{option} " + value.replace("'", "")

    return _ARGUMENT.sub(spelt, message)
