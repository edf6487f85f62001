"""What an SBML model declares about its units of substance and time."""

import math
from typing import Any

import libsbml

from cellnoise.formats.sbml.mathml import AVOGADRO

SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "day": 86400.0}

_MOLECULES = {"item": 1.0, "dimensionless": 1.0, "mole": AVOGADRO, "avogadro": AVOGADRO}


def molecules_in(model: Any, unit: str) -> float | None:
    """The molecules in one of a unit: None if it is undeclared, NaN if it is no count (a mass)."""
    return _size(model, unit, _MOLECULES)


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
