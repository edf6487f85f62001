"""What can be read off weighted states: moments, probabilities and marginals, of species or formulas."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.model.definitions import CONSTANTS
from cellnoise.model.expressions import COMPARISONS, Call, Expression, Number, substitute
from cellnoise.model.network import Model
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import as_expression, within_limits
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.stationary import rows

if TYPE_CHECKING:
    import xarray as xr


def definitions_of(model: Model) -> dict[str, Expression]:
    """The parameters that are the same in every cell at all times, and the rules that need no others."""
    varying = {*model.fluctuating, *model.assigned}
    constants: dict[str, Expression] = {
        name: Number(value) for name, value in model.parameters.items() if name not in varying
    }
    rules = {name: substitute(model.expand(rule), constants) for name, rule in model.rules.items()}
    return constants | {name: rule for name, rule in rules.items() if rule.names <= set(model.species)}


class Averages:
    """The part of a Distribution that only reads it. Wherever a species is named, a formula will do."""

    species: tuple[str, ...]
    states: rows.States
    definitions: Mapping[str, Expression]
    is_sample: bool
    units: Integers | None
    basin_weights_known: bool
    _weights: Floats
    _strata: Integers | None

    @property
    def probabilities(self) -> Floats:
        """The weight of each row of `states`; they add up to 1."""
        if not self.basin_weights_known:
            raise CellNoiseError(
                "the modes did not exchange cells, so their weights are unknown; look at one mode, "
                "as in dist.modes[0], or give a weight for each with dist.with_weights([...])"
            )
        return self._weights

    def values(self, formula: str | None = None) -> Floats:
        """A species or a formula at each row of `states`. A lone species need not be named."""
        formula = self._named(formula)
        if formula in self.species:
            return self.states[:, self.species.index(formula)].astype(np.float64)
        tree = self._tree(formula)
        found = evaluate(tree, {name: self.values(name) for name in tree.names})
        found = np.broadcast_to(found, len(self.states)).astype(np.float64)
        undefined = ~np.isfinite(found)
        if (reached := undefined & (self._weights > 0)).any():
            row = reached.argmax()
            where = ", ".join(f"{name} = {self.values(name)[row]:g}" for name in sorted(tree.names))
            raise CellNoiseError(
                f"{formula} is {found[row]}{f' at {where}' * bool(where)}; "
                "change the formula, or leave such states out with given()"
            )
        return np.where(undefined, 0.0, found)

    def mean(self, formula: str | None = None) -> float:
        return self._average(self.values(formula))

    def variance(self, formula: str | None = None) -> float:
        """For a sample, this is the variance of its rows, with no n − 1 correction."""
        return self.moment(formula, 2, central=True)

    def std(self, formula: str | None = None) -> float:
        return math.sqrt(self.variance(formula))

    def moment(self, formula: str | None, order: int, *, central: bool = False) -> float:
        """The mean of a power: of the value, or of its distance from its mean."""
        order = checks.whole_number("the order", order, at_most=100)
        return self._average((self._centred(formula) if central else self.values(formula)) ** order)

    def skewness(self, formula: str | None = None) -> float:
        return self._standardised(formula, 3)

    def kurtosis(self, formula: str | None = None) -> float:
        """The excess kurtosis, which is 0 for a Gaussian."""
        return self._standardised(formula, 4) - 3

    def covariance(self, first: str, second: str) -> float:
        return self._average(self._centred(first) * self._centred(second))

    def correlation(self, first: str, second: str) -> float:
        """NaN if either does not vary."""
        scale = self.std(first) * self.std(second)
        return self.covariance(first, second) / scale if scale else math.nan

    def quantile(self, formula: str | None, share: float) -> float:
        """The least value with at least that share of cells at or below it."""
        share, held = checks.number("the share", share, at_least=0, at_most=1), self.probabilities > 0
        values, weights = rows.merged(self.values(formula)[held, None], self.probabilities[held])
        below = np.cumsum(weights)
        return float(values[np.searchsorted(below, share * below[-1] * (1 - 1e-12)) if share < 1 else -1, 0])

    def probability(self, condition: str) -> float:
        """The chance of a condition such as "U > V" or "M == 0 && P >= 100"."""
        return min(float(self.probabilities[self._holds(condition)].sum()), 1.0)

    def stderr(self, formula: str | None = None, of: str = "mean") -> float:
        """The standard error of a "mean", "variance" or "std". A condition's mean is its probability.

        It is 0 for a table, and NaN for a sample that has only one independent unit.
        """
        of, weights = checks.choice("statistic", of, ("mean", "variance", "std")), self.probabilities
        values = self.values(formula) if of == "mean" else self._centred(formula) ** 2
        error = rows.standard_error(values, weights, self.units, self._strata) if self.is_sample else 0.0
        return error / (2 * self.std(formula)) if of == "std" and error > 0 else error

    def marginal(self, *formulas: str, bins: Any = None) -> xr.DataArray:
        """Probabilities by count, from 0, with a dimension for each name.

        bins: a number of bins or their edges. Values that are not whole get 60 bins unless told otherwise.
        """
        import xarray as xr

        names = [self._named(formula) for formula in formulas or [None]]
        if len(set(names)) < len(names):
            raise CellNoiseError(f"a marginal needs different names, got {', '.join(names)}")
        weights, columns = self.probabilities, [self.values(name) for name in names]
        edges = [rows.bin_edges(column, bins) for column in columns]
        table = rows.histogram(columns, edges, weights)
        centres = [(axis[1:] + axis[:-1]) / 2 for axis in edges]
        labels = [axis.astype(np.int64) if rows.is_whole(axis) else axis for axis in centres]
        name = "probability" if "probability" not in names else None
        return xr.DataArray(table, coords=list(zip(names, labels, strict=True)), name=name)

    def _average(self, values: Floats) -> float:
        return float((self.probabilities * values).sum())

    def _centred(self, formula: str | None) -> Floats:
        values = self.values(formula)
        values -= values[self.probabilities.argmax()]  # so that a constant gives exactly 0
        return values - self._average(values)

    def _standardised(self, formula: str | None, order: int) -> float:
        scale = self.std(formula) ** order
        return self.moment(formula, order, central=True) / scale if scale else math.nan

    def _named(self, formula: str | None) -> str:
        if formula is None and len(self.species) == 1:
            return self.species[0]
        if not isinstance(formula, str):
            raise CellNoiseError(f"name a species or a formula, such as {self.species[0]!r}; got {formula!r}")
        return formula

    def _tree(self, formula: str) -> Expression:
        meanings = {k: v for k, v in {**CONSTANTS, **self.definitions}.items() if k not in self.species}
        tree = within_limits(substitute(as_expression(formula), meanings))
        for name in sorted(tree.names.difference(self.species)):
            raise CellNoiseError(
                unknown("species, rule or constant", name, [*self.species, *self.definitions])
            )
        return tree

    def _holds(self, condition: str) -> Any:
        values = self.values(condition)
        tree = None if condition in self.species else self._tree(condition)
        is_test = isinstance(tree, Call) and tree.operator in (*COMPARISONS, "&&", "||", "!")
        if not is_test and not np.isin(values, (0, 1)).all():
            raise CellNoiseError(f"{condition!r} is not a condition; compare it, as in '{condition} > 0'")
        return values != 0
