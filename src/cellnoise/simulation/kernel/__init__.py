"""The compiled core: ordinary Python that Numba turns into vector code.

Results must not depend on the vector width, so nothing here uses fastmath and every fused
multiply-add is written out. A `raise`, a call to libm or a row stride known only at run time would
each turn a loop over lanes scalar without a word; the tests look for vector instructions.
"""
