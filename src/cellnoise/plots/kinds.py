"""Telling results apart by name, so that showing one kind does not import the libraries of all."""


def kind_of(result: object) -> str:
    """The name of its class, or for a user's subclass the nearest of cellnoise's or xarray's; or nothing."""
    ours = (kind for kind in type(result).__mro__ if kind.__module__.startswith(("cellnoise.", "xarray.")))
    return next((kind.__name__ for kind in ours), "")
