"""Approximate steady states. Each is biased, so each is used only when it is asked for by name."""

import inspect
from collections.abc import Callable
from typing import Any

from cellnoise.model import Model
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.stationary.approximate import gaussian, gibbs, hartree, scaled
from cellnoise.stationary.approximate.balance import detailed_balance_error
from cellnoise.stationary.approximate.network import check_supported
from cellnoise.stationary.distribution import Distribution

Method = Callable[..., Distribution]


def _checked(name: str, method: Method) -> Method:
    """The method, once the model and the options' names are known to suit it."""

    def call(model: Model, **options: Any) -> Distribution:
        check_supported(model, name)
        known = list(inspect.signature(method).parameters)[1:]
        for option in options:
            if option not in known:
                raise CellNoiseError(f"method {name!r}: {unknown('option', option, known)}")
        return method(model, **options)

    return call


_UNCHECKED: dict[str, Method] = {
    "scaled": scaled.scaled,
    "gibbs": gibbs.gibbs,
    "hartree": hartree.hartree,
    "linear-noise": gaussian.linear_noise,
}
METHODS = {name: _checked(name, method) for name, method in _UNCHECKED.items()}

__all__ = ["METHODS", "detailed_balance_error"]
