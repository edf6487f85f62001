"""The states at which the rate equations stand still, and their stability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.roots import Balance, distinct
from cellnoise.model import Model
from cellnoise.model.expressions import TIME
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError, listing, unknown

MAX_SPECIES = 1000  # the search and the eigenvalues use dense matrices
_SIDE_BY_SIDE = 400  # the most models in a search, times the square of their species
_MOST_SADDLES = 4  # to follow

Kind = Literal["stable", "saddle", "unstable", "marginal"]


@dataclass(frozen=True, eq=False, repr=False)
class FixedPoint:
    """A state at which the rate equations stand still. `point["E"]` is the amount of E.

    eigenvalues: of the Jacobian within the conserved totals, largest real part first.
    kind: "stable" if all disturbances die away, "saddle" if some grow and some die away, "unstable" if
        some grow and none die away, and "marginal" if none grow but some do not die away to first order.
    isolated: False if the point stands for a whole line or surface of fixed points.
    """

    state: dict[str, float]
    eigenvalues: NDArray[np.complex128]
    kind: Kind
    isolated: bool = True

    @property
    def stable(self) -> bool:
        return self.kind == "stable"

    @property
    def amounts(self) -> Floats:
        """The state as an array, in the order of the model's species."""
        return np.array(list(self.state.values()))

    def __getitem__(self, species: str) -> float:
        if species not in self.state:
            raise ModelError(unknown("species", species, self.state))
        return self.state[species]

    def __repr__(self) -> str:
        amounts = listing(f"{name}={amount:.6g}" for name, amount in self.state.items())
        return f"<FixedPoint, {self.kind}{'' if self.isolated else ', one of a continuum'}: {amounts}>"


def fixed_points(model: Model) -> list[FixedPoint]:
    """The fixed points that share the initial state's conserved totals, sorted by their amounts.

    The list is empty if there are none, as under unbounded growth. A continuum of fixed points is
    represented by one of them, which is not `isolated`.
    """
    if not isinstance(model, Model):
        raise ModelError(f"expected a Model, got {type(model).__name__}; make one with example() or load()")
    timed = [number for number, law in enumerate(model.laws, 1) if TIME.name in law.names]
    obstacles = {
        f"noise on {listing(model.fluctuating)}; use model.without_noise()": model.noise,
        "events; use model.replace(events=()), and with_parameters() for what they set": model.events,
        "division; use model.replace(division=None), with reactions for dilution": model.division,
        f"time in the rate of reaction {listing(map(str, timed))}; put a parameter in its place": timed,
    }
    for obstacle, present in obstacles.items():
        if present:
            raise ModelError(f"fixed points need unchanging conditions, but the model has {obstacle}")
    if len(model.species) > MAX_SPECIES:
        raise ModelError(
            f"the model has {len(model.species):,} species, and the limit for fixed points is "
            f"{MAX_SPECIES:,}; simulate it with method='ode' until it settles"
        )
    return find_fixed_points(RateEquations(model))


def find_fixed_points(equations: RateEquations) -> list[FixedPoint]:
    """The fixed points of the reactions alone, with the clock at 0. Past `MAX_SPECIES` none are sought."""
    return fixed_points_of_each([equations])[0]


def fixed_points_of_each(systems: Sequence[RateEquations]) -> list[list[FixedPoint]]:
    """What `find_fixed_points` gives for each, but sooner where they differ only in their parameters."""
    found: list[list[FixedPoint]] = [[] for _ in systems]
    waiting: dict[int, Balance] = {}
    with np.errstate(all="ignore"):
        for at, equations in enumerate(systems):
            if len(equations.species) <= MAX_SPECIES:
                balance = Balance(equations)
                if equations.first_order and (points := _of_first_order(balance)) is not None:
                    found[at] = points
                else:
                    waiting[at] = balance
        while waiting:
            first = next(iter(waiting.values()))
            alike = [at for at, balance in waiting.items() if balance.structure == first.structure]
            del alike[max(_SIDE_BY_SIDE // len(first.equations.species) ** 2, 1) :]
            together = Balance(first.equations, [systems[at] for at in alike[1:]]) if alike[1:] else first
            for at, roots in zip(alike, together.search(), strict=True):
                found[at] = _completed(waiting.pop(at), roots)
    return [sorted(points, key=lambda p: [float(f"{x:.6g}") for x in p.state.values()]) for points in found]


def _of_first_order(balance: Balance) -> list[FixedPoint] | None:
    """The one solution of linear equations, or None if they are singular."""
    equations, (laws, _, dependent) = balance.equations, balance.conservation
    origin = np.zeros_like(equations.initial)
    point, singular = _classified(balance, origin)
    if point is None or singular:
        return None
    matrix, sides = equations.jacobian(origin), -equations.drift(origin)
    matrix[dependent], sides[dependent] = laws, balance.totals
    state = np.linalg.solve(matrix, sides)
    if not (state >= -1e-12 * np.abs(state).max()).all():
        return []
    amounts = dict(zip(equations.species, (np.maximum(state, 0) + 0.0).tolist(), strict=True))
    return [FixedPoint(amounts, point.eigenvalues, point.kind)]


def _completed(balance: Balance, roots: Floats) -> list[FixedPoint]:
    points = _described(balance, roots)
    saddles = [point for point in points if point.kind == "saddle"]
    if saddles and len(saddles) >= sum(point.stable for point in points):
        # A switch has a stable state on either side of its saddle, so one may have been missed.
        beyond = [root for saddle in saddles[:_MOST_SADDLES] for root in _on_either_side(balance, saddle)]
        if len(more := distinct(np.concatenate([roots, *beyond]))) > len(roots):
            roots, points = more, _described(balance, more)
    if not any(point.stable for point in points) or not all(point.isolated for point in points):
        # Put first, the point that the initial state leads to is the one that represents a continuum.
        return _described(
            balance, distinct(np.concatenate([balance.relaxed(balance.equations.initial), roots]))
        )
    return points


def _on_either_side(balance: Balance, saddle: FixedPoint) -> list[Floats]:
    """The roots reached from well along the direction in which a saddle repels most, unless that spirals."""
    if saddle.eigenvalues[0].imag:
        return []
    conservation, centre = balance.conservation, saddle.amounts
    rates, directions = np.linalg.eig(conservation.reduced(balance.equations.jacobian(centre)))
    away = conservation.link @ directions[:, rates.real.argmax()].real
    away *= 0.9 / np.abs(away / (centre + 1)).max()
    return [balance.relaxed(np.maximum(centre + sign * away, 0)) for sign in (1, -1)]


def _described(balance: Balance, roots: Floats) -> list[FixedPoint]:
    points, continuum = [], False
    for root in roots:
        point, singular = _classified(balance, root)
        if point is None or (singular and (continuum or _balanced_by_rounding(balance.equations, root))):
            continue
        if _saturated(balance.equations, root):
            continue
        if singular and (continuum := _has_neighbours(balance, root)):
            point = FixedPoint(point.state, point.eigenvalues, point.kind, isolated=False)
        points.append(point)
    return points


def _classified(balance: Balance, state: Floats) -> tuple[FixedPoint | None, bool]:
    """The point, unless its Jacobian is undefined, and whether an eigenvalue is zero.

    A real part counts as zero if rounding, or a slight move of the state, could change its sign.
    """
    equations = balance.equations
    nudged = state * (1 + 1e-5 * np.cos(np.arange(len(state))))
    states = np.array([state] if equations.first_order else [state, nudged])
    matrices = balance.conservation.reduced(equations.jacobian(states))
    if not np.isfinite(matrices[0]).all():
        return None, False
    spectra = np.sort_complex(np.linalg.eigvals(np.nan_to_num(matrices)))[:, ::-1]
    eigenvalues, sizes = spectra[0], np.abs(spectra[0])
    doubt = np.abs(eigenvalues.real - spectra[-1].real) + 1e-14 * sizes.max(initial=0)
    grows, decays = eigenvalues.real > doubt, eigenvalues.real < -doubt
    kind: Kind = "stable" if decays.all() else "marginal"
    if grows.any():
        kind = "saddle" if decays.any() else "unstable"
    amounts = dict(zip(equations.species, (state + 0.0).tolist(), strict=True))
    return FixedPoint(amounts, eigenvalues, kind), bool((sizes <= doubt).any())


def _balanced_by_rounding(equations: RateEquations, state: Floats) -> bool:
    """Whether some flow is too small to register beside the others, as far along a path of endless growth."""
    flows = np.abs(equations.terms(equations.rates(state)))
    return bool(((flows > 0) & (flows < 1e-12 * equations.by_species(flows)[equations.term_species])).any())


def _saturated(equations: RateEquations, state: Floats) -> bool:
    """Whether a species' flows respond to nothing, as where a saturating loss nears its supply for ever."""
    turnover = equations.by_species(np.abs(equations.terms(equations.rates(state))))
    slopes = [equations.jacobian(state, weights=signs) for signs in (1.0, np.sign(equations.term_changes))]
    return bool((np.abs(slopes).sum(axis=0) @ np.maximum(state, 1) < 1e-11 * turnover).any())


def _has_neighbours(balance: Balance, state: Floats) -> bool:
    """Whether starts around a root lead to many different roots."""
    moves = np.random.default_rng(0).uniform(-0.05, 0.05, (16, len(state)))
    starts = state * (1 + moves)
    starts[::2] += np.maximum(moves[::2], 0)
    return len(distinct(balance.polished(starts))) > 3
