"""One model in cellnoise and in each peer: the cost of a reaction, and a check that the means agree."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import cellnoise as cn
from benchmarks import models
from benchmarks.peers import PEERS, Simulator
from benchmarks.report import Row, Target
from benchmarks.timing import POINTS, best_of, time_simulation

MOST_STANDARD_ERRORS = 6
PRODUCT = "1 + {x}*{x}"  # the peers' fastest spelling of a square


@dataclass(frozen=True)
class Case:
    name: str
    model: cn.Model
    until: float  # long enough for some 10⁵ reactions in a cell, which hides a peer's cost for each call
    for_peers: cn.Model | None = None  # the same process, spelt as suits them


# The toggle starts in one state, so that every cell fires reactions at the same rate.
CLASSICS = (
    Case("gene", models.gene(), 2e5),
    Case("toggle", models.toggle().with_initial(U=100), 500, models.toggle(PRODUCT).with_initial(U=100)),
    Case("Vilar oscillator", models.vilar(), 50),
)


def compare(
    case: Case, target: Target | None, cells: int, peer_cells: int, longer: float = 1, sample: int = 32
) -> Row:
    """Time cells that run `longer` times the case's time, after checking the means of `sample` cells."""
    until = case.until * longer
    ours, runs = time_simulation(case.model, until, cells)
    peer_events = runs.attrs["events"] / cells * peer_cells
    expected = cn.simulate(case.model, np.linspace(0, case.until, POINTS), 8 * sample, rng=2)
    others = {}
    for peer, settings in PEERS.items():
        fastest = min(settings(case.for_peers or case.model), key=partial(_trial, until=case.until))
        _check_means(f"{case.name} in {peer}", expected, fastest(case.until, sample))
        others[peer] = 1e9 * best_of(partial(fastest, until, peer_cells))[0] / peer_events
    return Row(case.name, ours, "ns", others, target)


def require_agreement(what: str, ours: float, theirs: float, stderr: float) -> None:
    if not abs(ours - theirs) <= MOST_STANDARD_ERRORS * stderr:
        raise SystemExit(f"{what} is {theirs:.5g}, but {ours:.5g} in cellnoise (standard error {stderr:.2g})")


def _trial(simulate: Simulator, until: float) -> float:
    return best_of(partial(simulate, until, 1))[0]


def _check_means(what: str, expected, counts: dict[str, np.ndarray]) -> None:
    """Compare each species' average over time, for which cells are independent samples."""
    for name, values in counts.items():
        ours, theirs = expected[name].values.mean(axis=1), values.mean(axis=1)
        spread = max(ours.std(ddof=1), theirs.std(ddof=1))
        stderr = spread * np.sqrt(1 / len(ours) + 1 / len(theirs))
        require_agreement(f"the mean of {name} for {what}", ours.mean(), theirs.mean(), stderr)
