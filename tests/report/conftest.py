import numpy as np
import pandas as pd
import pytest
from pages import NAME

import cellnoise as cn


@pytest.fixture(scope="session")
def model():
    return cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1}, name=NAME, time_unit=NAME)


@pytest.fixture(scope="session")
def cells():
    """A flow table and a table of tracks from two wells, with NAME for the reporter."""
    demo = cn.landscape_demo(events=3000, cells=60, frames=160, rng=1)
    tracks = demo.tracks
    piece = np.repeat(np.arange(tracks.pieces), tracks.lengths)
    table = pd.DataFrame({"cell": [f"{NAME} {at}" for at in piece], "time": tracks.time, NAME: tracks.value})
    return pd.DataFrame({NAME: demo.intensities}), table


@pytest.fixture(scope="session")
def results(model, cells):
    """One of every kind of result, with NAME wherever a user can put it."""
    flow, tracks = cn.read_flow(cells[0]), cn.read_tracks(cells[1], value=NAME, time_unit="day")
    first, second = np.random.default_rng(1).poisson(10, (2, 500))
    diffusion = cn.estimate_diffusion(tracks, resamples=100, rng=1)
    land = cn.Landscape.from_data(flow.channel(NAME), diffusion, "equal", components=2, resamples=100, rng=1)
    sort = pd.DataFrame({"dish": NAME, "day": [0, 5, 10, 20], "fraction": [1, 0.9, 0.83, 0.74]})
    analysis = cn.analyse_landscape(land, {NAME: (None, 30)}, measured=sort, label=NAME)
    made = [
        cn.decompose_reporters(
            pd.Series(first, name=NAME), pd.Series(second, name="b"), resamples=200, rng=1
        ),
        cn.Distribution.from_counts({NAME: first}),
        cn.fit(model, [cn.Condition(first, label=NAME)], species="X", free=["k"], starts=1, rng=1),
        cn.autocorrelation(model, "X"),
        cn.sensitivity(model, "X", cv=0.2),
        cn.response_times(model, "X >= 5", cells=20, rng=1),
        cn.switching_times(model, target={"X": 15}),
        cn.on_fraction(flow.channel(NAME), threshold=70, resamples=100, rng=1),
        cn.estimate_growth(cn.landscape_demo(events=1, cells=60, rng=1).tracks, 2000, resamples=100, rng=1),
        cn.fit_two_state(sort, growth="equal"),
        *(flow, tracks, diffusion, land, analysis, analysis.rates, analysis.waiting, analysis.relaxation),
    ]
    return {type(result).__name__: result for result in made}
