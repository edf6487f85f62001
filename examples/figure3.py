"""Fig. 3: total noise against the mean, and against the lifetime of fluctuations, in 10,000 random genes."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cellnoise as cn

MODELS = 10_000
gene, rng = cn.example("gene"), np.random.default_rng(1)


def around(mean, width):
    """Log-normal numbers with this mean. The paper's widths are taken as SDs of the logarithm."""
    return mean * rng.lognormal(-(width**2) / 2, width, MODELS)


points = pd.DataFrame({name: around(value, 0.2) for name, value in gene.parameters.items()})
active = np.minimum(around(1 / 7, 0.7), 0.99)  # the share of time for which the promoter is on
points["k0"] = points["k1"] * active / (1 - active)
points["noise.on"] = rng.choice(list(gene.parameters), MODELS)
points["noise.cv"], points["noise.tau"] = 1.0, around(2500, 0.5)

table = cn.sweep(cn.decompose_noise, gene, points, species="P")
genes = table.to_dataframe()
print(f"{table.attrs['failed']} failed; methods: {genes['method'].value_counts().to_dict()}")
print(f"mean of extrinsic / intrinsic: {(genes['extrinsic'] / genes['intrinsic']).mean():.2f}")
print(f"correlation of intrinsic with extrinsic: {genes['intrinsic'].corr(genes['extrinsic']):.2f}")
print(
    f"slope of log total against log mean: {np.polyfit(*np.log(genes[['mean', 'total']].values.T), 1)[0]:.2f}"
)

figure, panels = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
views = [("mean", "mean proteins", "intrinsic", 0.5), ("noise.tau", "τ (s)", "extrinsic", 0.75)]
for panel, (name, label, kind, share) in zip(panels, views, strict=True):
    groups = {
        "all": genes,
        f"{kind} η ≥ {share:.0%} of total η": genes[genes[kind] >= share * genes["total"]],
        f"{kind} η² ≥ {share:.0%} of total η²": genes[genes[kind] ** 2 >= share * genes["total"] ** 2],
    }
    for (title, group), colour in zip(groups.items(), ["#BBBBBB", "#E69F00", "#0072B2"], strict=True):
        correlation = group["total"].corr(group[name])
        panel.loglog(group[name], group["total"], ".", markersize=1.5, color=colour, label=title)
        print(f"correlation of total with {name}, {title} ({len(group)} models): {correlation:.2f}")
    panel.set(xlabel=label, ylabel="total noise")
    panel.legend(frameon=False, markerscale=6, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1))
figure.savefig("figure3.png", dpi=90)
