"""Fig. 4: what negative feedback does to each kind of noise, and to the time that a response takes."""

import matplotlib.pyplot as plt
import numpy as np

import cellnoise as cn

gene, feedback = cn.example("gene"), cn.example("autoregulation")
noise = cn.LogNormalOU("v0", cv=1, tau=10_000)
figure, (top, bottom) = plt.subplots(2, 2, figsize=(8.5, 6.5), layout="constrained")

over = {"v0.tau": [1000, 10_000], "Kd": [100_000, 10_000, 3000, 1000, 300, 90, 30, 10]}
table = cn.sweep(cn.decompose_noise, feedback.with_noise(noise), over, species="P", rtol=0.015, rng=1)
print(table[["mean", "intrinsic", "extrinsic", "total", "total_stderr"]].to_dataframe().round(3))
for panel, tau in zip(top, over["v0.tau"], strict=True):
    row = table.sel({"v0.tau": tau})
    for kind, colour in {"intrinsic": "#0072B2", "extrinsic": "#D55E00", "total": "black"}.items():
        panel.errorbar(1 / row["Kd"], row[kind], row[f"{kind}_stderr"], marker=".", color=colour, label=kind)
    panel.set(title=f"v0 fluctuates, τ = {tau} s", xlabel="feedback strength, 1/Kd", ylabel="noise")
    panel.set(xscale="log", ylim=(0, 1.15))
top[0].legend(frameon=False, ncols=3, columnspacing=1)

# Each gene is timed to half of the mean that it has without extrinsic noise.
cases = {"no feedback": (gene, "P >= 500"), "Kd = 90": (feedback, "P >= 150")}
for panel, (title, (model, condition)) in zip(bottom, cases.items(), strict=True):
    for label, variant, colour in [
        ("steady", model, "#0072B2"),
        ("fluctuating", model.with_noise(noise), "#D55E00"),
    ]:
        result = cn.response_times(variant, condition, cells=200_000, rng=1)
        print(f"\n{title}, v0 {label}\n{result}")
        counts, edges = np.histogram(result.times, np.arange(0, 8001, 80))
        panel.stairs(counts / len(result.times) / 80, edges, color=colour, label=f"v0 {label}")
        panel.axvline(result.mean, color=colour, linestyle="--", linewidth=1)
    panel.set(title=title, xlabel=f"time (s) until {condition}; means dashed", ylabel="probability density")
bottom[1].legend(frameon=False)
figure.savefig("figure4.png", dpi=90)
