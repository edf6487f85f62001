"""A potential landscape, and the questions that it answers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.landscape import building, description, saving
from cellnoise.landscape.coordinates import Coordinate, as_coordinate
from cellnoise.landscape.inference.run import infer
from cellnoise.landscape.numerics.chain import Chain
from cellnoise.landscape.numerics.recipe import Recipe
from cellnoise.landscape.numerics.wells import (
    LEAST_DEPTH,
    Wells,
    derivatives,
    find_wells,
    follow_wells,
    parted_within,
    share_needed,
)
from cellnoise.landscape.rates import SwitchingRates, WaitingTimes, switching_rates, waiting_times
from cellnoise.landscape.relaxation.experiment import Experiment
from cellnoise.landscape.relaxation.run import relax
from cellnoise.landscape.relaxation.sensitivity import sensitivity
from cellnoise.landscape.storing import printable
from cellnoise.measurements import time_units
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.executors import Executor
from cellnoise.runtime.seeds import Seed

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.landscape.diffusion.result import Diffusion
    from cellnoise.landscape.inference.evidence import Evidence
    from cellnoise.landscape.inference.sample import Sample
    from cellnoise.landscape.relaxation.result import Relaxation
    from cellnoise.measurements.channel import Mask
    from cellnoise.measurements.tracks import Tracks

_RAREST = 1e-9  # of a given mixture's cells, beyond which it has no data


@dataclass(frozen=True, eq=False, repr=False)
class Landscape(Plotted):
    """Cells that diffuse in a potential, dy = −U′(y) dt + √(2D) dW, and grow at a rate that depends on y.

    Make one with `from_data` or `from_mixture`. `minima`, `barriers`, D and the arguments of `potential`,
    `force` and `density` are in the `coordinate` y. Gates, thresholds and growth are in intensities, as the
    cytometer gives them. `replicates` carry the uncertainty of the `evidence` into every interval.
    """

    estimate: Recipe
    coordinate: Coordinate
    time_unit: str
    growth_source: str
    replicates: tuple[Recipe, ...] = ()
    evidence: Evidence | None = None

    @classmethod
    def from_mixture(
        cls,
        weights: Any,
        means: Any,
        sigmas: Any,
        D: float,
        *,
        growth: Any = None,
        correction: str | None = None,
        ratio: float | None = None,
        threshold: float | None = None,
        coordinate: Coordinate | str | float = "log",
        time_unit: str = time_units.UNNAMED,
    ) -> Self:
        """The landscape whose steady state, without growth, is a mixture of Gaussians in the coordinate.

        correction: "exact" or "reweight", if the mixture was instead seen in a growing population.
        growth, ratio, threshold: as for `from_data`. Without `correction`, growth leaves the rates alone.
        """
        mixture, coordinate = building.checked_mixture(weights, means, sigmas), as_coordinate(coordinate)
        recipe, words = building.from_mixture(mixture, D, coordinate, growth, correction, ratio, threshold)
        return cls(recipe, coordinate, time_units.time_unit(time_unit), words)

    @classmethod
    def from_data(
        cls,
        intensities: Any,
        tracks: Tracks | Diffusion,
        growth: Any = "tracks",
        *,
        correction: str = "exact",
        ratio: float | None = None,
        threshold: float | None = None,
        components: int | None = None,
        gain: float | None = None,
        resamples: int = 200,
        rng: Seed = None,
        executor: Executor = None,
    ) -> Self:
        """The landscape of a steady population, with D from time-lapse tracks of the same cells.

        intensities: a flow channel, or one value for each cell on the linear scale.
        tracks: or the result of `estimate_diffusion`, to choose the coordinate or the cell cycle's removal.
        growth: "tracks" to estimate it from their divisions, or "equal"; or, per unit of the tracks' time, a
            rate, a function of the cytometer's intensity, or two rates for dim and bright cells.
        threshold: the intensity at which growth changes. By default it is the histogram's valley, unless the
            tracks put it elsewhere.
        correction: "exact", or "reweight" to give two components the `ratio` of dim to bright cells.
        components: the mixture's size, by default chosen from the data, with debris left out.
        gain: the cytometer's reading over the microscope's, by default found from the two distributions.
        executor: where to work through the resamples, as for `simulate`; so too in the methods below.
        """
        choices = growth, correction, ratio, threshold, components, gain
        return infer(cls, intensities, tracks, *choices, resamples, rng, executor)

    @property
    def D(self) -> float:
        """In the coordinate's units on the cytometer, squared, per unit of time."""
        return self.estimate.D

    @property
    def sample(self) -> Sample | None:
        return self.evidence.sample if self.evidence else None

    @property
    def quantity(self) -> str:
        return self.sample.name if self.sample else "intensity"

    @property
    def warnings(self) -> tuple[str, ...]:
        """Where the data contradict the model. Every result of this landscape begins with them."""
        return self.evidence.warnings if self.evidence else ()

    @cached_property
    def known(self) -> tuple[float, float]:
        """The stretch of the coordinate that the data cover."""
        if self.sample:
            return float(self.sample.histogram.edges[0]), float(self.sample.histogram.edges[-1])
        low, high = np.interp([_RAREST, 1 - _RAREST], self.estimate.below, self.estimate.y).tolist()
        return low, high

    @cached_property
    def wells(self) -> Wells:
        return self.wells_of(self.estimate)

    def wells_of(self, recipe: Recipe) -> Wells:
        """In measured data, ripples, a few strays and the shape given to censored events make no wells."""
        if self.sample is None:
            return find_wells(recipe.terrain)
        share = share_needed(self.sample.histogram.total)
        return parted_within(
            find_wells(recipe.terrain, recipe.below, LEAST_DEPTH, share),
            *self.sample.resolved(self.coordinate),
        )

    @cached_property
    def replicate_wells(self) -> list[tuple[Wells, bool]]:
        return [follow_wells(recipe.terrain, self.wells, *self.known) for recipe in self.replicates]

    @property
    def minima(self) -> Floats:
        return self.wells.minima

    @property
    def barriers(self) -> Floats:
        return self.wells.barriers

    @property
    def seen_wells(self) -> Mask:
        """Which minima the instrument shows."""
        return self.sample.shows(self.minima, self.coordinate) if self.sample else np.isfinite(self.minima)

    @cached_property
    def well_notes(self) -> tuple[str, ...]:
        return description.well_notes(self)

    @property
    def threshold(self) -> float | None:
        """The intensity at the highest barrier that the data cover, if there is one."""
        inside = self.barriers[(self.barriers > self.known[0]) & (self.barriers < self.known[1])]
        return (
            float(self.coordinate.inverse(inside[self.potential(inside).argmax()])) if len(inside) else None
        )

    def place(self, intensity: float, what: str = "the intensity") -> float:
        """The coordinate at an intensity, which must be among the data."""
        return building.place_among(intensity, what, self.coordinate, self.known)

    def density(self, y: Any) -> Floats:
        """Pss: where one cell spends its time."""
        return np.exp(self._curve(y, 0))

    def potential(self, y: Any) -> Floats:
        """U = −D ln Pss."""
        return -self.D * self._curve(y, 0)

    def force(self, y: Any) -> Floats:
        """F = −U′."""
        return self.D * self._curve(y, 1)

    def steady_density(self, y: Any) -> Floats:
        """The steady state of the growing population, which is what a cytometer sees."""
        return np.asarray(np.interp(y, self.estimate.y, self.estimate.steady, left=0, right=0))

    def _curve(self, y: Any, order: int) -> Floats:
        """NaN beyond the grid, which reaches far past all data."""
        y, grid = np.asarray(y, dtype=np.float64), self.estimate.y
        inside = (y >= grid[0]) & (y <= grid[-1])
        values = derivatives(self.estimate.terrain, np.where(inside, y, grid[0]).ravel())[order]
        return np.where(inside, values.reshape(y.shape), np.nan)

    def switching_rates(self, method: str = "exact") -> SwitchingRates:
        """By "exact" mean first passage from minimum to minimum, or by "kramers". The result holds both."""
        return switching_rates(self, method)

    def waiting_times(
        self, between: tuple[float, float] | None = None, *, executor: Executor = None
    ) -> WaitingTimes:
        """For one cell and for a growing clone, between the outermost minima or two given intensities."""
        return waiting_times(self, between, executor)

    def spectrum(self, count: int = 3) -> Floats:
        """The slowest rates at which a distribution relaxes, without growth."""
        count, y = checks.whole_number("count", count, at_least=1, at_most=20), self.estimate.y
        coarse, fine = (Chain(self.estimate.terrain, y[::stride]).spectrum(count) for stride in (4, 2))
        return np.asarray((4 * fine - coarse) / 3)  # errors go as the square of the bins' width

    def relax(
        self,
        starts: Any = None,
        times: Any = None,
        *,
        threshold: float | None = None,
        into: Landscape | None = None,
        purity: float | None = None,
        method: str = "fokker-planck",
        cells: int = 10_000,
        rng: Seed = None,
        intervals: bool = True,
        executor: Executor = None,
    ) -> Relaxation:
        """Follow dishes of sorted cells, with growth.

        starts: a gate (low, high) on the steady population, with None for an open end; a list of gates; a
            measured sample; or a mapping from names to either. By default, the population's four quarters.
        threshold: the intensity to count cells below; by default that of the barrier.
        into: another landscape, which the cells live in from time 0, as after an induction.
        purity: also find when each dish becomes less pure than this, such as 0.9.
        method: "fokker-planck", or "langevin" for an ensemble of `cells` in each dish.
        """
        experiment = Experiment(self, starts, threshold, into or self)
        return relax(experiment, times, method, purity, cells, rng, intervals, executor)

    def with_D(self, D: float) -> Self:
        """What the same steady state and growth would imply with another D. It has no intervals."""
        return replace(self, estimate=replace(self.estimate, D=checks.positive("D", D)), replicates=())

    def sensitivity_to_D(
        self,
        factors: Any = (0.5, 1, 2),
        starts: Any = None,
        times: Any = None,
        threshold: float | None = None,
    ) -> xr.Dataset:
        """The exact rates, and the fractions of `relax`, with D multiplied by each factor."""
        return sensitivity(self, factors, starts, times, threshold)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the replicates."""
        return description.summary(self)

    def to_dataset(self) -> xr.Dataset:
        """The whole landscape as labelled arrays, which is how it is saved."""
        return saving.to_dataset(self)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        return cls(*saving.from_dataset(dataset))

    def __repr__(self) -> str:
        return printable([*self.warnings, *description.lines(self), *self.well_notes])
