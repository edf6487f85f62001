"""Fig. 6C of "Computation of Steady-State Probability Distributions in Stochastic Models of
Cellular Networks".

Faster growth, or less synthesis, is fitted to each ON fraction alone.
"""

import matplotlib.pyplot as plt
import numpy as np

import cellnoise as cn

t7 = cn.example("t7")
common = {"species": "n", "sampling": "lineage", "rng": 1}
growth = cn.fit(t7, cn.Condition(on=0.48), free="mu", **common)
synthesis = cn.fit(t7, cn.Condition(on=0.49), free={"f": 1}, tied={"k0": "f*k0", "k1": "f*k1"}, **common)
print(f"{growth}\nThe paper has mu = 0.013.\n\n{synthesis}\nThe paper has f = 0.74.")


def percent_on(factor, mu):
    scaled = {name: factor * t7.parameters[name] for name in ("k0", "k1")}
    cells = cn.steady_state(t7.with_parameters(scaled, mu=mu), species="n", sampling="lineage")
    try:
        return 100 * cells.on_fraction().halved
    except cn.CellNoiseError:  # one peak and no shoulder
        return np.nan


factors, mus, k1 = np.linspace(0.7, 1.15, 10), np.linspace(0.005, 0.015, 11), t7.parameters["k1"]
figure, axes = plt.subplots(figsize=(5.5, 4.2), layout="constrained")
table = [[percent_on(factor, mu) for factor in factors] for mu in mus]
axes.clabel(axes.contour(k1 * factors, mus, table, [30, 50, 70, 80, 90, 95], colors="#8A8A8A"), fmt="%d%%")
for name, model in {
    "OD 0.23, 1000 µM IPTG: 94%": t7,
    "OD 0.15: 48%": growth.applied_to(t7),
    "100 µM IPTG: 49%": synthesis.applied_to(t7),
}.items():
    axes.plot(model.parameters["k1"], model.parameters["mu"], "X", markersize=10, label=name)
axes.set(xlabel="k1, with k0 in proportion", ylabel="μ", title="Cells ON")
figure.legend(loc="outside lower center", ncols=2, frameon=False)
figure.savefig("fit-t7.png", dpi=90)
