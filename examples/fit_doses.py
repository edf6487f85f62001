"""Fit a bursting gene to a real dose series: python fit_doses.py FOLDER

The folder holds sample006.fcs to sample015.fcs, from the examples of FlowCal (github.com/taborlab/FlowCal,
MIT licence): E. coli that make sfGFP when given DAPG.
"""

import sys
from pathlib import Path

import cellnoise as cn

DOSES = [0, 2.33, 4.36, 8.16, 15.3, 28.6, 53.5, 100, 187, 350]  # µM

folder = Path(sys.argv[1])
conditions = []
for number, dose in enumerate(DOSES, 6):
    cells = cn.read_flow(folder / f"sample{number:03}.fcs").gate_density("FSC", "SSC", keep=0.5)
    conditions.append(cn.Condition(cells.channel("FL1"), dose=dose, label=f"{dose:g} µM"))

# G counts bursts of GFP that have not yet been diluted. Time is in units of their lifetime.
gene = cn.Model(["-> G; k", "G -> ; G"], {"k": 1})
readout = cn.Readout(gain=10, background=12, background_sd=6, cv=0.2)
optics = dict.fromkeys(["gain", "background", "background_sd", "cv"])

hill = cn.fit(
    gene,
    conditions,
    free={"leak": 0.2, "top": 20, "K": 30, "n": 2} | optics,
    tied={"k": "leak + top*dose^n/(K^n + dose^n)"},
    readout=readout,
    rng=1,
)
print(hill)
hill.plot().savefig("fit-doses.png", dpi=80)

# Is the Hill curve to blame for the misfit? Give each dose a rate of its own.
samples = [cn.Condition(condition.values, label=condition.label) for condition in conditions]
each = cn.fit(gene, samples, free=optics, separate="k", readout=readout, rng=1)
print(each.verdict)
print(cn.compare_fits({"Hill curve": hill, "a rate for each dose": each}).round(1).to_string())
