"""The Langevin method and the rate equations."""

import numpy as np

import cellnoise as cn
from benchmarks.report import Row
from benchmarks.timing import best_of

CELLS, TIMES = 4096, np.linspace(0, 20, 21)
EULER_STEP = 0.01  # biases the variance by d·h/2 = 0.5%; the default Langevin step stays under 0.7%


def run():
    for level in (100, 1000, 10_000):
        model = cn.Model(["-> X; k", "X -> ; d*X"], {"k": level, "d": 1}, {"X": level})
        others = {"exact": _cost(model, TIMES, CELLS, "auto"), "NumPy Euler-Maruyama": _euler_cost(level)}
        yield Row(f"birth and death at {level:,} molecules", _cost(model, TIMES, CELLS), "µs a cell", others)
    for size in (1000, 100_000):
        model = cn.example("rb-e2f").with_parameters(omega=size)
        on = {
            name: round(amount)
            for name, amount in max(cn.fixed_points(model), key=lambda p: p["E"]).state.items()
        }
        ours, exact = (_cost(model, [1], 128, method, initial=on) for method in ("langevin", "auto"))
        yield Row(f"rb-e2f switched on, omega = {size:,}", ours, "µs a cell", {"exact": exact})
    noisy = cn.example("gene").with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    together, alone = (_cost(noisy, 1000 * TIMES, cells, "ode") for cells in (100, 1))
    yield Row("rate equations, gene with noise, 100 cells", together, "µs a cell", {"one by one": alone})


def _cost(model, times, cells, method="langevin", **options) -> float:
    cn.simulate(model, [1e-6], cells, method=method, threads=1, **options)
    seconds, _ = best_of(lambda: cn.simulate(model, times, cells, method=method, rng=1, threads=1, **options))
    return 1e6 * seconds / cells


def _euler_cost(level: float) -> float:
    def ensemble():
        rng, x, recorded = np.random.default_rng(1), np.full(CELLS, float(level)), []
        for gap in np.diff(TIMES):
            for _ in range(round(gap / EULER_STEP)):  # one normal number serves both reactions
                noise = np.sqrt((level + x) * EULER_STEP) * rng.standard_normal(CELLS)
                x = np.maximum(x + (level - x) * EULER_STEP + noise, 0)
            recorded.append(x)
        return recorded

    return 1e6 * best_of(ensemble)[0] / CELLS
