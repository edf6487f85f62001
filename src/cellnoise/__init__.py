"""Why genetically identical cells differ: noise, steady-state distributions, fits and switching rates."""

import lazy_loader

# The public names are listed in `__init__.pyi`. Importing each on first use lets the command start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
