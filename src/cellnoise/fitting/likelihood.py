"""The multinomial likelihood of binned samples, as residuals whose squares add up to the deviance."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from scipy.special import xlog1py

from cellnoise.estimation.optimiser import Problem
from cellnoise.fitting.borders import share_above_valley
from cellnoise.fitting.readout import Readout
from cellnoise.fitting.samples import Sample
from cellnoise.fitting.solving import Marginal, with_values
from cellnoise.fitting.unknowns import Unknowns
from cellnoise.model import Model
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import located

BLANK = "blank"

_FLOOR = 1e-9  # added to each bin's probability, since the solver leaves out tails of about this size


class Likelihood:
    """marginals: for each sample but the blank. With `versus`, an ON sample's is of OFF, tied and ON.

    readout_names: what each of the readout's parameters is called among the unknowns.
    """

    def __init__(
        self,
        model: Model,
        species: str,
        samples: Mapping[str, Sample],
        marginals: Mapping[str, Marginal],
        unknowns: Unknowns,
        readout: Readout | None,
        readout_names: Mapping[str, str],
        border: float,
        *,
        has_versus: bool,
    ) -> None:
        self.model, self.species, self.samples, self.marginals = model, species, samples, marginals
        self.unknowns, self.readout, self.readout_names = unknowns, readout, readout_names
        self._border, self._has_versus = border, has_versus
        self.stage = "Fitting"
        self.__setstate__({})

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("_table", "problem")}

    def __setstate__(self, state: dict[str, object]) -> None:
        """A copy gets a cache and a problem of its own."""
        vars(self).update(state)
        self._table = lru_cache(2 * len(self.samples))(self._readout_table)
        self.problem = Problem(self.residuals, self.unknowns.low, self.unknowns.high)

    def values(self, point: Floats, label: str) -> dict[str, float]:
        """Every name's value in a sample, with parameters that start from formulas worked out."""
        values = self.unknowns.values(point, label)
        if self.model.start_formulas.keys() & self.model.parameters.keys():
            values |= with_values(self.model, values).parameters
        return values

    def chances(self, point: Floats, label: str) -> Floats:
        """The probability of each of a sample's bins."""
        sample, values = self.samples[label], self.values(point, label)
        counts = np.ones(1) if label == BLANK else self.marginals[label](values)
        if sample.kind == "on":
            tied_and_on = np.append(counts, [0, 0])[1:3]
            on = tied_and_on @ [0.5, 1] if self._has_versus else share_above_valley(counts, self.species)
            below = np.array([1 - on])
        elif sample.kind == "counts":
            below = counts.cumsum()[np.minimum(sample.edges, len(counts) - 1).astype(np.int64)]
        else:
            shown = {key: values[name] for key, name in self.readout_names.items()}
            shown |= {key: 0.0 for key in shown if label == BLANK and key.startswith("sigma")}
            below = counts @ self._table(label, len(counts), tuple(shown.items()))
        return np.asarray(np.maximum(np.diff(np.concatenate([[0], below, [1]])), 0) + _FLOOR)

    def molecules(self, point: Floats) -> float:
        """The largest of the samples' mean counts."""
        found = (marginal(self.values(point, label)) for label, marginal in self.marginals.items())
        return max(float(counts @ np.arange(len(counts))) for counts in found)

    def residuals(self, point: Floats) -> Floats:
        progress.report(self.stage, None)
        parts = []
        for label, sample in self.samples.items():
            with located(label):
                parts.append(deviance_residuals(sample.observed, sample.cells * self.chances(point, label)))
        return np.concatenate(parts)

    def forget(self) -> None:
        for marginal in self.marginals.values():
            marginal.forget()

    def begin_climb(self, start: Floats) -> None:
        for marginal in self.marginals.values():
            marginal.forget(climbing=True)
        self._survey(start.clip(self.problem.low, self.problem.high))

    def _survey(self, point: Floats) -> None:
        """Seek every sample's modes at once, which is quicker than one by one."""
        Marginal.survey_together((one, self.values(point, label)) for label, one in self.marginals.items())

    def confirm(self, point: Floats) -> bool:
        """Whether more careful solving changes no sample by a tenth of its sampling error."""
        self._survey(point)
        verdicts = [
            marginal.confirm(self.values(point, label), 0.1 / np.sqrt(self.samples[label].cells))
            for label, marginal in self.marginals.items()
        ]
        return all(verdicts)

    def _readout_table(self, label: str, size: int, values: tuple[tuple[str, float], ...]) -> Floats:
        assert self.readout
        counts = np.arange(size, dtype=np.float64)
        return self.readout.below(self.samples[label].edges, counts, dict(values), self._border)


def deviance_residuals(observed: Floats, expected: Floats) -> Floats:
    """Signed roots of 2·(n·ln(n/m) − n + m), in a form that keeps its digits where m is near n."""
    excess = expected - observed
    halves = excess - xlog1py(observed, excess / np.where(observed > 0, observed, 1))
    return np.asarray(np.sign(excess) * np.sqrt(2 * np.maximum(halves, 0)))
