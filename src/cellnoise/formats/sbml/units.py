"""What an SBML model declares about its units of substance and time."""

import math
from typing import Any

import libsbml

from cellnoise.formats.sbml.mathml import AVOGADRO
from cellnoise.measurements.time_units import SECONDS

_MOLECULES = {"item": 1.0, "dimensionless": 1.0, "mole": AVOGADRO, "avogadro": AVOGADRO}


def molecules_in(model: Any, unit: str) -> float | None:
    """The molecules in one of a unit: None if it is undeclared or a bare ratio, NaN if it is a mass."""
    return None if _size(model, unit, {"dimensionless": 1.0}) == 1 else _size(model, unit, _MOLECULES)


def substance_unit(model: Any, species: Any) -> str:
    """The name of the unit that a species' amount is in."""
    return str(species.getSubstanceUnits() or model.getSubstanceUnits() or "substance")


def time_unit(model: Any) -> str | None:
    """The model's unit of time, if it declares one."""
    seconds = _size(model, model.getTimeUnits() or "time", {"second": 1.0})
    if seconds is None or math.isnan(seconds):
        return None
    return next((name for name, size in SECONDS.items() if math.isclose(size, seconds)), f"{seconds:g} s")


def _size(model: Any, unit: str, bases: dict[str, float]) -> float | None:
    definition = model.getUnitDefinition(unit)
    if definition is None:
        return None if unit in ("substance", "time") else bases.get(unit, math.nan)
    size = 1.0
    for part in definition.getListOfUnits():
        if part.getExponentAsDouble() != 1:
            return math.nan
        base = bases.get(libsbml.UnitKind_toString(part.getKind()), math.nan)
        size *= base * part.getMultiplier() * float(f"1e{part.getScale()}")
    return size
