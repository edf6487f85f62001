"""A limit cycle beside a stable state is a mode, although no fixed point shows it."""

import pytest

import cellnoise as cn
from cellnoise.kinetics.starts import outlook


def ring(size):
    """Cells spiral into the centre from within half of `size`, and otherwise onto a circle of that radius."""
    rules = {
        "u": f"X/{size} - 2",
        "v": f"Y/{size} - 2",
        "r": "u^2 + v^2",
        "growth": "30*(r - 0.25)*(1 - r)/(1 + r)^2",
    }
    reactions = []
    for name, drift in (("X", "growth*u - v"), ("Y", "growth*v + u")):
        reactions += [
            f"-> {name}; {size}*(0.1 + max({drift}, 0))",
            f"{name} -> ; {size}*(0.1 - min({drift}, 0))",
        ]
    return cn.Model(reactions, rules=rules, initial={"X": 2 * size, "Y": 2 * size})


def activator(size, inhibition=1.94):
    """It activates itself and a slow inhibitor, and is just past a subcritical Hopf bifurcation."""
    made = f"0.0446 + 6.46*X^2/({size}^2 + X^2)/(1 + ({inhibition}*Y/{size})^2)"
    return cn.Model([f"-> X; {size}*({made})", "X -> ; X", "-> Y; 0.09794*X", "Y -> ; 0.118*Y"])


def test_the_solver_finds_a_cycle_behind_a_gap():
    # By elimination on the whole box up to 128. The stable state alone has an SD of 0.85.
    assert cn.steady_state(ring(32), "direct").std("X") == pytest.approx(22.1042783480531, rel=1e-9)


@pytest.mark.parametrize(("inhibition", "modes"), [(1.94, 2), (1.5, 1)])
def test_a_cycle_is_told_from_a_spiral_that_fades(inhibition, modes):
    model = activator(3000, inhibition)
    assert [point.kind for point in cn.fixed_points(model)] == ["stable"]
    assert len(outlook(model).stable_states) == modes


def test_sampling_finds_an_oscillator_that_a_latch_turns_on():
    on = "A^8/(225^8 + A^8)"
    repressors = [f"-> {made}; 100*{on}/(1 + ({by}/10)^3)" for made, by in ("XZ", "YX", "ZY")]
    model = cn.Model([f"-> A; 10 + 800*{on}", *repressors, *(f"{x} -> ; {x}" for x in "AXYZ")])
    dist = cn.steady_state(model, "simulation", rtol=0.05, rng=1)
    assert [mode.mean("A") for mode in dist.modes] == pytest.approx([10, 810], rel=0.02)


@pytest.mark.slow
def test_modes_with_one_mean_are_not_taken_for_one():
    with pytest.raises(cn.ConvergenceError, match="different spreads"):
        cn.decompose_noise(ring(40), "X", max_events=1e6, rng=1)
    with pytest.raises(cn.ConvergenceError, match="no steady state"):
        cn.steady_state(ring(40), "simulation", max_events=1e8, rng=1)


@pytest.mark.slow
def test_stragglers_on_a_cycle_that_empties_stay_out_of_the_sample():
    dist = cn.steady_state(activator(3000), "simulation", rng=1)
    assert dist.std("Y") == pytest.approx(64.7, rel=0.04)  # from 64 cells at rest, for 12,000 time units
