"""Figs. 1 to 4 of the paper on landscapes, from an experiment that is simulated with its parameters."""

import cellnoise as cn

made = cn.landscape_demo(rng=1)
barrier = made.truth.threshold
diffusion = cn.estimate_diffusion(made.tracks, rng=1)
land = cn.Landscape.from_data(made.intensities, diffusion, made.growth, threshold=barrier, rng=1)
result = cn.analyse_landscape(
    land, made.gates, threshold=barrier, measured=made.sorting, label="Simulated data"
)
two_states = cn.fit_two_state(made.sorting, growth=made.growth)
print(result, two_states, sep="\n\n")

figures = {
    "1": result.relaxation,  # the four dishes drift back
    "2": diffusion,  # tracks, their trend and the MSD
    "3": land,  # the steady state and the potential
    "4": result,  # the prediction, with the sorted fractions
    "S3": two_states,  # two states miss the middle dishes
}
for number, shown in figures.items():
    shown.plot().savefig(f"landscape{number}.png", dpi=90)
