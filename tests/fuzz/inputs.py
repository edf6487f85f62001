"""Inputs that are nearly right, each drawn from a `random.Random`."""

import re
from pathlib import Path

from cellnoise.model.operators import OPERATORS

NUMBERS = [
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "-0",
    "1e308",
    "-1e308",
    "1e-320",
    "1e999",
    "1e19",
    "1e-200",
    "nan",
    "inf",
    "-inf",
    "1e",
    "1_0",
    "٣",
    "²",
    "0x10",
]
NUMBERS += ["9" * 400, "9" * 5000]
SIGNS = [*" \t\n\r\0\x1b,;:=.-+*/^%$#()[]{}<>!|&'\"\\µ−→\ufeff\u2028İ", "", "->", "time", "not", "log"]
_PIECE = re.compile(r"\d+(?:\.\d*)?(?:e-?\d+)?|\w+|.", re.DOTALL)
_FUNCTIONS = [name for name in OPERATORS if name.isidentifier()]


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def mutated(rng, text):
    """A few words, numbers or signs replaced, dropped or repeated."""
    pieces = _PIECE.findall(text)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
        numbers = [at for at, piece in enumerate(pieces) if piece[:1].isdigit()]
        at, kind = rng.randrange(len(pieces)), rng.random()
        if kind < 0.4 and numbers:
            pieces[rng.choice(numbers)] = rng.choice(NUMBERS)
        elif kind < 0.7:
            pieces[at] = rng.choice(SIGNS) + pieces[at] * rng.randrange(2)
        elif kind < 0.9:
            pieces[at] = rng.choice(pieces)
        else:
            pieces[at] = "".join(pieces[at : at + rng.randint(1, 6)])[:40] * rng.choice([2, 70, 1200])
    return "".join(pieces)


def damaged(rng, content):
    """Bytes changed, lost or cut off."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, kind = rng.randrange(len(content) + 1), rng.random()
        if kind < 0.8:
            content[at : at + 1] = [rng.choice([0, 255, rng.randrange(256), rng.choice(b"0189 -")])]
        else:
            del content[at : rng.choice([at + 1, at + 20, None])]
    return bytes(content)


def formula(rng, depth=4):
    """Well formed, and at times very long or very deep."""
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["A", "B", "k", "time", "time", "pi", *NUMBERS[:9]])
    one, two, kind = formula(rng, depth - 1), formula(rng, depth - 1), rng.random()
    sign = rng.choice(["+", "-", "*", "*", "/", "^", "%", "<", ">=", "==", "!=", "&&", "||"])
    if kind < 0.5:
        return f"({one} {sign} {two})"
    if kind < 0.6:
        return f"piecewise({one}, {two}, {formula(rng, depth - 1)})"
    if kind < 0.96 or len(one + two) > 40:
        name = rng.choice([*_FUNCTIONS, "-", "!"])
        return f"{name}({one}, {two})" if name in ("min", "max") else f"{name}({one})"
    if kind < 0.98:
        nest = rng.choice([f"({two} {sign} ", f"{rng.choice(_FUNCTIONS)}("])
        return nest * 28 + one + ")" * 28
    return rng.choice([f" {sign} ".join([one] * 400), f"piecewise({f'{one}, {two}, ' * 400}0)"])


def value(rng):
    """Any kind of TOML value."""
    texts = ['""', '"k"', '"A"', '"\\u0000.xml"', '"gone.xml"', f'"{"x" * 5000}.ant"', f'"{formula(rng, 2)}"']
    plain = [*NUMBERS[:15], *texts, "true", "1979-05-27", "07:32:00", "[]", "{}", "0x" + "f" * 5000]
    one, two = rng.choice(plain), rng.choice(plain)
    deep = "{" + "a." * 1100 + "a = 1}"
    shapes = [f"[{one}, {two}]", f"[[{one}, {two}]]", f"[[{one}], []]", f"{{A = {one}}}", f"[{{k = {one}}}]"]
    return rng.choice([one] * 8 + shapes + [deep])


def with_values(rng, text):
    """A TOML text with other values on a line or two, or without those lines."""
    lines = text.splitlines()
    for at in rng.sample([at for at, line in enumerate(lines) if " = " in line], rng.randint(1, 2)):
        key = lines[at].partition(" = ")[0] if rng.random() < 0.95 else "source"
        lines[at] = f"{key} = {value(rng)}" if rng.random() < 0.9 else ""
    return "\n".join(lines)
