"""Langevin theory: the linear noise approximation, driven by coloured sources as well as by the reactions.

    dδx/dt = J·δx + white noise + (∂f/∂k)·δk + (∂J/∂k)·δk·δx

δk keeps its true autocovariance, which for a log-normal source is a sum of exponentials:

    k²(exp(σ²·e^(−t/τ)) − 1) = k² Σ σ²ⁿ/n! · e^(−nt/τ)

The last term is kept for the species that the source cannot affect. It is then a product of independent
factors, so it is one more coloured noise, and it is how a source raises the intrinsic noise.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.kinetics.derivatives import derivative
from cellnoise.kinetics.fixed_points import MAX_SPECIES, find_fixed_points
from cellnoise.kinetics.linear_noise import LinearNoise, linearised
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.model.expressions import TIME, Expression
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError, ModelError, listing
from cellnoise.variability.reporters import Reporters

REMEDY = "use method 'auto'"

_NEGLIGIBLE = 1e-10  # of a source's variance
_FIRST, _SECOND, _DIFFERENCE = np.array([1.0, 0.0]), np.array([0.0, 1.0]), np.array([1, -1]) / math.sqrt(2)


class Rest(NamedTuple):
    """The one stable state of a model whose fluctuating parameters are held at their means."""

    equations: RateEquations
    state: Floats
    values: dict[str, float]  # of species and parameters


class Drive(NamedTuple):
    """A coloured noise y with ⟨y(t)·y(0)ᵀ⟩ = exp(decay·t)·covariance."""

    decay: Floats
    covariance: Floats
    on_species: Floats  # what it adds to their rates of change
    on_reporters: Floats  # what it adds to the two reporters directly, if they are rules


class Relaxation(NamedTuple):
    """The autocovariance plateau + readout·exp(matrix·t)·start."""

    readout: Floats
    matrix: Floats
    start: Floats
    plateau: float

    def at(self, lags: Floats) -> Floats:
        from scipy.linalg import expm

        values, state, step, propagator = [], self.start, 0.0, np.eye(len(self.start))
        for gap in np.diff(lags, prepend=0.0):
            if not math.isclose(gap, step, rel_tol=1e-11):  # evenly spaced lags share one exponential
                step, propagator = gap, expm(self.matrix * gap)
            state = propagator @ state
            values.append(self.readout @ state)
        return self.plateau + np.array(values)

    @property
    def variance(self) -> float:
        return self.plateau + float(self.readout @ self.start)

    @property
    def area(self) -> float:
        """The integral over time of the part that fades."""
        return -float(self.readout @ np.linalg.solve(self.matrix, self.start))


def langevin_theory(reporters: Reporters) -> tuple[float, Relaxation, Relaxation]:
    """The reporter's mean, and its intrinsic and extrinsic autocovariances."""
    rest = rest_of(reporters, "Langevin theory")
    noise = linearised(rest.equations, rest.state)
    formulas = [reporters.first, reporters.second or reporters.first]
    readouts = slopes(formulas, rest.equations.species, rest.values) @ noise.link
    direct: list[Drive] = []
    products: list[Drive] = []
    for source in _independent_sources(reporters.model):
        _add_drives(source, rest, noise, formulas, direct, products)
    entries = [readouts, noise.diffusion, *(part for drive in direct + products for part in drive)]
    if not all(np.isfinite(entry).all() for entry in entries):
        raise ModelError(f"Langevin theory needs finite slopes at the fixed point, but one is not; {REMEDY}")
    if reporters.second is None:
        intrinsic = _relaxation(noise, products, readouts, _FIRST, _FIRST)
        extrinsic = _relaxation(
            noise._replace(diffusion=0 * noise.diffusion), direct, readouts, _FIRST, _FIRST
        )
    else:
        intrinsic = _relaxation(noise, direct + products, readouts, _DIFFERENCE, _DIFFERENCE)
        extrinsic = _relaxation(noise, direct + products, readouts, _FIRST, _SECOND)
    return float(evaluate(reporters.first, rest.values)), intrinsic, extrinsic


def rest_of(reporters: Reporters, theory: str) -> Rest:
    """Refuses, in the name of `theory`, a model that does not settle at one state."""
    model = reporters.model
    formulas = (*model.laws, reporters.first)
    series = [source.parameter for source in model.noise if isinstance(source, Series)]
    obstacles = {
        "events": model.events,
        "division": model.division,
        f"a Series for {listing(series)}": series,
        "time in a rate or in the reporter": any(TIME.name in formula.names for formula in formulas),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise ModelError(f"{theory} needs unchanging conditions, but the model has {obstacle}; {REMEDY}")
    if (size := len(model.species)) > MAX_SPECIES:
        raise ModelError(f"{theory} takes up to {MAX_SPECIES:,} species, but there are {size:,}; {REMEDY}")
    means = {s.parameter: _mean_and_variance(s)[0] for s in model.noise if isinstance(s, Static)}
    held = model.without_noise().with_initial(model.initial).with_parameters({**model.parameters, **means})
    equations = RateEquations(held)
    points = [point for point in find_fixed_points(equations) if point.stable]
    if len(points) != 1:
        found = "several, as a switch does" if points else "none"
        raise ModelError(f"{theory} needs one stable fixed point, but the model has {found}; {REMEDY}")
    values = {**held.parameters, **points[0].state}
    if not 0 < abs(level := float(evaluate(reporters.first, values))) < math.inf:
        raise ConvergenceError(
            f"{reporters.species} is {level:g} at the fixed point, so {theory} gives it no noise; check what "
            "should make it"
        )
    return Rest(equations, np.array([values[name] for name in equations.species]), values)


def slopes(formulas: Sequence[Expression], names: Sequence[str], values: Mapping[str, float]) -> Floats:
    """∂formulas[i]/∂names[k] at [i, k]."""
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(formulas), len(names)))
    for row, formula in enumerate(formulas):
        for name in formula.names & columns.keys():
            matrix[row, columns[name]] = evaluate(derivative(formula, name), values)
    return matrix


def exponentials(source: LogNormalOU) -> Iterator[tuple[int, float]]:
    """Each n, with the weight of e^(−nt/τ) in the autocovariance of the source's factor."""
    weight = 1.0
    for order in count(1):
        weight *= source.sigma**2 / order
        if weight <= _NEGLIGIBLE * source.cv**2:
            return
        yield order, weight


def _mean_and_variance(source: Static) -> tuple[float, float]:
    given = source.distribution
    variance = float((getattr(given, "var", None) or given.variance)())  # SciPy has both kinds
    if not math.isfinite(variance):
        raise ModelError(f"the distribution of {source.parameter} has no variance to linearise; {REMEDY}")
    return float(given.mean()), variance


def _independent_sources(model: Model) -> Iterator[LogNormalOU | Static]:
    for source in model.noise:
        if isinstance(source, LogNormalOU) and source.correlation == 0:
            yield from map(source.on, source.parameters)
        elif not isinstance(source, Series):
            yield source


def _modes(source: LogNormalOU | Static, values: Mapping[str, float]) -> list[tuple[float, Floats]]:
    """The parameters' autocovariance, as decay rates and the covariance that fades at each."""
    if isinstance(source, Static):
        return [(0.0, np.array([[_mean_and_variance(source)[1]]]))]
    means = np.array([values[name] for name in source.parameters])
    correlation = np.where(np.eye(len(means)), 1.0, source.correlation)
    return [
        (order / source.tau, weight * correlation**order * np.outer(means, means))
        for order, weight in exponentials(source)
    ]


def _add_drives(
    source: LogNormalOU | Static,
    rest: Rest,
    noise: LinearNoise,
    reporters: list[Expression],
    direct: list[Drive],
    products: list[Drive],
) -> None:
    """Add the source's δk to `direct`, and its δk·δx to `products`."""
    equations, names = rest.equations, source.parameters
    changes = equations.stoichiometry[equations.conservation.independent]
    formulas, size = [*equations.laws, *reporters], len(names)

    def effects(of_formulas: Floats) -> tuple[Floats, Floats]:
        return changes @ of_formulas[:-2], of_formulas[-2:]

    pushes = effects(slopes(formulas, names, rest.values))
    bends = [
        slopes([derivative(formula, name) for formula in formulas], equations.species, rest.values)
        @ noise.link
        for name in names
    ]
    causes = noise.jacobian != 0
    touched = [not law.names.isdisjoint(names) for law in equations.laws]
    affected = _reached(causes, abs(changes[:, touched]).sum(axis=1) > 0)
    apart = _reached(causes.T, np.any(bends, axis=(0, 1)) & ~affected)
    block = np.ix_(apart, apart)
    if apart.any():
        own_decay, own_covariance = np.kron(np.eye(size), noise.jacobian[block]), noise.covariance()[block]
        twists = effects(np.hstack([bend[:, apart] for bend in bends]))
    for rate, covariance in _modes(source, rest.values):
        direct.append(Drive(-rate * np.eye(size), covariance, *pushes))
        if apart.any():
            decay = own_decay - rate * np.eye(len(own_decay))
            products.append(Drive(decay, np.asarray(np.kron(covariance, own_covariance)), *twists))


def _reached(causes: NDArray[np.bool_], marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked species and all that they lead to, where causes[i, k] means that k leads to i."""
    while (fresh := causes[:, marked].any(axis=1) & ~marked).any():
        marked = marked | fresh
    return marked


def _relaxation(
    noise: LinearNoise, drives: list[Drive], readouts: Floats, late: Floats, early: Floats
) -> Relaxation:
    """⟨late(t)·early(0)⟩, where each is a weighted sum of the two reporters."""
    from scipy.linalg import block_diag, solve_sylvester

    jacobian, size = noise.jacobian, len(noise.jacobian)
    diffusion, from_drives, plateau = noise.diffusion.copy(), np.zeros(size), 0.0
    fading, starts = [], []
    for drive in drives:
        if not drive.decay.any():  # it only moves each cell's fixed point
            gains = drive.on_reporters - readouts @ np.linalg.solve(jacobian, drive.on_species)
            plateau += float(late @ gains @ drive.covariance @ gains.T @ early)
            continue
        forcing = -drive.on_species @ drive.covariance
        cross = solve_sylvester(jacobian, drive.decay.T, forcing) if size else forcing  # ⟨δx·yᵀ⟩
        diffusion += drive.on_species @ cross.T + cross @ drive.on_species.T
        from_drives += cross @ (early @ drive.on_reporters)
        starts.append(early @ (readouts @ cross + drive.on_reporters @ drive.covariance))
        fading.append(drive)
    matrix = block_diag(jacobian, *(drive.decay for drive in fading))
    matrix[:size] = np.hstack([jacobian, *(drive.on_species for drive in fading)])
    return Relaxation(
        late @ np.hstack([readouts, *(drive.on_reporters for drive in fading)]),
        matrix,
        np.concatenate([noise.covariance(diffusion) @ (early @ readouts) + from_drives, *starts]),
        plateau,
    )
