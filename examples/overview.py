"""The README's picture: a panel for each of the three questions."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import PowerNorm

import cellnoise as cn

plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 11})
figure, (noise, steady, drift) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")

gene = cn.example("gene").with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
exact = cn.decompose_noise(gene, "P")
pairs = cn.decompose_noise(gene, "P", method="simulation", rng=1).reporters
noise.plot(*pairs.T, ".", color="#0072B2", markersize=2, alpha=0.35)
noise.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=0.8)
noise.text(
    4000, 120, f"intrinsic noise {exact.intrinsic:.2f}\nextrinsic noise {exact.extrinsic:.2f}", ha="right"
)
noise.set(xlabel="reporter 1 (proteins)", ylabel="reporter 2 (proteins)", xlim=(0, 4000), ylim=(0, 4000))
noise.set(title="How noisy is my circuit, and why?", xticks=range(0, 4001, 1000), yticks=range(0, 4001, 1000))

toggle = cn.steady_state(cn.example("toggle"))
joint = toggle.marginal("U", "V")
steady.pcolormesh(joint["U"], joint["V"], joint.T, cmap="Blues", norm=PowerNorm(0.3))
steady.text(19, 20, f"toggle switch\nP(U > V) = {toggle.probability('U > V'):.2f}", ha="right", va="top")
steady.set(xlabel="U (molecules)", ylabel="V (molecules)", xlim=(-0.5, 20.5), ylim=(-0.5, 20.5))
steady.set(title="What will the cytometer show?", xticks=range(0, 21, 5), yticks=range(0, 21, 5))

made = cn.landscape_demo(rng=1)
barrier, days = made.truth.threshold, np.arange(0, 85)
land = cn.Landscape.from_data(made.intensities, made.tracks, made.growth, threshold=barrier, rng=1)
sort = land.relax(made.gates, times=days, threshold=barrier)
colours = ["#0072B2", "#009E73", "#E69F00", "#D55E00"]
names = ["dimmest gate", "second", "third", "brightest"]
for fraction, name, colour in zip(np.asarray(sort.fraction), names, colours, strict=True):
    drift.plot(days, fraction, color=colour, label=name)
drift.legend(frameon=False, handlelength=1, borderaxespad=0)
drift.set(xlabel="days since the sort", ylabel="fraction of dim cells", xlim=(0, 84), ylim=(0, 1.02))
drift.set(title="How fast will a sorted population drift?")

figure.savefig("overview.png", dpi=110)
