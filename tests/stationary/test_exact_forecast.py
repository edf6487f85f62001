"""Long, thin distributions, whose states are forecast by a coarser chain."""

from dataclasses import replace

import numpy as np
import pytest

import cellnoise as cn
from cellnoise.stationary.exact import MAX_STATES, TOLERANCE, ChainSolver, MasterEquation, TooLarge
from cellnoise.stationary.exact.coarse import forecast
from cellnoise.stationary.exact.master import chain_of
from cellnoise.stationary.exact.seeds import seeded

MESSAGE = ["-> M; 3", "M -> ; M"]
TWO_STAGE = cn.Model([*MESSAGE, "-> P; 15*M", "P -> ; 0.1*P"])


def chain_for(model):
    return seeded(chain_of(model), model, 1e9)


def grown_without_forecast(model):
    return ChainSolver(tolerance=1e-15).solve(replace(chain_for(model), widths=None))


def misplaced(solution, truth):
    _, rows = np.unique(np.vstack([solution.states, truth.states]), axis=0, return_inverse=True)
    return np.abs(np.bincount(rows, np.append(solution.probabilities, -truth.probabilities))).sum() / 2


def test_a_two_stage_gene_has_its_exact_moments_on_a_tight_set():
    solution = MasterEquation(TWO_STAGE).solve()
    protein = solution.states[:, solution.species.index("P")]
    assert solution.probabilities @ protein == pytest.approx(450, rel=1e-10)
    assert solution.probabilities @ (protein - 450) ** 2 == pytest.approx(450 * (1 + 15 / 1.1), rel=1e-9)
    needed = (np.sort(solution.probabilities).cumsum() > 1e-11).sum()
    assert len(protein) < 1.6 * needed


@pytest.mark.parametrize(
    "reactions",
    [
        [*MESSAGE, "-> P; 15*M", "P -> ; 0.1*P"],
        [*MESSAGE, "-> 3 P; 6*M", "P -> ; 0.1*P"],
        ["-> M; 20/(1 + (P/1500)^2)", "M -> ; M", "-> P; 20*M", "P -> ; 0.1*P"],
    ],
)
def test_the_estimate_is_above_the_true_error(reactions):
    model = cn.Model(reactions)
    truth = grown_without_forecast(model)
    for tolerance in (1e-5, 1e-11):
        solution = MasterEquation(model, tolerance=tolerance).solve()
        assert misplaced(solution, truth) < solution.error <= tolerance


@pytest.mark.parametrize("beyond", [-1.0, 0.0], ids=["negative rates", "absorbing states"])
def test_a_forecast_is_not_misled_by_states_out_of_reach(beyond):
    free = chain_for(TWO_STAGE)

    def rates(states):
        """Translation stops at 701 proteins, and only a stride can pass that."""
        table, protein = free.rates(states), states[:, 1]
        table[protein == 701, 2] = 0
        table[protein == 702] = beyond
        return table

    walled = replace(free, rates=rates)
    assert 702 in forecast(walled, TOLERANCE, MAX_STATES).states[:, 1]
    solution = ChainSolver().solve(walled)
    assert solution.states[:, 1].max() == 701
    assert misplaced(solution, ChainSolver(tolerance=1e-15).solve(replace(walled, widths=None))) < 1e-11


def test_a_forecast_refuses_what_the_linear_noise_widths_let_through():
    with pytest.raises(TooLarge, match="needs about"):
        MasterEquation(cn.example("gene").with_parameters(v1=2.5)).solve()
