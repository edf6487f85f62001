"""SBML and Antimony files that are nearly right."""

import copy
import re
from pathlib import Path
from xml.etree import ElementTree

from formats.sbml_text import MATHML, concentration, document, element, event, math, reaction, species, unit
from fuzz.inputs import NUMBERS, damaged, formula, mutated, written
from fuzz.targets import use

import cellnoise as cn
from cellnoise.formats.sbml.mathml import ELEMENTS

LEVEL_3 = document(
    [
        reaction("2 A -> B", "c*(f(k, A) - kr*B/(1 + pow(B, 2)))", local={"kr": 2}, reversible=True),
        reaction("S -> 3 A", "piecewise(S*k, time > 1, 0)", "feed").replace(
            'species="A"', 'id="n" species="A"'
        ),
    ],
    [concentration("A", 5), species("B", 4, conversionFactor="g"), species("S", 1, boundaryCondition=True)],
    {"k": 1.5, "g": 2, "total": None, "later": None},
    compartments={"c": 2},
    functions={"f": "lambda(x, y, x*y*(y - 1))"},
    starts={"later": "2*k + 1e-3", "B": "2*g"},
    rules={"total": "A + 2*B + J"},
    constraints=["A >= 0"],
    events=[event("total > later", {"A": "A + 1", "k": "1/2"}, element("priority", math("1")))],
    units=[unit("one", "item"), unit("minute", "second", 0, 60)],
    substanceUnits="one",
    extentUnits="one",
    timeUnits="minute",
)
LEVEL_2 = f"""<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>
<listOfUnitDefinitions>{unit("substance", "item")}</listOfUnitDefinitions>
<listOfCompartments><compartment id="c" size="1" spatialDimensions="3"/></listOfCompartments>
<listOfSpecies><species id="A" compartment="c" initialAmount="4"/></listOfSpecies>
<listOfReactions><reaction id="J" fast="false">
<listOfReactants><speciesReference species="A">{element("stoichiometryMath", math("1 + 1"))}
</speciesReference></listOfReactants>
<listOfProducts><speciesReference species="A" stoichiometry="1"/></listOfProducts>
<kineticLaw>{math("k*root(2, A)*log(2, 1 + A)*(1/3)")}
<listOfParameters><parameter id="k" value="3"/></listOfParameters></kineticLaw>
</reaction></listOfReactions></model></sbml>"""
ANTIMONY = """\
function hill(x, n) x^n/(1 + x^n) end
model decay(X)
  X => ; 0.1*X
end
model *main()
  compartment c = 2; substanceOnly species A in c, B in c
  bind: 2 A -> B; k*A*(A - 1)/2 - B
  $S => A; hill(B, 2) + S
  d: decay(A)
  A = 10; B = 2*k; S = 5; k = 2; total := A + 2*B
  at (time > 3), priority = 1: k = 0
end
"""
_WORDS = ["A", "B", "S", "k", "c", "g", "n", "f", "J", "total", "time", "cell", "", "true", "false", "mole"]
_NAMESPACES = ["level1", "level2", "level2/version4", "level3/version1/core", "level3/version1/comp/version1"]
_TAGS = [*ELEMENTS.values(), "piecewise", "piece", "otherwise", "lambda", "bvar", "apply", "ci", "cn"]
_TAGS += ["csymbol", "root", "log", "rem", "quotient", "xor", "implies", "arccoth", "infinity", "semantics"]


def _edit(rng, root):
    """Change one element, and leave the XML well formed."""
    parent, node = rng.choice([(parent, node) for parent in root.iter() for node in parent] or [(root, root)])
    kind, word = rng.random(), rng.choice(rng.choice([_WORDS, NUMBERS]))
    if kind < 0.15 and node is not root:
        parent.remove(node)
    elif kind < 0.25:
        parent.extend([copy.deepcopy(node)] * rng.choice([1, 1, 2, 70]))
    elif kind < 0.3:
        node.append(copy.deepcopy(rng.choice(list(root.iter()))))
    elif kind < 0.65:
        node = rng.choice([other for other in root.iter() if other.attrib] or [node])
        key = rng.choice(sorted(node.attrib) or ["id"])
        if node.attrib.pop(key, "").replace(".", "").isdigit():
            word = rng.choice(NUMBERS)
        if rng.random() < 0.85:
            node.set(key, word)
    elif node.tag.endswith(("}ci", "}cn")) and kind < 0.85:
        node.tag, node.text = f"{{{MATHML}}}{'ci' if word in _WORDS else 'cn'}", word
    elif MATHML in node.tag:
        node.tag = f"{{{MATHML}}}{rng.choice(_TAGS)}"


def sbml_files(rng):
    text, kind = rng.choice([LEVEL_3, LEVEL_3, LEVEL_2]), rng.random()
    if kind < 0.05:
        content = rng.choice([mutated(rng, text), damaged(rng, text.encode())])
    elif kind < 0.1:
        at = rng.choice([0, rng.choice([tag.start() for tag in re.finditer(r"<\w", text)])])
        declared = f' xmlns{rng.choice(["", ":x"])}="http://www.sbml.org/sbml/{rng.choice(_NAMESPACES)}"'
        content = text[:at] + re.sub(r"<\w+", rf"\g<0>{declared}", text[at:], count=1)
    elif kind < 0.25:  # any formula, as we write it ourselves
        law = formula(rng, 3)
        cn.save(
            cn.Model([f"A -> B; {law}", "-> A; k"], {"k": 1}, events=[cn.Event(law, {"k": law})]), "a.xml"
        )
        content = (
            Path("a.xml")
            .read_text()
            .replace('reversible="false"', f'reversible="{rng.choice(["true", "false"])}"')
        )
    else:
        root = ElementTree.fromstring(text)
        for _ in range(rng.choice([1, 1, 2, 4])):
            _edit(rng, root)
        content = ElementTree.tostring(root)
    use(cn.load(written("input.xml", content), rng.choice([None, None, 1, 602, 1e-320, 6e23, 1e308])))


def antimony_files(rng):
    use(cn.load(written("input.ant", mutated(rng, ANTIMONY))))
