"""The Hartree approximation: independent species, each in the average surroundings that the others make.

P(x) ≈ Π Pi(xi),   where Pi solves the master equation of species i with rates ⟨aj(x)⟩ over the others
"""

import math
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from cellnoise.model import Model
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError, ModelError
from cellnoise.runtime.seeds import Seed, resolve_seed, uniforms
from cellnoise.stationary import rows
from cellnoise.stationary.approximate.lattice import Lattice
from cellnoise.stationary.approximate.network import Network
from cellnoise.stationary.distribution import Distribution

_TOLERANCE, _MOST_ROUNDS = 1e-9, 100
_MEMORY = 10  # rounds
_SAME = 1e-4  # the distance within which two solutions are one
_NEGLIGIBLE = 1e-14
_EXACT_COUNTS, _BINS = 24, 40
_LARGEST_AVERAGE, _LARGEST_TABLE = 3 * 10**7, 10**6


class Marginal(NamedTuple):
    points: Any  # along one axis of the lattice
    weights: Floats


def hartree(model: Model, *, rng: Seed = None, pooled: Any = None, samples: int = 100_000) -> Distribution:
    """The self-consistent product found from each stable fixed point. Their weights are unknown.

    pooled: a weight for each solution. Their marginals are then pooled before the product is taken, which
        treats the species as independent across the whole population and gives a switch false peaks.
    samples: how many to draw from each product, if it is too large for a table.
    """
    network = Network(model, "hartree")
    network.require_separate_axes("use method 'auto'")
    samples, seed = network.sample_count(samples), resolve_seed(rng)
    lattice, solutions = Lattice(network, network.factors(1)), list[list[Marginal]]()
    for centre in network.centres:
        found = _self_consistent(network, lattice, lattice.nearest(centre))
        if all(max(map(_distance, found, other)) > _SAME for other in solutions):
            solutions.append(found)
    if pooled is not None:
        shares = rows.shares("the weights in pooled", pooled, len(solutions), "self-consistent solutions")
        solutions = [[_pooled(marginals, shares) for marginals in zip(*solutions, strict=True)]]
    tabled = all(math.prod(len(m.points) for m in solution) <= _LARGEST_TABLE for solution in solutions)
    parts = [_product(solution) if tabled else _drawn(solution, samples, seed) for solution in solutions]
    return Distribution(
        model.species,
        lattice.counts(np.concatenate([points for points, _ in parts])),
        np.concatenate([part for _, part in parts]) if tabled else None,
        method="hartree",
        details={} if tabled else {"seed": seed},
        basins=np.repeat(np.arange(len(parts)), [len(part) for _, part in parts]) if len(parts) > 1 else None,
        basin_weights_known=len(parts) == 1,
        model=model,
    )


def _self_consistent(network: Network, lattice: Lattice, start: Integers) -> list[Marginal]:
    marginals = [Marginal(np.array([point]), np.ones(1)) for point in start]
    history: list[tuple[list[Marginal], list[Marginal]]] = []
    for _ in range(_MOST_ROUNDS):
        progress.report("Iterating the Hartree approximation", None)
        answers = list(marginals)
        for axis in range(len(answers)):
            laws = partial(_averaged, network, lattice, list(map(_coarse, answers)), axis)
            peaks = np.array([[answer.points[answer.weights.argmax()] for answer in answers]])
            found = lattice.solve([axis], peaks, laws=laws)
            answers[axis] = _pooled((Marginal(found.states[:, 0], found.probabilities),), np.ones(1))
        if max(map(_distance, answers, marginals)) < _TOLERANCE:
            return answers
        history = [*history[-_MEMORY:], (marginals, answers)]
        marginals = _extrapolated(history)
    raise ConvergenceError(
        f"the Hartree approximation did not settle in {_MOST_ROUNDS:,} rounds, as can happen near the "
        "edge of bistability; use method 'auto' or 'linear-noise'"
    )


def _extrapolated(history: list[tuple[list[Marginal], list[Marginal]]]) -> list[Marginal]:
    """Anderson's method: the blend of past answers whose changes cancel best.

    Plain repetition would circle for ever under strong negative feedback, and crawl under fast cycles.
    """
    guesses, answers = (list(zip(*rounds, strict=True)) for rounds in zip(*history, strict=True))
    changes = np.array(
        [
            np.concatenate(
                [
                    _summed(new + old, np.append(pick, -pick)).weights
                    for new, old in zip(answers, guesses, strict=True)
                ]
            )
            for pick in np.eye(len(history))
        ]
    )
    earlier = np.linalg.lstsq((changes[-1] - changes[:-1]).T, changes[-1], rcond=1e-10)[0]
    return [_pooled(marginals, np.append(earlier, 1 - earlier.sum())) for marginals in answers]


def _averaged(
    network: Network,
    lattice: Lattice,
    others: list[Marginal],
    axis: int,
    reactions: Integers,
    points: Integers,
) -> Floats:
    """By point on one axis and by reaction, the rate averaged over the other axes that its law mentions."""
    model, origin = network.model, lattice.counts(np.zeros(len(others), np.int64))
    rates = np.empty((len(points), len(reactions)))
    for column, reaction in enumerate(reactions):
        law = model.propensities[reaction]
        named = [species for species, name in enumerate(model.species) if name in law.names]
        used = [other for other in np.flatnonzero(network.steps[:, named].any(axis=1)) if other != axis]
        if len(points) * math.prod(len(others[other].points) for other in used) > _LARGEST_AVERAGE:
            raise ModelError(
                f"reaction {reaction + 1} depends on too many states for method 'hartree' to average its "
                "rate; use method 'auto' or 'linear-noise'"
            )
        mesh = np.ix_(points[:, axis], *(others[other].points for other in used))
        grids: dict[int, Any] = dict(zip([axis, *map(int, used)], mesh, strict=True))
        counts = {
            model.species[s]: sum(
                (k * network.steps[a, s] for a, k in grids.items() if network.steps[a, s]), origin[s]
            )
            for s in named
        }
        shape = np.broadcast_shapes(*(grid.shape for grid in grids.values()))
        values = np.broadcast_to(evaluate(law, {**model.parameters, **counts}), shape)
        average = reduce(np.matmul, [others[other].weights for other in reversed(used)], values)
        least = values.reshape(len(points), -1).min(axis=1)
        rates[:, column] = np.where(least < 0, least, average)  # for the solver to refuse
    return rates


def _coarse(marginal: Marginal) -> Marginal:
    """With neighbouring high counts merged at their mean, which keeps averages over several species small."""
    points, weights = marginal
    if len(points) <= _EXACT_COUNTS + _BINS:
        return marginal
    width = math.ceil(len(points) / _BINS)
    bins = rows.distinct(
        np.minimum(points, _EXACT_COUNTS + (points - _EXACT_COUNTS).clip(0) // width)[:, None]
    )[1]
    totals = rows.totals(bins, weights)
    return Marginal(rows.totals(bins, weights * points) / totals, totals)


def _pooled(marginals: tuple[Marginal, ...], shares: Floats) -> Marginal:
    points, weights = _summed(marginals, shares)
    kept = weights > _NEGLIGIBLE
    return Marginal(points[kept], weights[kept] / weights[kept].sum())


def _distance(first: Marginal, second: Marginal) -> float:
    return float(np.abs(_summed((first, second), np.array([1.0, -1.0])).weights).sum() / 2)


def _summed(marginals: tuple[Marginal, ...], factors: Floats) -> Marginal:
    points, weights = rows.merged(
        np.concatenate([marginal.points for marginal in marginals])[:, None],
        np.concatenate([factor * m.weights for m, factor in zip(marginals, factors, strict=True)]),
    )
    return Marginal(points[:, 0], weights)


def _product(marginals: list[Marginal]) -> tuple[Integers, Floats]:
    places = np.unravel_index(
        np.arange(math.prod(len(m.points) for m in marginals)), [len(m.points) for m in marginals]
    )
    pairs = list(zip(marginals, places, strict=True))
    return np.column_stack([m.points[at] for m, at in pairs]), np.prod(
        [m.weights[at] for m, at in pairs], axis=0
    )


def _drawn(marginals: list[Marginal], count: int, seed: int) -> tuple[Integers, Floats]:
    draws = uniforms(seed, "hartree", np.arange(count), len(marginals))
    columns = [
        m.points[np.searchsorted(np.cumsum(m.weights)[:-1], u)] for m, u in zip(marginals, draws, strict=True)
    ]
    return np.column_stack(columns), np.ones(count)
