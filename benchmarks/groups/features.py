"""Events, division and rates that depend on time."""

import cellnoise as cn
from benchmarks.models import birth_death, gene
from benchmarks.report import Row, at_least
from benchmarks.timing import time_simulation

UNTIL, CELLS = 1e5, 1024


def run():
    plain, shared = gene(), ["M", "P"]
    variants = {
        "timed event": plain.replace(events=[cn.Event("time >= 50000", set={"v0": 0.14})]),
        "ten timed doses": plain.replace(
            events=[cn.Event(f"time >= {9000 * (n + 1)}", set={"v0": 0.07 * (1 + n % 2)}) for n in range(10)]
        ),
        "event at P > 1500": plain.replace(events=[cn.Event("P > 1500", set={"P": 750})]),
        "division every 1800 s": plain.replace(division=cn.Division(period=1800, partition=shared)),
        "division at a rate": plain.replace(division=cn.Division(rate="1/1800", partition=shared)),
        "sinusoidal rate": gene("v0*(1 + sin(2*pi*time/3600))"),
        "step in a rate": gene("v0*piecewise(2, time >= 50000, 1)"),
        "Gaussian pulse in a rate": gene("v0*(1 + 10*exp(-((time - 50000)/1000)^2))"),
    }
    without = _cost(plain, UNTIL)
    for name, model in variants.items():
        yield Row(f"gene, {name}", _cost(model, UNTIL), "ns", {"without": without}, at_least(0.5))
    driven, constant = (_cost(birth_death(birth), 2500) for birth in ("k*(1 + sin(time))", "k"))
    yield Row("birth and death at 10(1 + sin t)", driven, "ns", {"without": constant}, at_least(0.5))


def _cost(model: cn.Model, until: float) -> float:
    return time_simulation(model, until, CELLS)[0]
