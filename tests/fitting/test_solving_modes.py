"""A mode that appears during a climb, beyond the states in use."""

import numpy as np
import pytest

import cellnoise as cn
from cellnoise.fitting.solving import Marginal

SWITCH = cn.Model(["-> X; 8 + k*X^20/(40^20 + X^20)", "X -> ; X"], {"k": 30})


def exact_mean(k):
    x = np.arange(400.0)
    weights = np.append(1, np.cumprod((8 + k * x**20 / (40.0**20 + x**20)) / (x + 1)))
    return weights @ np.arange(401) / weights.sum()


def mean(chances):
    return chances @ np.arange(len(chances))


@pytest.mark.parametrize(("k", "is_seen_at_once"), [(119, False), (200, True)])
def test_a_new_mode_is_found_after_a_long_move_or_on_confirming(k, is_seen_at_once):
    marginal = Marginal(SWITCH, SWITCH.formula("X"), None, 10_000)
    marginal.forget(climbing=True)
    assert mean(marginal({"k": 30})) == pytest.approx(exact_mean(30))
    marginal({"k": k})
    assert marginal.confirm({"k": k}, 1e-3) == is_seen_at_once
    assert mean(marginal({"k": k})) == pytest.approx(exact_mean(k))
