"""A model as named settings, so that a checkpoint can say which of them has changed."""

from typing import Any

import numpy as np

from cellnoise.model import Model, Static

_MOST_NAMED = 200


def model_settings(model: Model) -> dict[str, Any]:
    settings: dict[str, Any] = {
        f"the model's {key.replace('_', ' ')}": repr(getattr(model, key))
        for key in ("reactions", "division", "events", "rules", "boundary", "start_formulas", "time_unit")
    }
    for kind, values in (("parameter", model.parameters), ("initial count", model.initial)):
        named = {f"{kind} {name}": value for name, value in values.items()}
        settings |= named if len(named) <= _MOST_NAMED else {f"some {kind}": named}
    for place, source in enumerate(model.noise, 1):
        known = source.at_normal(np.linspace(-6, 6, 1001)) if isinstance(source, Static) else source
        settings[f"noise source {place} (on {', '.join(source.parameters)})"] = known
    return settings
