"""What the approximations need to know of a model: its coordinates, its modes and its scale factors."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cellnoise.kinetics import FixedPoint, RateEquations, find_fixed_points
from cellnoise.model import Model, check_model
from cellnoise.model.expressions import TIME
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, ModelError, listing, unknown
from cellnoise.runtime.memory import require_memory

Scale = int | Mapping[str, int]

MAX_SPECIES = 200
MAX_SCALE = 10**9
MAX_SAMPLES = 10**8


def check_supported(model: Model, method: str) -> None:
    """Refuse a model that has anything but reactions with unchanging rates."""
    check_model(model)
    timed = [str(number) for number, law in enumerate(model.laws, 1) if TIME.name in law.names]
    obstacles = {
        f"the noise on {listing(model.fluctuating)}; use method 'auto', or model.without_noise() and "
        "then the result's convolve()": model.noise,
        "events; use simulate(), or model.replace(events=()) with the values that they set": model.events,
        "division; use method 'auto'": model.division,
        f"time in the rate of reaction {listing(timed)}; use simulate(), or a parameter in its place": timed,
        f"{len(model.species):,} species, as its limit is {MAX_SPECIES}; use method 'auto'": (
            len(model.species) > MAX_SPECIES
        ),
        "reactions that change no count; the model stays in its initial state": not any(model.changes),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise ModelError(f"method {method!r} cannot honour {obstacle}")


class Network:
    """A model that has passed `check_supported`."""

    def __init__(self, model: Model, method: str, *, taper: bool = True) -> None:
        self.model, self.method = model, method
        self.equations = RateEquations(model, taper=taper)
        self.changes = self.equations.stoichiometry.T.astype(np.int64)  # by reaction and species
        self.laws, self.axes, _ = self.equations.conservation  # the axes are the independent species

    @cached_property
    def modes(self) -> list[FixedPoint]:
        """The stable fixed points."""
        return [point for point in self._fixed_points if point.stable]

    @cached_property
    def centres(self) -> Floats:
        """By mode and species. An oscillator has no stable point, and is centred on its unstable one."""
        points = self.modes or self._fixed_points[:1]
        if not points or not all(point.isolated for point in points):
            raise ModelError(
                f"method {self.method!r} starts from isolated fixed points of the rate equations, and the "
                "model has none; method 'auto' finds its steady state or says why there is none"
            )
        return np.array([point.amounts for point in points])

    @cached_property
    def steps(self) -> Floats:
        """For each axis, the change in all species at its smallest step: 2 if it only changes in pairs."""
        units = np.gcd.reduce(self.changes[:, self.axes], axis=0)
        steps: Floats = (self.equations.conservation.link * units).T
        if not np.allclose(steps, steps.round(), rtol=0, atol=1e-9):
            raise ModelError(
                f"method {self.method!r} needs whole steps, but the conservation laws leave some species "
                "with a fraction of a molecule when another moves by one; use method 'auto'"
            )
        return steps.round()

    @cached_property
    def jumps(self) -> Integers:
        """By reaction and axis, in steps."""
        return np.asarray(self.changes[:, self.axes] // np.diag(self.steps[:, self.axes]), dtype=np.int64)

    @cached_property
    def tangles(self) -> Floats:
        """The conservation laws that keep two axes from moving one at a time."""
        return np.asarray(self.laws[np.count_nonzero(self.laws[:, self.axes], axis=1) > 1])

    def require_separate_axes(self, remedy: str) -> None:
        for law in self.tangles:
            tied = listing(np.array(self.model.species)[law != 0])
            raise ModelError(
                f"method {self.method!r} takes the species one at a time, but {tied} share a conserved "
                f"total; {remedy}"
            )

    def sample_count(self, samples: object) -> int:
        """How many states to draw for each mode, if they fit in memory."""
        count = checks.whole_number("samples", samples, at_least=100, at_most=MAX_SAMPLES)
        require_memory(40 * count * self.centres.size, "ask for fewer samples")
        return count

    def nearest_mode(self, states: Floats) -> Integers:
        """For each state. Distance is between square roots, on which scale counts spread about equally."""
        gaps = [((np.sqrt(states) - np.sqrt(centre)) ** 2).sum(axis=-1) for centre in self.centres]
        return np.asarray(np.argmin(gaps, axis=0))

    def nearest_state(self, amounts: Floats, factors: Integers) -> Floats:
        """A state near `amounts` that whole scaled steps reach. A scaled species starts from a multiple."""
        start, steps = self.equations.initial // factors * factors, self.steps * factors[self.axes, None]
        counts = (amounts - start)[self.axes] / np.diag(steps[:, self.axes])
        for whole in (np.round(counts), np.ceil(counts), np.floor(counts), np.trunc(counts)):
            if ((state := start + whole @ steps) >= 0).all():
                return np.asarray(state)
        return start

    def factors(self, scale: Scale) -> Integers:
        """Each species' scale factor. One number applies to all that are in no conservation law."""
        species = self.model.species
        if not isinstance(scale, Mapping):
            factor = checks.whole_number("scale", scale, at_least=1, at_most=MAX_SCALE)
            return np.where(self.laws.any(axis=0), 1, factor)
        factors = np.ones(len(species), dtype=np.int64)
        for name, given in scale.items():
            if name not in species:
                raise CellNoiseError(f"scale: {unknown('species', name, species)}")
            what = f"the scale of {name}"
            factors[species.index(name)] = checks.whole_number(what, given, at_least=1, at_most=MAX_SCALE)
        for tied in self.laws != 0:
            if np.ptp(factors[tied]) or (self.equations.initial[tied] % factors[tied]).any():
                raise CellNoiseError(
                    f"scale: the total of {listing(np.array(species)[tied])} is conserved, so they need one "
                    "factor, which divides their initial counts"
                )
        return factors

    @cached_property
    def _fixed_points(self) -> list[FixedPoint]:
        return find_fixed_points(self.equations)
