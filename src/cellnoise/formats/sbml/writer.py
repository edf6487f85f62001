"""A `Model` as SBML level 3 version 2, in molecule counts.

The XML is built here because libsbml would round numbers to 15 digits.
"""

import re
import unicodedata
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cellnoise.formats.sbml.contents import Names
from cellnoise.formats.sbml.document import MATHML
from cellnoise.formats.sbml.mathml import ELEMENTS
from cellnoise.measurements.time_units import SECONDS, unit_named
from cellnoise.model import Event, Model
from cellnoise.model.bounds import as_condition
from cellnoise.model.expressions import ONE, TIME, Call, Expression, Name, Number, call, rewrite, walk
from cellnoise.model.parser import within_limits
from cellnoise.runtime.errors import ModelError, listing

_CORE = "http://www.sbml.org/sbml/level3/version2/core"
_TIME_SYMBOL = "http://www.sbml.org/sbml/symbols/time"
_NOT_IN_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


def write(model: Model) -> str:
    """An SBML text in which other tools find the same propensities."""
    lost = {f"the noise on {listing(model.fluctuating)}": "without_noise()"} if model.noise else {}
    lost |= {"cell division": "replace(division=None)"} if model.division else {}
    if lost:
        raise ModelError(
            f"SBML cannot carry {' or '.join(lost)}; save the whole model as .toml, "
            f"or the rest of it with model.{'.'.join(lost.values())}"
        )
    root = Element("sbml", xmlns=_CORE, level="3", version="2")
    _Writer(model, root).write()
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, **attributes: str | float | None) -> Element:
    return SubElement(
        parent,
        tag,
        {
            key: str(value).lower() if isinstance(value, bool) else _NOT_IN_XML.sub(" ", str(value))
            for key, value in attributes.items()
            if value is not None
        },
    )


def _listed(parent: Element, list_tag: str, tag: str, **attributes: str | float | None) -> Element:
    """Adds to a list, which is made when its first member comes."""
    members = parent.find(list_tag)
    return _add(SubElement(parent, list_tag) if members is None else members, tag, **attributes)


def _spelt_out(name: str) -> str:
    """A name in the letters that SBML ids may have: β becomes beta."""
    letters = (
        c if c.isascii() else unicodedata.name(c, "_").split()[-1].lower()
        for c in unicodedata.normalize("NFKD", name)
        if not unicodedata.combining(c)
    )
    return re.sub(r"\W|^(?=\d)|^$", "_", "".join(letters))


class _Writer:
    def __init__(self, model: Model, root: Element) -> None:
        self.model = model
        self.body = _add(root, "model", name=model.name, substanceUnits="item", extentUnits="item")
        given = [*model.species, *model.parameters, *model.rules]
        self.names = Names(given)
        self.ids = {name: name if name.isascii() else self.names.fresh(_spelt_out(name)) for name in given}

    def write(self) -> None:
        model, body = self.model, self.body
        self._time_unit()
        home = self.names.fresh("compartment")
        _listed(
            body, "listOfCompartments", "compartment", id=home, spatialDimensions=3, size=1, constant=True
        )
        for name, count in model.initial.items():
            _listed(
                body,
                "listOfSpecies",
                "species",
                **self._named(name),
                compartment=home,
                initialAmount=count,
                hasOnlySubstanceUnits=True,
                boundaryCondition=name in model.boundary,
                constant=False,
            )
        for name in [*model.parameters, *model.rules]:
            constant = name in model.parameters and name not in model.assigned
            _listed(
                body,
                "listOfParameters",
                "parameter",
                **self._named(name),
                value=model.parameters.get(name),
                constant=constant,
            )
        for name, formula in model.start_formulas.items():
            self._math(
                _listed(body, "listOfInitialAssignments", "initialAssignment", symbol=self.ids[name]), formula
            )
        for name, formula in model.rules.items():
            self._math(_listed(body, "listOfRules", "assignmentRule", variable=self.ids[name]), formula)
        for at in range(len(model.reactions)):
            self._reaction(at)
        for event in model.events:
            self._event(event)

    def _named(self, name: str) -> dict[str, str]:
        return {"id": self.ids[name]} | ({} if name.isascii() else {"name": name})

    def _time_unit(self) -> None:
        unit = unit_named(self.model.time_unit or "") or ""
        if unit in SECONDS:
            self.body.set("timeUnits", "time_unit")
            definition = _listed(self.body, "listOfUnitDefinitions", "unitDefinition", id="time_unit")
            _listed(
                definition,
                "listOfUnits",
                "unit",
                kind="second",
                exponent=1,
                scale=0,
                multiplier=SECONDS[unit],
            )

    def _reaction(self, at: int) -> None:
        model, reaction = self.model, self.model.reactions[at]
        name = self.names.fresh(_spelt_out(reaction.name or f"reaction{at + 1}"))
        element = _listed(self.body, "listOfReactions", "reaction", id=name, reversible=False)
        for tag, side in (("listOfReactants", reaction.reactants), ("listOfProducts", reaction.products)):
            for species, count in side:
                _listed(
                    element,
                    tag,
                    "speciesReference",
                    species=self.ids[species],
                    stoichiometry=count,
                    constant=True,
                )
        for species in sorted(model.laws[at].names - dict(reaction.reactants + reaction.products).keys()):
            if species in model.initial:
                _listed(element, "listOfModifiers", "modifierSpeciesReference", species=self.ids[species])
        rate, gated = reaction.rate, model.propensities[at]
        if gated != model.laws[at]:  # other tools do not check that the reactants are there
            assert isinstance(gated, Call)
            rate = call("piecewise", rate, *gated.arguments[1:])
        elif any(isinstance(node, Call) and node.operator == "-" and node.names for node in walk(gated)):
            rate = call("piecewise", rate, ONE, 0)  # or it could be taken for the net rate of two directions
        self._math(_add(element, "kineticLaw"), rate)

    def _event(self, event: Event) -> None:
        name = event.name and self.names.fresh(_spelt_out(event.name))
        element = _listed(
            self.body,
            "listOfEvents",
            "event",
            id=name or None,
            useValuesFromTriggerTime=event.values_at_trigger,
        )
        trigger = _add(element, "trigger", initialValue=not event.at_start, persistent=event.persistent)
        self._condition(_add(trigger, "math", xmlns=MATHML), event.trigger)
        if event.priority:
            self._math(_add(element, "priority"), event.priority)
        for target, value in event.set:
            self._math(
                _listed(element, "listOfEventAssignments", "eventAssignment", variable=self.ids[target]),
                value,
            )

    def _math(self, parent: Element, formula: Expression) -> None:
        self._value(_add(parent, "math", xmlns=MATHML), formula)

    def _condition(self, parent: Element, formula: Expression) -> None:
        if isinstance(formula, Number):
            _add(parent, "true" if formula.value else "false")
            return
        test = as_condition(formula)
        assert isinstance(test, Call)
        element = _applying(parent, ELEMENTS[test.operator])
        for argument in test.arguments:
            (self._condition if test.operator in ("&&", "||", "!") else self._value)(element, argument)

    def _value(self, parent: Element, formula: Expression) -> None:
        match formula:
            case Number(value):
                digits, _, exponent = repr(float(value)).removesuffix(".0").partition("e")
                element = _add(parent, "cn", type="e-notation" if exponent else None)
                element.text = digits
                if exponent:
                    _add(element, "sep").tail = str(int(exponent))
            case Name(TIME.name):
                _add(parent, "csymbol", encoding="text", definitionURL=_TIME_SYMBOL).text = TIME.name
            case Name(name) if name in self.ids:
                _add(parent, "ci").text = self.ids[name]
            case Name("pi"):
                _add(parent, "pi")
            case Call() if as_condition(formula) is formula:  # most tools keep truth and numbers apart
                self._value(parent, call("piecewise", 1, formula, 0))
            case Call("piecewise", pieces):
                element = _add(parent, "piecewise")
                for result, test in zip(pieces[:-1:2], pieces[1::2], strict=True):
                    self._value(piece := _add(element, "piece"), result)
                    self._condition(piece, test)
                self._value(_add(element, "otherwise"), pieces[-1])
            case Call("%"):
                self._value(parent, _without_remainders(formula))
            case Call(operator, arguments):
                element = _applying(
                    parent,
                    {"sqrt": "root", "log2": "log", "log10": "log"}.get(operator) or ELEMENTS[operator],
                )
                if operator in ("log2", "log10"):
                    _add(_add(element, "logbase"), "cn").text = operator.removeprefix("log")
                for argument in arguments:
                    self._value(element, argument)


def _without_remainders(formula: Expression) -> Expression:
    """MathML's remainder has another sign. Ours, spelt out, names each operand twice, so nests grow fast."""

    def spelt_out(node: Expression) -> Expression | None:
        if not (isinstance(node, Call) and node.operator == "%"):
            return None
        a, b = map(_without_remainders, node.arguments)
        return within_limits(call("+", a, call("-", call("*", b, call("floor", call("/", a, b))))))

    return rewrite(formula, spelt_out)


def _applying(parent: Element, operator: str) -> Element:
    element = _add(parent, "apply")
    _add(element, operator)
    return element
