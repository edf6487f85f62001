"""Batched Newton searches for the states at which the drift vanishes.

From afar the search solves ln(production) = ln(loss) for the logarithms of the amounts. Power laws are
straight lines there, so every scale is equally near. Plain Newton steps then finish the job, and can
land on zero. Each conservation law takes the place of one species' equation.

A step costs little more for a thousand starts than for ten, so models that differ only in their parameters
are searched side by side. Each start then has an owner, the model whose parameters it takes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellnoise.kinetics.conservation import conservation
from cellnoise.kinetics.exhaustion import has_factor
from cellnoise.kinetics.rates import RateEquations, Values
from cellnoise.runtime.checks import Floats, Integers

LARGEST = 1e15
_SAME = 1e-4  # relative distance; two roots are this close only within about 1e-8 of a bifurcation
_ROUNDING = 1e-15
_ROUNDS = 6

Owned = tuple[Floats, Integers]  # states, and the owner of each


class Balance:
    """The conditions for a fixed point that has the initial state's conserved totals.

    others: further owners, which must have this one's `structure`.
    """

    def __init__(self, equations: RateEquations, others: Sequence[RateEquations] = ()) -> None:
        self.equations, self._members = equations, [equations, *others]
        model, changes = equations.model, _live_changes(equations)
        self.conservation = conservation(model.species, changes)
        self.totals = self.conservation.laws @ equations.initial
        self.structure = equations.laws, equations.changes, changes, list(model.initial.items())
        self._varying = {
            name: np.array([member.model.parameters[name] for member in self._members])
            for name, value in model.parameters.items()
            if any(other.model.parameters.get(name, value) != value for other in others)
        }

    def search(self) -> list[Floats]:
        """For each owner, every root reached from scattered starts, and from between those found so far."""
        size = len(self.equations.species)
        count = int(np.clip(1e6 / size**2, 4, 64 * min(size + 1, 4)))
        rngs = {owner: np.random.default_rng(0) for owner in range(len(self._members))}
        roots = [np.empty((0, size))] * len(rngs)
        for turn in range(1 + (_ROUNDS if size < 100 else 1)):
            starts = {}
            for owner, rng in rngs.items():
                fresh = _scattered(self._members[owner], count, rng)
                starts[owner] = _among(roots[owner], fresh, rng) if len(roots[owner]) else fresh
            reached, owners = self._reached(starts)
            for owner in starts:
                known = len(roots[owner])
                roots[owner] = distinct(np.concatenate([roots[owner], reached[owners == owner]]))
                is_continuum = len(roots[owner]) > 2 * max(count, 64)  # as so many suggest
                if turn and (len(roots[owner]) == known or is_continuum):
                    del rngs[owner]
            if not rngs:
                break
        return roots

    def relaxed(self, start: Floats) -> Floats:
        """The root, if any, to which ever longer implicit Euler steps lead from a state."""
        state = start[None]
        fastest = np.abs(self.equations.jacobian(state + 1)).max()
        for damping in fastest * 0.6 ** np.arange(-5, 60):
            step, error = self.newton(state, damping)
            if not error[0] > 1e-12:
                break
            state = np.maximum(state + step, 0.1 * state)
        return self.polished(state)

    def polished(self, states: Floats) -> Floats:
        """The roots that Newton's method reaches from the states."""
        return self._polished(states, np.zeros(len(states), dtype=np.int64))[0]

    def _polished(self, states: Floats, owners: Integers) -> Owned:
        roots = []
        for turn in range(60):
            step, error = self.newton(states, parameters=self._parameters(owners))
            moved = states + step
            short = (np.abs(step) <= 1e-9 * states).all(axis=1)
            done = (error <= _ROUNDING) | (short & (error < 1e-7))
            roots.append((np.where(np.expand_dims(short, 1), moved, states)[done], owners[done]))
            # A multiple root at zero is approached by halves, and a simple one is missed by rounding.
            moved[(moved < 1e-12 * states) | (moved < np.minimum(0.9 * states, 1e-6))] = 0
            hopeful = (
                (error < 1e-3) | (turn < 12) | ((moved < 0.9 * states) & (moved >= 0.4 * states)).any(axis=1)
            )
            going = ~done & hopeful & (moved < LARGEST).all(axis=1) & (moved != states).any(axis=1)
            states, owners = moved[going], owners[going]
            if not len(states):
                break
        return _joined(roots)

    def newton(
        self, states: Floats, damping: float = 0.0, parameters: Values = None
    ) -> tuple[Floats, Floats]:
        """Newton's step from each state, and the state's largest imbalance as a share of the turnover."""
        equations, (laws, independent, dependent) = self.equations, self.conservation
        terms = equations.terms(equations.rates(states, parameters))
        residual, turnover = equations.by_species(terms), equations.by_species(np.abs(terms))
        stuck = (states == 0) & (turnover == 0) & (not equations.first_order)
        error = _across(np.maximum, np.abs(residual) / (turnover + 1e-300))
        matrix = equations.jacobian(states, parameters)
        matrix[:, independent, independent] -= damping
        matrix[:, dependent] = laws
        residual[:, dependent] = excess = states @ laws.T - self.totals
        error = np.maximum(
            error, (np.abs(excess) / (states @ np.abs(laws.T) + 1e-300)).max(axis=1, initial=0)
        )
        scale = np.where(states > 0, states, 1.0)
        matrix *= scale[:, None, :]
        largest = _across(np.maximum, np.abs(matrix))
        largest[largest == 0] = 1
        step = scale * _solve(matrix / largest[:, :, None], -residual / largest)
        return np.where(stuck & (np.abs(step) < 1e-9), 0, step), error

    def _parameters(self, owners: Integers) -> Values:
        return {name: values[owners] for name, values in self._varying.items()}

    def _reached(self, starts: dict[int, Floats]) -> Owned:
        arrived, astray = self._approached(*_owned(starts))
        near = _owned({owner: distinct(arrived[0][arrived[1] == owner]) for owner in starts})
        direct = _owned({owner: states[::4] for owner, states in starts.items()})
        return self._polished(*_joined([near, astray, direct]))

    def _approached(self, states: Floats, owners: Integers) -> tuple[Owned, Owned]:
        """Where Newton's method on the logarithms leads: the starts that arrived, and those still going."""
        arrived = []
        reach, previous = np.full(len(states), 3.0), np.zeros_like(states)
        for _ in range(40):
            states, step = self._logarithmic_step(states, self._parameters(owners))
            length = _across(np.maximum, np.abs(step))
            # Turning back means that a root or a fold was overshot, so the steps close in as in bisection.
            reach = np.where(_across(np.add, step * previous) < 0, 0.4 * reach, np.minimum(1.3 * reach, 5))
            previous = step * np.minimum(1, reach / length)[:, None]
            states = states * np.exp(previous)
            states[states < 1e-100] = 0
            arrived.append(_rows(length < 1e-5, states, owners))
            going = (length >= 1e-5) & (reach > 1e-3) & _across(np.logical_and, states < LARGEST)
            states, owners, reach, previous = _rows(going, states, owners, reach, previous)
            if not len(states):
                break
        return _joined(arrived), (states, owners)

    def _logarithmic_step(self, states: Floats, parameters: Values) -> tuple[Floats, Floats]:
        """The states, with the species that nothing makes removed and the others present, and their steps."""
        equations, (laws, _, dependent) = self.equations, self.conservation
        terms = equations.terms(equations.rates(states, parameters))
        made, lost = equations.by_species(np.maximum(terms, 0)), equations.by_species(np.maximum(-terms, 0))
        sides = np.where(terms > 0, made[:, equations.term_species], lost[:, equations.term_species])
        weights = np.where(terms != 0, 1 / sides, 0)
        matrix = equations.jacobian(states, parameters, weights=weights) * states[:, None, :]
        residual = np.log(made / lost)
        batch, species = np.nonzero((made == 0) | (lost == 0))
        matrix[batch, species] = 0
        matrix[batch, species, species] = -1
        residual[batch, species] = made[batch, species] > 0
        if len(dependent):
            held = states @ np.maximum(laws, 0).T + np.maximum(-self.totals, 0) + 1e-300
            owed = states @ np.maximum(-laws, 0).T + np.maximum(self.totals, 0) + 1e-300
            matrix[:, dependent] = (
                laws * states[:, None, :] / np.where(laws > 0, held[..., None], owed[..., None])
            )
            residual[:, dependent] = np.log(held / owed)
        step = np.where(states > 0, _roughly_solved(matrix, -residual), 0)
        appears, vanishes = (states == 0) & (made > 0), (states > 0) & (made == 0) & (lost > 0)
        step[_across(np.logical_or, appears | vanishes)] = (
            1e-4  # the equations have changed, so only mark time
        )
        return np.where(appears, 1.0, np.where(vanishes, 0.0, states)), step


def distinct(states: Floats) -> Floats:
    """The first of each group of states that agree."""
    kept = [states[:0]]
    while len(states):
        kept.append(states[:1])
        rest = states[1:]
        states = rest[(np.abs(rest - states[0]) > _SAME * states[0]).any(axis=1)]
    return np.concatenate(kept)


def _across(combine: np.ufunc, table: Any) -> Any:
    """Reduce the last axis. NumPy is many times slower at that than at the first, when the axis is short."""
    return combine.reduce(np.ascontiguousarray(table.T)).T


def _rows(chosen: Any, *arrays: Any) -> tuple[Any, ...]:
    return tuple(array.compress(chosen, axis=0) for array in arrays)


def _owned(groups: dict[int, Floats]) -> Owned:
    return _joined([(states, np.full(len(states), owner)) for owner, states in groups.items()])


def _joined(parts: Sequence[Owned]) -> Owned:
    states, owners = zip(*parts, strict=True)
    return np.concatenate(states), np.concatenate(owners)


def _live_changes(equations: RateEquations) -> list[dict[str, float]]:
    """The changes of the reactions that are not switched off by a parameter or a fixed species at zero."""
    model = equations.model
    changed = {name for change in equations.changes for name in change}
    zeros = {
        name for name, value in (*model.parameters.items(), *model.initial.items()) if not value
    } - changed
    pairs = zip(equations.laws, equations.changes, strict=True)
    return [dict(net) for law, net in pairs if not has_factor(law, zeros, model.parameters)]


def _scattered(equations: RateEquations, count: int, rng: np.random.Generator) -> Floats:
    """Starts at all scales, at the numbers in the laws (where thresholds lie), and on the boundary."""
    shape = count, len(equations.species)
    centres: Floats = rng.uniform(-3, 10, (count, 1)) * rng.choice([0.4, 1], (count, 1))
    starts: Floats = 10 ** (centres + rng.uniform(0, 3, (count, 1)) * rng.normal(size=shape)).clip(-8, 12)
    landmarks = rng.choice([1.0, *equations.numbers[equations.numbers > 0]], starts[1::4].shape)
    starts[1::4] = landmarks * rng.lognormal(0, 0.02, landmarks.shape)
    starts[3::4] *= rng.random(starts[3::4].shape) < rng.random((len(starts[3::4]), 1))
    starts[0], starts[2], starts[3] = equations.initial, equations.initial + 1, 0
    return starts


def _among(roots: Floats, fresh: Floats, rng: np.random.Generator) -> Floats:
    """Starts between pairs of roots, where saddles lie, and around them, and mixed with `fresh` ones."""
    count = len(fresh)
    one, other = roots[rng.integers(len(roots), size=(2, count))]
    share = rng.random((count, 1))
    kind = np.arange(count)[:, None] % 5
    between = (one + 1e-3) ** share * (other + 1e-3) ** (1 - share)
    crossed = np.where(rng.random(one.shape) < 0.5, one, other)
    starts: Floats = np.select([kind == 0, kind == 1], [share * one + (1 - share) * other, crossed], between)
    around = (kind == 4) | (one == other).all(axis=1, keepdims=True)
    spread = 10 ** rng.uniform(-1, 0.8, (count, 1))
    starts = np.where(around, starts * np.exp(spread * rng.normal(size=one.shape)), starts)
    # A switch may flip while all that lies upstream of it stays as it is.
    mixed = np.where(rng.random(one.shape) < 0.3, fresh, one)
    return np.concatenate([starts, mixed[: count // 8 * 4]])


def _roughly_solved(matrices: Floats, sides: Floats) -> Floats:
    """For two species, Cramer's rule is several times quicker than LAPACK, and is used where it is safe."""
    if sides.shape[1] != 2:
        return _solve(matrices, sides)
    (a, b, c, d), (x, y) = matrices.reshape(-1, 4).T, sides.T
    determinant = a * d - b * c
    steps = np.array([d * x - b * y, a * y - c * x]) / determinant
    unsafe = np.flatnonzero(~(np.abs(determinant) > 1e-8 * (1 + a * a + b * b + c * c + d * d)))
    if len(unsafe):
        steps[:, unsafe] = _solve(matrices[unsafe], sides[unsafe]).T
    return np.asarray(steps.T)


def _solve(matrices: Floats, sides: Floats) -> Floats:
    """Solves each system; a slight shift of the diagonal lets the singular ones through."""
    broken = ~np.isfinite(np.einsum("sij->s", matrices))
    identity = np.eye(sides.shape[1])
    matrices[broken], sides[broken] = identity, np.nan
    for shift in (1e-15, 1.3e-12, 1.7e-8):
        try:
            return np.asarray(
                np.linalg.solve(matrices - shift * identity, sides[..., None])[..., 0], np.float64
            )
        except np.linalg.LinAlgError:
            continue
    return np.full_like(sides, np.nan)
