"""Small SBML files, spelt briefly."""

import libsbml

from cellnoise.formats import sbml
from cellnoise.model.operators import evaluate

MATHML = "http://www.w3.org/1998/Math/MathML"


def math(formula):
    if formula.startswith("<"):
        return f'<math xmlns="{MATHML}">{formula}</math>'
    tree = libsbml.parseL3Formula(formula)
    assert tree is not None, libsbml.getLastParseL3Error()
    return libsbml.writeMathMLToString(tree).partition("?>")[2]


def element(tag, content="", **attributes):
    spelt = {k: str(v).lower() if isinstance(v, bool) else v for k, v in attributes.items() if v is not None}
    return f"<{tag} " + " ".join(f'{k}="{v}"' for k, v in spelt.items()) + f">{content}</{tag}>"


def listed(kind, members):
    return element(f"listOf{kind}", "".join(members)) if members else ""


def species(name, amount=0, **attributes):
    usual = {"compartment": "c", "hasOnlySubstanceUnits": True, "boundaryCondition": False, "constant": False}
    return element("species", id=name, initialAmount=amount, **usual | attributes)


def concentration(name, value, **attributes):
    return species(name, None, initialConcentration=value, hasOnlySubstanceUnits=False, **attributes)


def reaction(scheme, law, name="J", local=None, **attributes):
    """`scheme` is such as "A + 2 B -> C"."""
    content = ""
    for kind, side in zip(("Reactants", "Products"), scheme.split("->"), strict=True):
        terms = [["1", *term.split()][-2:] for term in side.split("+") if term.strip()]
        content += listed(
            kind, [element("speciesReference", species=s, stoichiometry=n, constant=True) for n, s in terms]
        )
    own = [element("localParameter", id=key, value=value) for key, value in (local or {}).items()]
    content += element("kineticLaw", math(law) + listed("LocalParameters", own)) if law else ""
    return element("reaction", content, id=name, **{"reversible": False} | attributes)


def event(trigger, assignments, extra="", initial=True, persistent=True, at_trigger=True):
    content = element("trigger", math(trigger), initialValue=initial, persistent=persistent) + extra
    sets = [element("eventAssignment", math(value), variable=name) for name, value in assignments.items()]
    return element(
        "event", content + listed("EventAssignments", sets), id="pulse", useValuesFromTriggerTime=at_trigger
    )


def unit(name, kind, scale=0, multiplier=1):
    part = element("unit", kind=kind, exponent=1, scale=scale, multiplier=multiplier)
    return element("unitDefinition", listed("Units", [part]), id=name)


def document(
    reactions,
    members=None,
    values=None,
    *,
    compartments=None,
    functions=None,
    starts=None,
    rules=None,
    other_rules=(),
    constraints=(),
    events=(),
    units=(),
    root="",
    version=2,
    **attributes,
):
    members = members or [species("A", 10), species("B", 4), species("C", 3)]
    parts = {
        "FunctionDefinitions": [
            element("functionDefinition", math(f), id=k) for k, f in (functions or {}).items()
        ],
        "UnitDefinitions": units,
        "Compartments": [
            element("compartment", id=k, size=v, constant=False)
            for k, v in (compartments or {"c": 1}).items()
        ],
        "Species": members,
        "Parameters": [
            element("parameter", id=k, value=v, constant=False) for k, v in (values or {}).items()
        ],
        "InitialAssignments": [
            element("initialAssignment", math(f), symbol=k) for k, f in (starts or {}).items()
        ],
        "Rules": [
            *(element("assignmentRule", math(f), variable=k) for k, f in (rules or {}).items()),
            *other_rules,
        ],
        "Constraints": [element("constraint", math(formula)) for formula in constraints],
        "Reactions": [reactions] if isinstance(reactions, str) else reactions,
        "Events": events,
    }
    model = element("model", "\n".join(listed(*part) for part in parts.items()), **attributes)
    home = f"http://www.sbml.org/sbml/level3/version{version}/core"
    return f'<sbml xmlns="{home}" level="3" version="{version}" {root}>{model}</sbml>'


def read(*arguments, system_size=None, **options):
    return sbml.read(document(*arguments, **options), system_size)


def rates(model, **counts):
    """Every propensity at the initial state, or at one with some counts changed."""
    state = {"time": 0.0, **model.parameters, **model.initial, **counts}
    return [float(evaluate(propensity, state)) for propensity in model.propensities]
