"""The rate equations dx/dt = S·a(x), with their exact derivatives."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.kinetics.conservation import Conservation, conservation
from cellnoise.kinetics.exhaustion import continuous_laws
from cellnoise.kinetics.forms import grouped
from cellnoise.model import Model
from cellnoise.model.expressions import TIME, Expression
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError, unknown

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Values = Mapping[str, Any] | None
Flow = tuple[Expression, Mapping[str, float]]

_TRACE = 1e-12  # stands for zero where a slope there is infinite or 0/0


class RateEquations:
    """A model's reactions as differential equations. Events, division and noise are the caller's concern.

    A law that does not vanish with one of its reactants is refused; with `taper=True` it is multiplied
    by min(1, amount) instead. `extra` flows, each a law and its changes, follow the reactions.

    States have the species along their last axis, after any batch axes. `parameters` overrides some of
    the model's values; those and `time` are numbers, or arrays with the batch's shape. Outside a law's
    domain the results are infinite or NaN, with no warning.
    """

    def __init__(self, model: Model, *, taper: bool = False, extra: Sequence[Flow] = ()) -> None:
        self.model = model
        self.species = model.species
        self.initial = np.array(list(model.initial.values()), dtype=np.float64)
        self.laws = [*continuous_laws(model, taper=taper), *(law for law, _ in extra)]
        self.changes = [*model.changes, *(change for _, change in extra)]
        names = [*self.species, *model.parameters, TIME.name]
        self._columns = {name: column for column, name in enumerate(names)}
        self._forms, numbers = grouped(self.laws, names, len(self.species))
        self._defaults = np.array([*self.initial, *model.parameters.values(), 0.0, *numbers])
        # The stoichiometry's entries: a term is one reaction's effect on one species.
        terms = [(self._columns[s], at, by) for at, net in enumerate(self.changes) for s, by in net.items()]
        species, reactions, self.term_changes = np.array(terms, dtype=np.float64).reshape(-1, 3).T.copy()
        self.term_species, self.term_reactions = species.astype(np.int64), reactions.astype(np.int64)

    @cached_property
    def stoichiometry(self) -> Floats:
        """The net changes, by species and reaction."""
        matrix = np.zeros((len(self.species), len(self.laws)))
        matrix[self.term_species, self.term_reactions] = self.term_changes
        return matrix

    @cached_property
    def conservation(self) -> Conservation:
        """The sums of species that no reaction changes."""
        return conservation(self.species, self.changes)

    @cached_property
    def first_order(self) -> bool:
        """Whether each rate is a constant plus multiples of species."""
        return all(form.first_order for form in self._forms)

    @property
    def form_count(self) -> int:
        """How many forms the laws have. Each adds a fixed cost to an evaluation."""
        return len(self._forms)

    @property
    def numbers(self) -> Floats:
        """Every number in the model's laws, parameters and initial state."""
        return self._defaults.copy()

    def rates(self, states: ArrayLike, parameters: Values = None, time: ArrayLike = 0.0) -> Floats:
        """Each reaction's rate."""
        table = self._table(states, parameters, time)
        rates = np.empty((*table.shape[:-1], len(self.laws)))
        with np.errstate(all="ignore"):
            for form in self._forms:
                rates[..., form.reactions] = form.evaluate(table)
        if np.isnan(rates).any():  # 0/0 is no fault in a reaction that lacks a reactant
            reactions, species = self._reactants
            rates[np.isnan(rates) & (_sums(table[..., species] == 0, reactions, len(self.laws)) > 0)] = 0
        return rates

    def drift(self, states: ArrayLike, parameters: Values = None, time: ArrayLike = 0.0) -> Floats:
        """Each species' rate of change."""
        return self.by_species(self.terms(self.rates(states, parameters, time)))

    def terms(self, rates: Floats) -> Floats:
        """What each reaction adds to the drift of each species that it changes."""
        return rates.take(self.term_reactions, axis=-1) * self.term_changes

    def by_species(self, terms: Floats) -> Floats:
        """The sum of each species' terms."""
        return _sums(terms, self.term_species, len(self.species))

    def jacobian(
        self, states: ArrayLike, parameters: Values = None, time: ArrayLike = 0.0, weights: ArrayLike = 1.0
    ) -> Floats:
        """∂drift[i]/∂state[k] at [..., i, k], with the terms of the drift multiplied by `weights`."""
        size = len(self.species)
        values, rows, columns = self._jacobian_entries(self._table(states, parameters, time), weights)
        return _sums(values, rows * size + columns, size * size).reshape(*values.shape[:-1], size, size)

    def sparse_jacobian(self, state: ArrayLike, parameters: Values = None, time: float = 0.0) -> csc_array:
        """The Jacobian at one state."""
        from scipy.sparse import csc_array

        values, rows, columns = self._jacobian_entries(self._table(state, parameters, time), 1.0)
        return csc_array((values, (rows, columns)), shape=(len(self.species), len(self.species)))

    def _column(self, name: str) -> int:
        if name not in self._columns:
            raise ModelError(unknown("parameter", name, self.model.parameters))
        return self._columns[name]

    def _table(self, states: ArrayLike, parameters: Values, time: ArrayLike) -> Floats:
        table = np.empty((*np.shape(states)[:-1], len(self._defaults)))
        table[...] = self._defaults
        table[..., : len(self.species)] = states
        table[..., self._columns[TIME.name]] = time
        for name, value in (parameters or {}).items():
            table[..., self._column(name)] = value
        return table

    def _jacobian_entries(self, table: Floats, weights: ArrayLike) -> tuple[Floats, Integers, Integers]:
        terms, entries, columns = self._pattern
        with np.errstate(all="ignore"):
            slopes = self._slopes(table)
            if not np.isfinite(slopes).all():
                amounts = table[..., : len(self.species)]
                amounts[amounts == 0] = _TRACE
                slopes = np.where(np.isfinite(slopes), slopes, self._slopes(table))
            values = (self.term_changes * np.asarray(weights))[..., terms] * slopes[..., entries]
        return values, self.term_species[terms], columns

    def _slopes(self, table: Floats) -> Floats:
        """The derivative of each rate with respect to each species in its law."""
        slopes = np.empty(
            (*table.shape[:-1], sum(len(f.reactions) * len(f.species_slots) for f in self._forms))
        )
        at = 0
        for form in self._forms:
            for slot in form.species_slots:
                slopes[..., at : at + len(form.reactions)] = form.evaluate(table, slot)
                at += len(form.reactions)
        return slopes

    @cached_property
    def _pattern(self) -> tuple[Integers, Integers, Integers]:
        """For each product of a term and a slope in the Jacobian: the term, the slope and its species."""
        first = self.term_reactions.searchsorted(np.arange(len(self.laws) + 1)).tolist()
        slopes = [
            pair
            for form in self._forms
            for slot in form.species_slots
            for pair in zip(form.reactions.tolist(), form.columns[slot].tolist(), strict=True)
        ]
        products = [
            (term, at, species)
            for at, (reaction, species) in enumerate(slopes)
            for term in range(first[reaction], first[reaction + 1])
        ]
        terms, entries, columns = np.array(products, dtype=np.int64).reshape(-1, 3).T.copy()
        return terms, entries, columns

    @cached_property
    def _reactants(self) -> Integers:
        pairs = [
            (at, self._columns[name])
            for at, reaction in enumerate(self.model.reactions)
            for name, _ in reaction.reactants
            if name not in self.model.boundary
        ]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2).T


def _sums(values: Any, bins: Integers, size: int) -> Floats:
    """Add up the last axis into `size` bins."""
    batch = values.shape[:-1]
    if batch:
        bins = (np.arange(math.prod(batch))[:, None] * size + bins).ravel()
    sums = np.bincount(bins, values.ravel(), math.prod(batch) * size)
    return sums.astype(np.float64, copy=False).reshape(*batch, size)
