"""The distribution of molecule numbers across cells, as a table of probabilities or as a sample."""

from __future__ import annotations

import copy
import reprlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.model.network import Model
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.display import Displayed
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed, uniforms
from cellnoise.runtime.version import __version__
from cellnoise.stationary import description, rows, saving
from cellnoise.stationary.averages import Averages, definitions_of
from cellnoise.stationary.measured import columns_of
from cellnoise.stationary.modes import find_modes
from cellnoise.stationary.on_fraction import OnFraction, on_fraction

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


class Distribution(Averages, Displayed):
    """A joint distribution of species.

    states: a row for each state or sample, and a column for each species.
    probabilities: of the rows, scaled here to add up to 1. Without them the rows are a sample.
    method, details: how it was found.
    error: a table's truncation error.
    units: the independent cell or chain that each row of a sample came from, for standard errors.
    basins: the stable state that each row belongs to. These are then the modes, in the labels' order.
    basin_weights_known: False if the modes did not exchange, so that only each one's own shape is known.
    model: lends its rules and constant parameters to formulas.
    """

    def __init__(
        self,
        species: str | Sequence[str],
        states: Any,
        probabilities: Any = None,
        *,
        method: str,
        details: Mapping[str, Any] | None = None,
        error: float | None = None,
        units: Any = None,
        basins: Any = None,
        basin_weights_known: bool = True,
        model: Model | None = None,
    ) -> None:
        self.species = checks.names("species", species)
        self.states = rows.checked_states(self.species, states)
        count = len(self.states)
        self.is_sample = probabilities is None
        weights = np.ones(count) if self.is_sample else probabilities
        self._weights = rows.shares("the probabilities", weights, count, "states")
        self._strata = None
        self.units = rows.numbered("the units", units, count)
        self.basins = rows.numbered("the basins", basins, count)
        if self.basins is None and not basin_weights_known:
            raise CellNoiseError("modes of unknown weight need basins, to say which rows belong to each")
        self.basin_weights_known = bool(basin_weights_known)
        self.method, self.details, self.version = str(method), dict(details or {}), __version__
        self.error = None if error is None else float(error)
        self.definitions = definitions_of(model) if model else {}

    @classmethod
    def from_counts(
        cls, counts: Any, species: str | Sequence[str] | None = None, *, units: Any = None
    ) -> Self:
        """The sample of measured cells: a DataFrame, a dict or Dataset of columns, or an array.

        species: the columns to take, or the names of an array's columns.
        """
        names, states = columns_of(counts, species)
        return cls(names, states, method="measurement", units=units)

    @classmethod
    def mix(cls, parts: Sequence[Distribution], weights: Any = None) -> Distribution:
        """A population made of independent parts, in the given proportions or else equal ones."""
        from cellnoise.stationary.mixing import mixture

        return mixture(parts, weights)

    def replace(self, **fields: Any) -> Self:
        """A copy with other values for some attributes, such as `method` or `details`. They go unchecked."""
        other = copy.copy(self)
        for cached in ("mode_labels", "modes", "_cumulative"):
            vars(other).pop(cached, None)
        vars(other).update(fields)
        return other

    def with_model(self, model: Model) -> Self:
        """A copy whose formulas can use the model's rules and constant parameters."""
        return self.replace(definitions=definitions_of(model))

    def with_weights(self, weights: Any) -> Self:
        """A copy in which the modes have these weights, in the order of `modes`."""
        labels = self.mode_labels
        held = rows.totals(labels, self._weights)
        wanted = rows.shares("the weights", weights, len(held), "modes")
        within = self._weights / np.where(held > 0, held, 1)[labels]
        if (wanted[held == 0] > 0).any():
            raise CellNoiseError("a mode that has no probability cannot be given a weight; give it 0")
        strata = labels if self._strata is None else np.where(self._strata == rows.EXACT, rows.EXACT, labels)
        gain = float((wanted[held > 0] / held[held > 0]).max()) if self.basin_weights_known else 1.0
        return self.replace(
            _weights=within * wanted[labels],
            _strata=strata if self.is_sample else None,
            basins=labels,
            basin_weights_known=True,
            error=self.error and min(self.error * gain, 1.0),
            details=self.details | {"given_weights": wanted.tolist()},
        )._rows(wanted[labels] > 0, keep_strata=True)

    def given(self, condition: str) -> Self:
        """The distribution among the cells that meet a condition."""
        if not self.probability(condition):
            raise CellNoiseError(f"no {'sample' if self.is_sample else 'state'} has {condition}")
        part = self._rows(self._holds(condition))
        earlier = self.details.get("given")
        return part.replace(
            details=self.details | {"given": f"({earlier}) && ({condition})" if earlier else condition}
        )

    def select(self, *species: str) -> Self:
        """The joint distribution of some species alone. A formula makes a species of that name."""
        names = tuple(dict.fromkeys(self._named(name) for name in species or [None]))
        states = rows.checked_states(names, np.column_stack([self.values(name) for name in names]))
        kept = {name: tree for name, tree in self.definitions.items() if tree.names <= set(names)}
        chosen = self.replace(species=names, states=states, definitions=kept)
        return chosen._merged() if self.basin_weights_known else chosen

    @cached_property
    def mode_labels(self) -> Integers:
        """The mode that each row belongs to."""
        return find_modes(self) if self.basins is None else self.basins

    @cached_property
    def modes(self) -> tuple[Self, ...]:
        """Each mode's own distribution: the basins if there are any, or else the peaks, by rising mean."""
        labels = self.mode_labels
        return tuple(self._rows(labels == label) for label in range(labels.max() + 1))

    @property
    def mode_weights(self) -> Floats:
        """The share of cells in each mode."""
        return rows.totals(self.mode_labels, self.probabilities)

    @property
    def mode_weights_stderr(self) -> Floats:
        """Their standard errors, taking the borders between modes as known."""
        weights, labels = self.probabilities, self.mode_labels
        inside = [1.0 * (labels == label) for label in range(labels.max() + 1)]
        if not self.is_sample:
            return np.zeros(len(inside))
        return np.array([rows.standard_error(mode, weights, self.units, self._strata) for mode in inside])

    def on_fraction(
        self, formula: str | None = None, *, versus: str | float | None = None, bins: Any = None
    ) -> OnFraction:
        """The share of cells above the valley between the two main peaks, or else above a shoulder.

        versus: a count or a formula to take as the border instead, as in `on_fraction("U", versus="V")`.
        """
        return on_fraction(self, self._named(formula), versus, bins)

    def convolve(
        self,
        sigma: Any = None,
        *,
        covariance: Any = None,
        shifts: Any = None,
        offset: Any = 0,
        background: Any = None,
        background_weight: float | None = None,
        boundary: str = "renormalise",
        rng: Seed = None,
    ) -> Distribution:
        """Add extrinsic noise by shifting each cell's counts at random. Give one of the first three.

        sigma: a Gaussian's SD: a number, a formula of the state, a dict of those by species, or a list
            with an entry for each mode.
        covariance: a Gaussian's matrix, in the order of `species`, or a list with one for each mode.
        shifts: a Distribution of shifts, a SciPy distribution, or a dict of those by species.
        offset: added to every shift; given like sigma.
        background, background_weight: a Distribution (by default, flat) and its share of the cells.
        boundary: what becomes of shifts that end below zero: "renormalise" shares them among that state's
            other shifts, "clip" puts them at zero, and "none" keeps the negative values.
        rng: the seed, for samples.
        """
        from cellnoise.stationary.convolution import convolve
        from cellnoise.stationary.convolution.shifts import Request

        request = Request(sigma, covariance, shifts, offset)
        return convolve(self, request, background, background_weight, boundary, rng)

    def distance(self, other: Distribution, metric: str = "total_variation", species: Any = None) -> float:
        """How far another distribution is, over the named species or else all that the two share.

        metric: "total_variation", "squared" (the sum of squared deviations), "hellinger", "kl" (of this one
            from the other, in nats), or in one dimension "wasserstein" or "ks".
        """
        from cellnoise.stationary.distances import distance

        return distance(self, other, metric, species)

    def sample(self, n: int, rng: Seed = None) -> pd.DataFrame:
        """Independent cells, with a column for each species. A larger n adds rows to the same ones."""
        import pandas as pd

        n = checks.whole_number("the number of cells", n, at_least=1)
        require_memory(8 * n * (len(self.species) + 4), "draw fewer cells")
        draws = uniforms(resolve_seed(rng), "sample", np.arange(n))[0]
        return pd.DataFrame(self.states_at(draws), columns=list(self.species))

    def states_at(self, draws: Floats) -> rows.States:
        """The states that uniform random numbers pick."""
        return np.asarray(self.states[np.searchsorted(self._cumulative, draws * self._cumulative[-1])])

    def summary(self) -> dict[str, Any]:
        """Each species' mean and SD, with their errors: what a sweep tabulates."""
        return description.summary(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data: the moments and the modes, without the rows."""
        return description.to_dict(self)

    def to_dataset(self) -> xr.Dataset:
        """The whole distribution as labelled arrays, which is how it is saved."""
        return saving.to_dataset(self)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The distribution that `to_dataset` was called on."""
        fields = saving.stored_fields(dataset)
        return cls(fields["species"], fields["states"], method=fields["method"]).replace(**fields)

    def plot(self, *species: str, landscape: bool = False, figure: Figure | None = None) -> Figure:
        """The marginals, or the joint distribution of two species. A landscape shows −ln P."""
        from cellnoise.plots import plot

        return plot(self, species=species or None, landscape=landscape, figure=figure)

    def __repr__(self) -> str:
        return description.described(self)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.cumsum(self.probabilities)

    def _rows(self, chosen: Any, *, keep_strata: bool = False) -> Self:
        """The distribution within some rows."""
        weights, count = self._weights[chosen], int(np.count_nonzero(chosen))
        strata = None if self._strata is None else self._strata[chosen]
        if strata is not None and not keep_strata:
            # The strata's shares of a part are no longer set. Pooling them errs on the side of caution.
            strata = np.minimum(strata, 0) if (strata == rows.EXACT).all() else None
        share = float(weights.sum()) if self.basin_weights_known else 1.0
        return self.replace(
            states=rows.checked_states(self.species, self.states[chosen]),
            _weights=rows.shares("the probabilities in a mode", weights, count, "states"),
            _strata=strata,
            units=None if self.units is None else self.units[chosen],
            basins=None if self.basins is None else rows.numbered("the basins", self.basins[chosen], count),
            basin_weights_known=True,
            error=self.error and min(self.error / share, 1.0),
        )

    def _merged(self) -> Self:
        """Without basins, which may now overlap; and if it is a table, with each state once."""
        if self.is_sample:
            return self.replace(basins=None)
        states, weights = rows.merged(self.states, self._weights)
        return self.replace(states=states, _weights=weights, basins=None, units=None)


def require_distribution(what: str, value: object) -> Distribution:
    if not isinstance(value, Distribution):
        raise CellNoiseError(
            f"{what} must be a Distribution, got {reprlib.repr(value)}; "
            "make one from measured cells with Distribution.from_counts"
        )
    return value
