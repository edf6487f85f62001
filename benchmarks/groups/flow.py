"""Flow cytometry."""

import tempfile
from functools import partial
from pathlib import Path

import flowio
import numpy as np

import cellnoise as cn
from benchmarks.report import Row, at_least
from benchmarks.timing import best_of

CHANNELS = 12


def write(path, levels, kind):
    """Floats as a digital cytometer stores them, or 10-bit levels of a four-decade amplifier."""
    data = levels.astype(">f4" if kind == "F" else ">u2")
    text = f"/$BYTEORD/4,3,2,1/$DATATYPE/{kind}/$MODE/L/$PAR/{CHANNELS}/$TOT/{len(levels)}/"
    for n in range(1, CHANNELS + 1):
        text += (
            f"$P{n}N/FL{n}/$P{n}B/{8 * data.itemsize}/$P{n}R/1024/$P{n}E/{'0,0' if kind == 'F' else '4,1'}/"
        )
    offsets = (58, 57 + len(text), 58 + len(text), 57 + len(text) + data.nbytes, 0, 0)
    path.write_bytes(f"FCS2.0    {''.join(f'{at:>8}' for at in offsets)}{text}".encode() + data.tobytes())


def run():
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.fcs"
        for kind, name in (("I", "integers"), ("F", "floats")):
            for events in (10**4, 10**5, 10**6):
                write(path, rng.integers(1024, size=(events, CHANNELS)), kind)
                repeats = 3 * 10**6 // events // 10 + 3
                ours, table = best_of(lambda: cn.read_flow(path).events, repeats)
                theirs, array = best_of(lambda: flowio.FlowData(path).as_array(), repeats)
                np.testing.assert_allclose(table, array)
                yield Row(
                    f"read {events:,} events, {name}", 1e3 * ours, "ms", {"FlowIO": 1e3 * theirs}, at_least(1)
                )
    for events in (10**4, 10**6):
        values = 10 ** rng.normal(1 + (rng.random(events) < 0.3), 0.2)
        for method in ("mixture", "valley"):
            seconds = best_of(partial(cn.on_fraction, values, method, rng=1))[0]
            yield Row(f"ON fraction of {events:,} events, {method}", 1e3 * seconds, "ms")
