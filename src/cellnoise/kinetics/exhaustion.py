"""The rule that a reaction needs its whole left-hand side, for amounts that are not whole numbers."""

from collections.abc import Container, Mapping

from cellnoise.model import Model
from cellnoise.model.bounds import bounds, never_negative
from cellnoise.model.expressions import TIME, ZERO, Call, Expression, Name, Number, call, substitute
from cellnoise.model.operators import evaluate
from cellnoise.runtime.errors import ModelError, located

_ANY_AMOUNT = Number(1e-30), Number(1e30)


def continuous_laws(model: Model, *, taper: bool) -> list[Expression]:
    """The laws, each sure to vanish with any of its reactants.

    One that would not is refused, or with `taper` it fades out over the reactant's last molecule.
    """
    varying = {*model.assigned, *model.fluctuating}
    constants = {name: value for name, value in model.parameters.items() if name not in varying}
    names = {*model.species, *model.parameters}
    laws = []
    for number, (reaction, law) in enumerate(zip(model.reactions, model.laws, strict=True), 1):
        for species, count in reaction.reactants:
            if species in model.boundary:
                continue
            if not (has_factor(law, (species,), constants) or _bounded_by_zero(law, species, constants)):
                if not taper:
                    with located(f"reaction {number}"):
                        raise ModelError(
                            f"the rate of '{reaction}' does not fall to zero when {species} runs out, so the "
                            f"rate equations cannot follow it; multiply the rate by min(1, {species}), make "
                            f"{species} a boundary species, or simulate the model stochastically"
                        )
                law = call("*", law, call("min", 1, Name(species)))
            if count > 1 and not never_negative(law, names):  # X·(X − 1) must not run backwards below 1
                law = call("piecewise", call("max", 0, law), call("<", Name(species), count), law)
        laws.append(law)
    return laws


def has_factor(law: Expression, zeros: Container[str], constants: Mapping[str, float]) -> bool:
    """Whether a law's shape makes it zero when the names in `zeros` are."""
    match law:
        case Name(name):
            return name in zeros
        case Call("*", arguments):
            return any(has_factor(argument, zeros, constants) for argument in arguments)
        case Call("+" | "-" | "min" | "max" | "sqrt", arguments):
            return all(has_factor(argument, zeros, constants) for argument in arguments)
        case Call("piecewise", arguments):
            return all(has_factor(value, zeros, constants) for value in arguments[::2])
        case Call("/", (numerator, _)):
            return has_factor(numerator, zeros, constants)
        case Call("^", (base, power)) if all(name in constants for name in power.names):
            return has_factor(base, zeros, constants) and bool(evaluate(power, constants) > 0)
    return law == ZERO


def _bounded_by_zero(law: Expression, species: str, constants: Mapping[str, float]) -> bool:
    # Interval arithmetic lets each mention of the clock range on its own, so it can stand for any unknown.
    known = {name: Number(constants[name]) if name in constants else TIME for name in law.names}
    ends = bounds(substitute(law, known | {species: ZERO}), *_ANY_AMOUNT)
    return all(evaluate(end, {}) == 0 for end in ends)
