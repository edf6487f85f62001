"""What a model is: reactions, formulas, noise, events and division. No solver lives here."""

from cellnoise.model.events import Division, Event
from cellnoise.model.network import Model, check_model
from cellnoise.model.noise import LogNormalOU, Noise, Series, Static
from cellnoise.model.reactions import Reaction

__all__ = [
    "Division",
    "Event",
    "LogNormalOU",
    "Model",
    "Noise",
    "Reaction",
    "Series",
    "Static",
    "check_model",
]
