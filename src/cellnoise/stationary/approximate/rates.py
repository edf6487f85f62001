"""A model's propensities at given counts: on arrays, and compiled for the Gibbs sampler."""

from collections.abc import Iterable

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import Call, Expression, Name, call, rewrite
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError, listing


def propensities(model: Model, states: Floats, reactions: Iterable[int] | None = None) -> Floats:
    """By state and reaction."""
    values = {**model.parameters, **dict(zip(model.species, states.T.astype(np.float64), strict=True))}
    laws = model.propensities if reactions is None else [model.propensities[at] for at in reactions]
    return np.column_stack([np.broadcast_to(evaluate(law, values), len(states)) for law in laws])


def check_rates(model: Model, state: Floats) -> None:
    """Refuse a rate that is negative or not finite in this state."""
    for number, rate in enumerate(propensities(model, state[None])[0], 1):
        if not 0 <= rate < np.inf:
            counts = listing(f"{name}={count:g}" for name, count in zip(model.species, state, strict=True))
            raise ModelError(
                f"the rate of reaction {number} ({model.reactions[number - 1]}) is {rate:g} at {counts}; "
                "a rate must be finite and not negative, so correct it or wrap it in max(0, ...)"
            )


def compiled_address(model: Model) -> int:
    """Of a function that reads the counts and parameters in an array, and writes the propensities next."""
    from cellnoise.simulation.cache import compiled_module
    from cellnoise.simulation.source import PREAMBLE, Function

    def whole_power(node: Expression) -> Expression | None:
        """A Hill exponent such as 2, written in so that the power becomes a product."""
        match node:
            case Call("^", (base, Name(name))) if model.parameters.get(name) in (1, 2, 3, 4):
                return call("^", base, model.parameters[name])
        return None

    places = {name: place for place, name in enumerate([*model.species, *model.parameters])}
    function = Function("fill(cell)", places)
    for place, law in enumerate(model.propensities, len(places)):
        # One state at a time, the library's power is quicker than the vector one that is not `brittle`.
        function.add(f"cell[{place}] = {function.value(rewrite(law, whole_power), brittle=True)}")
    entry = "@entry\ndef rates(cell, lanes, steps, tables):\n    fill(cell)\n    return 0\n"
    return int(compiled_module("\n".join([PREAMBLE, function.returning(), entry])).rates.address)
