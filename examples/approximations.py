"""Figs. 2 and 7B and Table 1 of the steady-state paper: each approximation beside the exact answer."""

import matplotlib.pyplot as plt
import numpy as np

import cellnoise as cn

toggle, cycle = cn.example("toggle"), cn.example("rb-e2f")
deep = toggle.with_parameters(ru=1000, rv=900)


def moments(dist, names):
    return "; ".join(f"{name} {dist.mean(name):.4g} ± {dist.std(name):.4g}" for name in names)


def compare(title, model, trials):
    """Print each trial's moments. Modes of unknown weight are given the exact weights."""
    exact = cn.steady_state(model)
    on = exact.probability("U > V") + exact.probability("U == V") / 2
    print(f"\n{title}; detailed-balance error {cn.detailed_balance_error(model, exact)}")
    for options in [{}, *trials]:
        dist = cn.steady_state(model, rng=1, **options)
        note = "" if dist.basin_weights_known else ", weights given"
        dist = dist if dist.basin_weights_known else dist.with_weights([1 - on, on])
        share = dist.probability("U > V") + dist.probability("U == V") / 2
        if options.get("method") != "linear-noise":
            note += f", squared deviations {dist.distance(exact, 'squared'):.2g}"
        width = dist.given("U > V").std("U")
        print(f"{options or 'exact'}: {moments(dist, 'UV')}; ON {share:.1%} with SD {width:.3g}{note}")


moves = ("rotated", "plain", "hyperspherical", "blocks", "reactions")
samplers = [{"method": "gibbs", "moves": name, "samples": 100_000} for name in moves]
theories = [{"method": "hartree"}, {"method": "linear-noise"}]
compare("Set 1", toggle, samplers + theories)
compare("Set 2", toggle.with_parameters(ru=5, rv=5, beta=1), samplers[:1])
scalings = [{"method": "scaled", "scale": 10, "fine_below": count} for count in (0, 50)]
compare(
    "1000/900", deep, [*scalings, {"method": "gibbs", "moves": "rotated"}, {"method": "gibbs"}, *theories]
)

print("\ngene, which is linear, so that linear noise has its exact moments")
for options in [*reversed(theories), *({"method": "gibbs", "moves": m} for m in ("reactions", "plain"))]:
    print(f"{options}: {moments(cn.steady_state(cn.example('gene'), rng=1, **options), ['Gon', 'M', 'P'])}")

figure, panels = plt.subplots(3, 3, figsize=(9, 8), layout="constrained")
views = {"exact": {}, "Hartree, pooled": {"method": "hartree", "pooled": [0.31, 0.69]}, "Gibbs": samplers[0]}
for panel, (title, options) in zip(panels[0], views.items(), strict=True):
    joint = cn.steady_state(toggle, rng=1, **options).marginal("V", "U").values[:19, :19]
    image = panel.imshow(joint, origin="lower", cmap="Blues", norm="log", vmin=1e-4, vmax=0.1)
    panel.set(title=title, xlabel="U", ylabel="V", xticks=range(0, 19, 6), yticks=range(0, 19, 6))
figure.colorbar(image, ax=panels[0], label="probability", shrink=0.8)

stable = [point for point in cn.fixed_points(cycle) if point.stable]
sampled = {
    name: cn.steady_state(cycle, method="gibbs", moves=name, samples=20_000, by_mode=True, rng=1).modes
    for name in ("reactions", "plain")
}
for number, (state, point, row) in enumerate(zip(("OFF", "ON"), stable, panels[1:], strict=True)):
    start = {name: round(amount) for name, amount in point.state.items()}
    runs = cn.simulate(cycle, np.arange(100, 2100, 20), 200, initial=start, rng=1)
    modes = {"simulation": cn.Distribution.from_counts({s: runs[s].values.ravel() for s in cycle.species})}
    modes |= {f"Gibbs, {name}": both[number] for name, both in sampled.items()}
    print(f"\nrb-e2f, {state}")
    for (title, mode), colour in zip(modes.items(), ["#222222", "#D55E00", "#56B4E9"], strict=True):
        gaps = [f"{mode.distance(modes['simulation'], 'ks', name):.3f}" for name in ("E", "CD", "CE")]
        print(f"{title}: {moments(mode, ['E', 'CD', 'CE', 'RP'])}; KS distances {', '.join(gaps)}")
        for panel, name, label in zip(row, ("E", "CD", "CE"), ("E2F", "CycD", "CycE"), strict=True):
            low, high = (modes["simulation"].quantile(name, share) for share in (1e-4, 1 - 1e-4))
            edges = np.arange(low, high + 2, 1 + (high - low) // 30) - 0.5
            heights = np.histogram(mode.values(name), edges)[0] / np.diff(edges) / len(mode.states)
            panel.stairs(heights, edges, color=colour, label=title, linewidth=1.4)
            panel.set(xlabel=f"{label} when {state}", ylabel="probability")
panels[1, 0].legend(frameon=False, fontsize="small")
figure.savefig("approximations.png", dpi=80)
