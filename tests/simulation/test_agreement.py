"""The three exact methods agree on small random networks."""

import numpy as np
import pytest
from exact import Z, assert_same_mean
from hypothesis import Phase, given, settings, strategies as st

import cellnoise as cn

SPECIES = "ABC"
TIMES = [0.4, 1.2]
MODIFIERS = ("", "", "*4/(2 + {x}^2)", "*sqrt(1 + {x})/2", "*(1 + sin(3*time))")
NOISES = (
    (),
    cn.LogNormalOU("k0", cv=0.7, tau=2),
    cn.Series("k0", [0, 0.5, 1], [6, 0.5, 3]),
    cn.Series("k0", [0, 0.5], [1, 5], "step"),
)
species = st.sampled_from(SPECIES)


@st.composite
def networks(draw):
    """An inflow, and reactions that never add to the total count, so that no population runs away."""
    lines = [f"-> {draw(species)}; k0{draw(st.sampled_from(MODIFIERS)).format(x=draw(species))}"]
    for number, first in enumerate([*SPECIES, *draw(st.lists(species, max_size=2))], 1):
        left = [first, *draw(st.lists(species, max_size=1))]
        right = draw(st.lists(species, max_size=len(left)))
        law = f"{first}*({first} - 1)/8" if left == [first, first] else "*".join(left) + f"/{len(left) ** 2}"
        modifier = draw(st.sampled_from(MODIFIERS)).format(x=draw(species))
        lines.append(f"{' + '.join(left)} -> {' + '.join(right)}; k{number}*{law}{modifier}")
    rates = {"k0": 4} | {f"k{number}": draw(st.floats(0.3, 1.5)) for number in range(1, len(lines))}
    initial = {name: draw(st.integers(2, 6)) for name in SPECIES}
    return cn.Model(lines, rates, initial, noise=draw(st.sampled_from(NOISES)))


def moments(model, method, cells, seed):
    """Each cell's counts and their products in pairs. Seeds differ, so that the samples are independent."""
    runs = cn.simulate(model, TIMES, cells, rng=seed, method=method)
    counts = [runs[name].values for name in SPECIES]
    return np.hstack(counts + [one * other for at, one in enumerate(counts) for other in counts[at:]])


def check_agreement(model, slow_cells):
    lanes, sparse = moments(model, "lanes", 40_000, 1), moments(model, "sparse", 40_000, 2)
    assert_same_mean(lanes, sparse)
    # The twin's sample is too small for skewed products, or to give its own spread.
    counts = slice(len(SPECIES) * len(TIMES))
    fast, slow = (
        np.vstack([lanes, sparse])[:, counts],
        moments(model, "first-reaction", slow_cells, 3)[:, counts],
    )
    error = fast.std(axis=0) * np.sqrt(1 / len(slow) + 1 / len(fast))
    assert (np.abs(slow.mean(axis=0) - fast.mean(axis=0)) <= Z * error + 1 / len(slow)).all()


@settings(max_examples=3, phases=[Phase.generate])
@given(networks())
def test_the_exact_methods_agree(model):
    check_agreement(model, 150)


@pytest.mark.slow
@settings(max_examples=30, phases=[Phase.generate])
@given(networks())
def test_the_exact_methods_agree_on_many_networks(model):
    check_agreement(model, 600)
