"""A cellnoise model in rebop and in bngsim, in each of the settings that may be their fastest."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bngsim
import numpy as np
import rebop

import cellnoise as cn
from benchmarks.timing import POINTS

# From an end time and a number of cells to each species' counts over (cell, time).
Simulator = Callable[[float, int], dict[str, np.ndarray]]

_MOST_DENSE_SPECIES = 100  # rebop's dense form visits every species for every reaction


def rebop_settings(model: cn.Model) -> list[Simulator]:
    def number(name: re.Match) -> str:
        return str(model.parameters.get(name[0], name[0]))

    system = rebop.Gillespie()
    for reaction in model.reactions:
        constant = _rate_constant(model, reaction)
        rate = float(model.parameters[constant]) if constant else re.sub(r"\w+", number, str(reaction.rate))
        system.add_reaction(rate, _molecules(reaction.reactants), _molecules(reaction.products))
    core = system.gillespie  # the public call spends a millisecond on a Dataset for each cell
    core.set_init(dict(model.initial))

    def simulate(until: float, cells: int, sparse: bool) -> dict[str, np.ndarray]:
        runs = [core.run(until, POINTS - 1, params={}, seed=seed, sparse=sparse)[1] for seed in range(cells)]
        return {name: np.array([run[name] for run in runs]) for name in model.species}

    forms = (False, True) if len(model.species) <= _MOST_DENSE_SPECIES else (True,)
    return [partial(simulate, sparse=sparse) for sparse in forms]


def bngsim_settings(model: cn.Model) -> list[Simulator]:
    def simulate(simulator: bngsim.Simulator, until: float, cells: int) -> dict[str, np.ndarray]:
        runs = simulator.run_replicates(cells, (0, until), POINTS, seed=1)
        counts = np.array([run.species for run in runs])
        return {name: counts[:, :, column] for column, name in enumerate(model.species)}

    return [
        partial(simulate, bngsim.Simulator(bngsim_model(model), method="ssa", codegen=codegen))
        for codegen in (None, False)  # by default it compiles the propensities with the C compiler
    ]


PEERS = {"rebop": rebop_settings, "bngsim": bngsim_settings}


def bngsim_model(model: cn.Model, series: cn.Series | None = None) -> bngsim.Model:
    """The model by way of a .net file, with the rate constant of `series` read from a table."""
    tabled = series.parameters if series else ()
    numbers = {name: str(number) for number, name in enumerate(model.species, 1)}
    functions = [f"{name}() tfun([0,1],[0,0],time)" for name in tabled]
    reactions, observed = [], set()
    for reaction in model.reactions:
        rate = _rate_constant(model, reaction)
        if not rate:
            if reaction.reactants:
                raise ValueError(f"a .net file would multiply the rate of '{reaction}' by its reactants")
            rate = f"law{len(functions)}"
            functions.append(f"{rate}() {str(reaction.rate).replace(' ', '')}")
            observed.update(re.findall(r"\w+", str(reaction.rate)))
        left, right = (
            ",".join(numbers[name] for name in _molecules(side)) or "0"
            for side in (reaction.reactants, reaction.products)
        )
        reactions.append(f"{left} {right} {rate}")
    blocks = {
        "parameters": [f"{name} {value}" for name, value in model.parameters.items() if name not in tabled],
        "functions": functions,
        "species": [f"{name}() {model.initial[name]}" for name in model.species],
        "reactions": reactions,
        "groups": [f"{name} {numbers[name]}" for name in model.species if name in observed],
    }
    lines = []
    for block, entries in blocks.items():
        lines += [f"begin {block}", *(f"{n} {entry}" for n, entry in enumerate(entries, 1)), f"end {block}"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.net")
        path.write_text("\n".join(lines) + "\n")
        loaded = bngsim.Model.from_net(path)
    for name in loaded.table_function_names:
        loaded.add_table_function(name, times=list(series.times), values=np.ravel(series.values).tolist())
    return loaded


def _rate_constant(model: cn.Model, reaction) -> str | None:
    """The parameter k, if the rate is k times distinct reactants."""
    constant, *factors = str(reaction.rate).split("*")
    plain = sorted(factors) == sorted(name for name, count in reaction.reactants if count == 1)
    return constant if plain and constant in model.parameters else None


def _molecules(side: tuple[tuple[str, int], ...]) -> list[str]:
    return [name for name, count in side for _ in range(count)]
