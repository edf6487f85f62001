"""Fig. 1: a fluctuating promoter changes the distribution of a protein, and correlates two reporters."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import gaussian_kde, skew

import cellnoise as cn

gene = cn.example("gene")
models = {"no extrinsic noise": gene, "k0 fluctuates": gene.with_noise(cn.LogNormalOU("k0", cv=1, tau=1000))}

figure, panels = plt.subplots(2, 2, figsize=(7.5, 6.5), sharex=True, sharey="row", layout="constrained")
for (title, model), (histogram, scatter) in zip(models.items(), panels.T, strict=True):
    proteins = cn.simulate(model, 25_000, cells=50_000, species="P", rng=1)["P"].values.ravel()
    exact = cn.decompose_noise(model, "P")
    sampled = cn.decompose_noise(model, "P", method="simulation", rng=1)

    histogram.hist(proteins, np.arange(0, 3001, 50), density=True, color="#56B4E9")
    histogram.axvline(exact.mean, color="#009E73", label=f"mean {exact.mean:.0f}")
    histogram.set(title=title, xlabel="proteins", ylabel="probability density", xlim=(0, 3000))
    histogram.legend(frameon=False)
    scatter.plot(*sampled.reporters.T, ".", color="black", markersize=2, alpha=0.3)
    scatter.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=0.8)
    scatter.set(xlabel="reporter 1", ylabel="reporter 2", ylim=(0, 3000))

    levels = np.arange(0, 2000, 10)
    mode = levels[gaussian_kde(proteins)(levels).argmax()]
    print(f"\n{title}\n{exact}\n{sampled}")
    print(
        f"mode {mode}, SD {proteins.std():.0f}, "
        f"skewness {skew(proteins):.2f}, {np.mean(proteins > 2000):.1%} above 2000"
    )
figure.savefig("figure1.png", dpi=90)
