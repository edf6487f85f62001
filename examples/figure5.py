"""Fig. 5: fluctuations in two rates can amplify or cancel each other, as they do in feedforward loops."""

import matplotlib.pyplot as plt
import numpy as np

import cellnoise as cn

figure, (top, bottom) = plt.subplots(2, 2, figsize=(8.5, 7.5), layout="constrained")

rates = list(cn.example("gene").parameters)
pairs = cn.sensitivity(cn.example("gene"), "P", cv=1, tau=1000, pairs=True)
print(pairs)
for panel, kind in zip(top, ["independent", "shared"], strict=True):
    ratios = pairs[kind].sel(parameter=rates, partner=rates).values
    panel.imshow(np.log2(np.maximum(ratios, 1 / 8)), cmap="RdBu_r", vmin=-6, vmax=6)
    for (row, column), ratio in np.ndenumerate(ratios):
        panel.text(column, row, "" if row == column else f"{ratio:.2f}", ha="center", va="center")
    panel.set_xticks(range(len(rates)), rates)
    panel.set_yticks(range(len(rates)), rates)
    panel.set_title(f"{kind} fluctuations:\nextrinsic η² together / sum of each alone", fontsize="medium")

over = {"n": [1, 2], "X.tau": [100, 1000, 10_000, 100_000]}
for panel, kind in zip(bottom, ["coherent", "incoherent"], strict=True):
    for wiring, marker, colour in [("loop", "s", "#0072B2"), ("open", "o", "#D55E00")]:
        model = cn.example(f"{kind}-{wiring}")
        table = cn.sweep(cn.decompose_noise, model, over, species="Z", rtol=0.03, rng=1)
        print(f"\n{model.name}\n{table[['mean', 'total', 'total_stderr']].to_dataframe().round(3)}")
        for n, dashes in zip(over["n"], ["-", ":"], strict=True):
            row, look = table.sel(n=n), {"marker": marker, "linestyle": dashes, "color": colour}
            panel.errorbar(
                row["X.tau"], row["total"], row["total_stderr"], label=f"{wiring}, n = {n}", **look
            )
    panel.set(title=kind, xscale="log", xlabel="τ of X (s)", ylabel="total noise in Z", ylim=(0, 1.3))
bottom[0].legend(frameon=False)
figure.savefig("figure5.png", dpi=90)
