"""Text to a libsbml model, refusing what is unsafe to parse and what has no meaning here."""

import re
from typing import Any
from xml.parsers import expat

import libsbml

from cellnoise.runtime.errors import ModelError

# libsbml recurses over elements, and over the arguments of a sum, until the process crashes.
MAX_NESTING = 400
MAX_ARGUMENTS = 5_000

MATHML = "http://www.w3.org/1998/Math/MathML"
_NAMESPACES = {
    (str(level), str(version)): libsbml.SBMLNamespaces.getSBMLNamespaceURI(level, version)
    for level, last in ((1, 2), (2, 5), (3, 2))
    for version in range(1, last + 1)
}
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")
_ABOUT_NOTES = range(10401, 10405), range(10801, 10806)  # libsbml's numbers for faults in mere comments


def parse(text: str) -> Any:
    """The libsbml document of a text. Its parts are valid only while it is kept."""
    # The text is already decoded, so whatever encoding it declares no longer applies.
    text = '<?xml version="1.0" encoding="UTF-8"?>' + _DECLARATION.sub(
        lambda m: "\n" * m[0].count("\n"), text
    )
    _Screen().check(text)
    document = libsbml.readSBMLFromString(text)
    for error in map(document.getError, range(document.getNumErrors())):
        serious = error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR
        if serious and not any(error.getErrorId() in numbers for numbers in _ABOUT_NOTES):
            detail = " ".join(error.getMessage().strip().splitlines()[-1].split())
            raise ModelError(
                f"not valid SBML at line {error.getLine()}: {error.getShortMessage()}. {detail[:300]}"
            )
    if document.getModel() is None:
        raise ModelError("the SBML file holds no model")
    _refuse_rules(document.getModel())
    return document


def _refuse_rules(model: Any) -> None:
    for number, rule in enumerate(model.getListOfRules(), 1):
        if rule.isAlgebraic():
            raise ModelError(
                f"rule {number} is an algebraic rule, which is not supported; "
                "solve it for one name and make it an assignment rule"
            )
        if rule.isRate():
            raise ModelError(
                f"{rule.getVariable()!r} has a rate rule, which has no meaning for single molecules; "
                "write it as reactions, or as an assignment rule in time"
            )


class _Screen:
    """One pass over the XML, before libsbml sees it."""

    def __init__(self) -> None:
        self.children = [0]  # how many each open element has had
        self.open_arguments = 0
        self.namespaces: set[str] = set()

    def check(self, text: str) -> None:
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartDoctypeDeclHandler = self.doctype
        parser.StartNamespaceDeclHandler = lambda _, address: self.namespaces.add(address)
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            raise ModelError(
                f"not valid XML: {expat.ErrorString(error.code)} at line {error.lineno}"
            ) from None

    def doctype(self, *_: object) -> None:
        raise ModelError("SBML has no use for a DOCTYPE or its entities; remove it")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.children) == 1:
            self.root(tag, attributes)
        if len(self.children) > MAX_NESTING:
            raise ModelError(f"the XML nests deeper than the limit of {MAX_NESTING} levels")
        if tag.startswith(MATHML):
            self.children[-1] += 1
            self.open_arguments += 1
            if self.open_arguments > MAX_ARGUMENTS + MAX_NESTING:
                raise ModelError(f"an operator has more than the limit of {MAX_ARGUMENTS:,} arguments")
        self.children.append(0)

    def end(self, _: str) -> None:
        self.open_arguments -= self.children.pop()

    def root(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _, name = tag.rpartition(" ")
        if name != "sbml":
            raise ModelError(f"not SBML: the outermost element is <{name[:40]}>, not <sbml>")
        level, version = (attributes.get(key, "").strip() for key in ("level", "version"))
        if level == "1":
            raise ModelError("SBML level 1 is not supported; export the model as level 2 or 3")
        # On either of these faults libsbml can abort the process.
        if namespace != _NAMESPACES.get((level, version)):
            raise ModelError(
                f"not valid SBML: level {level[:9]!r}, version {version[:9]!r} and xmlns={namespace[:60]!r} "
                "do not go together; export the model again"
            )
        if level == "2" and len(self.namespaces & {*_NAMESPACES.values()}) > 1:
            raise ModelError("not valid SBML: <sbml> has the xmlns of two levels or versions; remove one")
        for key, value in attributes.items():
            if key.endswith(" required") and value.strip() in ("true", "1"):
                address = key.removesuffix(" required")
                package = re.sub(r".*/([^/]+)/version\d+$", r"\1", address)
                raise ModelError(
                    f"the model requires the SBML package {package!r}, which is not supported; "
                    f"export it as core SBML{' (flattened)' * (package == 'comp')}"
                )
