"""Growth for a measured landscape and for each of its replicates.

Two rates meet at the histogram's valley unless a threshold is given. Few cells are there to show the exact
place, yet it moves the rates, so each replicate puts it somewhere else on the valley's floor.
"""

from typing import Any, NamedTuple

import numpy as np

from cellnoise.estimation.mixtures import Mixture
from cellnoise.landscape.building import growth_step, valley
from cellnoise.landscape.calibration import Scale
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.given_growth import given_growth, stepped
from cellnoise.landscape.growth import Growth, estimate_growth
from cellnoise.landscape.numerics.terrain import THINNING, averaged, borders
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_FEWEST_FRAMES = 2  # in a doubling
_FLOOR = 1.5  # times the density at the bottom of the valley
_NEAR, _PLAUSIBLE = 0.08, 0.01  # a share of cells from the valley, and of resamples that put the step there


class GrowthOnGrid(NamedTuple):
    """`rates` at each node, a row of them on the thinned grid for each replicate, and their origin."""

    rates: Floats
    replicates: Floats
    words: str
    measured: Growth | None = None


class Steps(NamedTuple):
    """Where growth may change, given the steady state's `mixture` and any `threshold` from the user."""

    y: Floats
    mixture: Mixture
    known: tuple[float, float]
    threshold: float | None
    diffusion: Diffusion
    resamples: int
    rng: np.random.Generator

    def place(self) -> float:
        return growth_step(self.threshold, self.mixture, self.diffusion.coordinate, self.known)

    def places(self) -> Floats:
        """One for each replicate."""
        place = self.place()
        if self.threshold is not None:
            return np.full(self.resamples, place)
        density = self.mixture.pdf(self.y)
        at = int(np.searchsorted(self.y, place))
        # A shallow valley ends halfway up its lower peak.
        rim = min(_FLOOR * density[at], (density[at] + min(density[:at].max(), density[at:].max())) / 2)
        low, high = at - (density[at::-1] > rim).argmax(), at + (density[at:] > rim).argmax()
        return self.rng.uniform(self.y[low], self.y[high], self.resamples)

    def given(self, growth: Any) -> GrowthOnGrid:
        rates, words = given_growth(growth, self.y, self.diffusion.coordinate, self.known, self.place)
        self._check_pace(rates)
        coarse = self.y[::THINNING]
        if np.shape(growth) == (2,):
            return GrowthOnGrid(rates, stepped(coarse, growth[0], growth[1], self.places()), words)
        if self.threshold is not None:
            raise CellNoiseError(
                "this threshold divides two rates of growth; give two rates, or leave it out"
            )
        return GrowthOnGrid(
            rates, np.tile(averaged(self.y, rates, borders(coarse)), (self.resamples, 1)), words
        )

    def from_tracks(self, scale: Scale) -> GrowthOnGrid:
        """The step leaves the valley only if there is none, or if the divisions clearly put it elsewhere."""
        coordinate, count = self.diffusion.coordinate, self.resamples
        measured = None
        if self.threshold is None:
            measured = self._estimate(None)
            place = float(coordinate.forward(measured.threshold * scale.gain))
            places = coordinate.forward(measured.replicates[:, 2] * scale.replicates)
            if (bottom := valley(self.mixture, self.known)) is not None:
                near = np.abs(self.mixture.cdf(places) - self.mixture.cdf(bottom)) < _NEAR
                share = self.mixture.cdf(bottom)
                testable = _NEAR / 2 < share < 1 - _NEAR / 2  # or one side has hardly any tracks
                measured = None if testable and near.mean() >= _PLAUSIBLE else measured
        if measured is None:
            place, places = self.place(), self.places()
            measured = self._estimate(float(coordinate.inverse(place)) / scale.gain)
        low, high, _ = measured.replicates[:count].T
        words = f"{measured.low:.3g} below {coordinate.inverse(place):.4g} and {measured.high:.3g} above"
        return GrowthOnGrid(
            stepped(self.y, measured.low, measured.high, place),
            stepped(self.y[::THINNING], low, high, places[:count]),
            f"from the tracks, {words}",
            measured,
        )

    def _check_pace(self, rates: Floats) -> None:
        """No tracker follows cells that double every few frames, so such rates are in another unit."""
        tracks, pace = self.diffusion.tracks, np.average(np.abs(rates), weights=self.mixture.pdf(self.y))
        frames = np.log(2) / np.median(np.diff(tracks.time)[np.diff(tracks.piece) == 0])
        if pace * _FEWEST_FRAMES > frames:
            raise CellNoiseError(
                f"growth at {pace:.3g} per {tracks.time_unit} would double the cells every "
                f"{frames / pace:.2g} frames; give ln 2 over the doubling time, per {tracks.time_unit}, or "
                "read the tracks with another time_unit"
            )

    def _estimate(self, threshold: float | None) -> Growth:
        try:
            return estimate_growth(self.diffusion, threshold)
        except CellNoiseError as error:
            doubt = "; nor are these tracks simple diffusion" * (not self.diffusion.passed)
            raise CellNoiseError(
                f"unequal growth can reverse the rates, and the tracks do not give it ({error}){doubt}. "
                "Give the rates of growth, or declare growth='equal'"
            ) from None
