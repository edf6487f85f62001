import numpy as np
import pytest

import cellnoise as cn
from cellnoise.kinetics.instant import EventRunner


def runner(*events, **options):
    model = cn.Model("-> X; a + b", {"a": 1, "b": 2}, events=events)
    return EventRunner(model, np.random.default_rng(1), **options), {
        "X": 0.0,
        "a": 1.0,
        "b": 2.0,
        "time": 0.0,
    }


def settled(*events, **options):
    events, values = runner(*events, **options)
    events.settle(values)
    return values


def test_an_event_fires_each_time_its_trigger_rises():
    events, values = runner(cn.Event("X > 1", {"a": "a + 1"}))
    fired = []
    for values["X"] in (0, 2, 3, 0, 2):
        fired.append(events.settle(values))
    assert (fired, values["a"]) == ([0, 1, 0, 0, 1], 3)


def test_assignments_are_simultaneous_and_at_start_is_honoured():
    values = settled(cn.Event(1, {"a": "b", "b": "a"}), cn.Event(1, {"X": 5}, at_start=False))
    assert (values["a"], values["b"], values["X"]) == (2, 1, 0)


def test_priorities_go_first_then_the_order_given():
    ranks = {1: None, 2: 0, 3: None, 4: "b"}
    events = [
        cn.Event(1, {"X": f"10*X + {n}"}, priority=p, values_at_trigger=False) for n, p in ranks.items()
    ]
    assert settled(*events)["X"] == 4213


@pytest.mark.parametrize(
    ("options", "expected"), [({}, 1), ({"values_at_trigger": False}, 7), ({"persistent": False}, 0)]
)
def test_an_earlier_event_can_change_or_cancel_a_later_one(options, expected):
    assert settled(cn.Event(1, {"a": 7}), cn.Event("a < 5", {"X": "a"}, **options))["X"] == expected


def test_ties_are_drawn_evenly():
    events, values = runner(*(cn.Event(1, {"X": count}, priority=1) for count in (0, 1)))
    total = 0
    for _ in range(4000):
        events.held = [False, False]
        events.settle(values)
        total += values["X"]
    assert abs(total - 2000) < 5 * np.sqrt(1000)


def test_a_cascade_runs_to_its_end_unless_it_has_none():
    assert settled(cn.Event("a == 5", {"X": 9}), cn.Event(1, {"a": 5}))["X"] == 9
    with pytest.raises(cn.SimulationError, match="setting each other off"):
        settled(cn.Event("a == 1", {"a": 0}), cn.Event("a == 0", {"a": 1}))


@pytest.mark.parametrize("value", ["-1", "0/0", "0.5"])
def test_a_species_cannot_be_set_to_what_is_no_count(value):
    with pytest.raises(cn.SimulationError, match="event dose, at time 0: it would set X to"):
        settled(cn.Event(1, {"X": value}, name="dose"), whole=True)
