"""Fig. 2: how the size and the lifetime of each rate's fluctuations change a protein's mean and noise."""

import matplotlib.pyplot as plt
import numpy as np

import cellnoise as cn

gene = cn.example("gene")
noisy = gene.with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
axes = {
    "noise.cv": ("CV of the rate (τ = 1000 s)", np.arange(1, 21) / 10),
    "noise.tau": ("τ (s), at CV 1", 10 ** (np.arange(4, 21) / 4)),
}
rows = {"extrinsic": "extrinsic noise", "mean": "mean proteins", "intrinsic": "intrinsic noise"}
# The paper's approximations, each with the rate and the figures that it was applied to.
theories = {"langevin": ("v0", ["extrinsic", "intrinsic"]), "ucna": ("d1", ["mean"])}
colours = dict(
    zip(gene.parameters, ["#E69F00", "#009E73", "#0072B2", "#D55E00", "k", "#CC79A7"], strict=True)
)
# The unified coloured noise approximation takes one species, so the protein is made at its mean rate.
protein = cn.Model(["-> P; 0.4", "P -> ; d1*P"], {"d1": gene.parameters["d1"]})

figure, panels = plt.subplots(3, 2, figsize=(8.5, 8), sharex="col", sharey="row", layout="constrained")
for (name, (label, values)), column in zip(axes.items(), panels.T, strict=True):
    panel = dict(zip(rows, column, strict=True))
    table = cn.sweep(cn.decompose_noise, noisy, {"noise.on": list(colours), name: values}, species="P")
    for quantity, title in rows.items():
        for rate, colour in colours.items():
            panel[quantity].plot(values, table[quantity].sel({"noise.on": rate}), color=colour, label=rate)
        panel[quantity].set_ylabel(title)
    shown = table[list(rows)].sel({name: [1, 2] if name == "noise.cv" else [100, 10_000]})
    print(shown.to_dataframe().unstack().round(3), f"\n{table.attrs['failed']} points failed\n")

    for method, (rate, quantities) in theories.items():
        model = (protein if method == "ucna" else gene).with_noise(noisy.noise[0].on(rate))
        theory = cn.sweep(cn.decompose_noise, model, {name: values}, species="P", method=method)
        for quantity in quantities:
            panel[quantity].plot(
                values, theory[quantity], "o", mfc="none", color=colours[rate], label=f"{rate}, {method}"
            )
            print(
                f"{method} for {rate}, {quantity}:", theory[quantity].sel({name: shown[name]}).values.round(3)
            )
    column[-1].set(xlabel=label, xscale="log" if name == "noise.tau" else "linear")

legend = {line.get_label(): line for panel in panels.flat for line in panel.lines}
figure.legend(legend.values(), legend, loc="outside upper center", ncols=8, frameon=False, columnspacing=1)
figure.savefig("figure2.png", dpi=90)
