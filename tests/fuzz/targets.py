"""For each of our parsers, a function that makes an input in the current folder and uses it."""

import bz2
import gzip
import io
import lzma
import zipfile
from functools import cache

import numpy as np
import pandas as pd
from fcs_files import fcs
from fuzz.inputs import NUMBERS, damaged, formula, mutated, with_values, written

import cellnoise as cn
from cellnoise.formats import toml
from cellnoise.formats.tables import numeric_column, read_table
from cellnoise.measurements import time_units
from cellnoise.model.bounds import bounds
from cellnoise.model.expressions import TIME, Name
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import parse
from cellnoise.model.reactions import Reaction
from cellnoise.model.transforms import with_levels_apart
from cellnoise.simulation.methods import builder
from cellnoise.simulation.program import Program

LINES = ["bind: 2 A + $B -> 3*A; k*A*(A - 1)/2", "∅ → A; k/(1 + (B/10)^2)", "A + 1000000 B => ; max(k, 1)"]
MODEL = """\
name = "all parts"
time_unit = "min"
reactions = ["-> A; k*r*s*u", "A -> B; d*A"]
boundary = ["B"]
[parameters]
k = 2
d = "1/60"
s = 1
u = 1
[initial]
A = 3
[rules]
r = "1 + B"
[division]
period = 30
partition = ["A"]
reset = {B = 1}
[[events]]
name = "pulse"
trigger = "time >= 5"
set = {A = "A + 1"}
priority = 1
persistent = false
[[noise]]
parameters = ["k", "d"]
cv = 0.5
tau = 10
correlation = 0.5
[[noise]]
kind = "static"
parameter = "s"
distribution = "gamma"
arguments.a = 2
arguments.scale = 0.5
[[noise]]
kind = "series"
parameter = "u"
times = [0, 1]
values = [1, 2]
interpolation = "linear"
"""
TABLES = [
    "cell,time,value,parent\n1,0,1.5,\n1,1,2.5,\n2,2,1,1\n2,3,2,1\n3,2,4,1\n3,3,5,1\n",
    '# note: 1\n\ncell;time;value\n;(min);(au)\n"a";0;1,5\n"a";15;1.234,5\nb;0;NA\nb;15;2\n',
    "cell\t0\t5\t10\na\t1\t2\t3\nb\t4\t\t2\n",
    "1 2\n3 4\n",
]
EVENTS = {"X": range(1, 31), "Y": [7 * n % 31 for n in range(30)], "Time": range(30)}


def use(model, method="lanes"):
    """Print a model, read it back, and lower it to a kernel's source."""
    repr(model)
    assert toml.read(toml.write(model), None, None) == model
    builder(method, alone=False)(Program(with_levels_apart(model)))


def reaction_lines(rng):
    line = mutated(rng, rng.choice(LINES))
    written("input", line)
    assert Reaction.parse(str(reaction := Reaction.parse(line))) == reaction
    use(cn.Model([line, "-> A + B; k"], {"k": 1}))


def formulas(rng):
    text = formula(rng) if rng.random() < 0.7 else mutated(rng, formula(rng))
    written("input", text)
    assert parse(str(tree := parse(text))) == tree
    place = rng.choice(["rate", "rate", "trigger", "start"])
    model = cn.Model(
        [f"A -> B; {text if place == 'rate' else 'k'}", "-> A; k"],
        {"k": 1.5, "start": text if place == "start" else 0},
        events=[cn.Event(text, {"A": text})] if place == "trigger" else [],
    )
    use(model, rng.choice(["lanes", "sparse"]))
    for bound in bounds(model.formula(text), TIME, Name("end")):
        evaluate(bound, {"A": 2.0, "B": 0.0, "k": 1.5, "time": 1.0, "end": 2.0})


def model_files(rng):
    text = rng.choice([mutated, with_values, with_values])(rng, MODEL)
    use(cn.load(written("input.toml", text if rng.random() < 0.9 else damaged(rng, text.encode()))))


def durations(rng):
    text = mutated(rng, rng.choice(["15 min", "1.5e3ms", "2 frames", "3"]))
    written("input", text)
    amount, unit = time_units.duration("the step", text, rng.choice([None, mutated(rng, "hours")]))
    assert amount > 0
    assert time_units.conversion(unit, "h") > 0


def tables(rng):
    text = mutated(rng, rng.choice(TABLES))
    suffix = rng.choice([".csv"] * 12 + list(_PACKED))
    content = damaged(rng, _PACKED[suffix]()) if suffix in _PACKED else text
    name = written(f"input{suffix}", content)
    if rng.random() < 0.4:
        repr(cn.read_tracks(name))
    else:
        table = read_table(name, header=rng.choice([None, None, None, 0, 1, 2, 7]))
        assert np.isfinite(numeric_column(table, table.columns[-1])).all()


def _zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), TABLES[0], zipfile.ZIP_DEFLATED)
    return content.getvalue()


@cache
def _workbook():
    pd.DataFrame(EVENTS).to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


_PACKED = {
    ".csv.gz": lambda: gzip.compress(TABLES[0].encode(), mtime=0),
    ".csv.xz": lambda: lzma.compress(TABLES[0].encode(), preset=0),
    ".csv.bz2": lambda: bz2.compress(TABLES[0].encode()),
    ".zip": _zipped,
    ".xlsx": _workbook,
}


def flow_files(rng):
    kind, bits = rng.choice([("I", 8), ("I", 16), ("I", [16, 24, 64]), ("F", 32), ("D", 64)])
    sound = {"PAR": "3", "TOT": "30", "NEXTDATA": "0", "BEGINDATA": "1024", "ENDDATA": "1113", "P1B": "16"}
    sound |= {"BEGINSTEXT": "58", "ENDSTEXT": "99", "P3R": "1024", "P1E": "4,1", "P2G": "2", "P2N": "X"}
    sound |= {"TIMESTEP": "0.1", "BYTEORD": "1,2", "SPILLOVER": "2,X,Y,1,0.1,0.2,1", "P1R": "1024"}
    keywords = {key: sound[key] for key in ("SPILLOVER", "P1E")}
    for key in rng.sample(list(sound), rng.randrange(3)):
        keywords[key] = rng.choice([None, rng.choice(NUMBERS[:-1]), mutated(rng, sound[key])[:200]])
    offsets = rng.choice(["both", "text", "header"])
    content = fcs(EVENTS, kind=kind, bits=bits, offsets=offsets, **keywords)
    if rng.random() < 0.5:
        end = rng.choice([58, 400, len(content)])
        content = damaged(rng, content[:end]) + content[end:]
    repr(sample := cn.read_flow(written("input.fcs", content)))
    repr(sample.compensate().gate_density("X", "Y") if rng.random() < 0.2 else sample.compensate())
