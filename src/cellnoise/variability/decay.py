"""Readouts of a linear system dx/dt = M·x at any times, for the price of about one matrix exponential.

The propagator is squared again and again, as an exponential is worked out anyway, and each power carries
the state through one octave of time in even steps. Times between steps are interpolated, to about 1e-9.
"""

from collections.abc import Callable

import numpy as np

from cellnoise.runtime.checks import Floats

_GONE = 1e-15  # of the starting state
_TINY = 1e-140  # products of smaller numbers are subnormal, which is slow


class Decay:
    """system is over (copy, row, column), start over (copy, row, any); `read` maps many states to values.

    steps: in each octave; a curve that rings needs more.
    first_step: as a share of the fastest time in the system.
    """

    def __init__(
        self, system: Floats, start: Floats, read: Callable[[Floats], Floats], steps: int, first_step: float
    ) -> None:
        from scipy.linalg import expm

        self._read, self._steps, self._state, self._size = read, steps, start, abs(start).max()
        self.fastest_rate = float(abs(system).sum(axis=-1).max())
        self._step = first_step / self.fastest_rate
        self._propagator = expm(system * self._step)
        self._octaves: list[Floats] = []  # the first two have the same step, and reach from 0 and from 1

    def at(self, times: Floats) -> Floats:
        """The values over (time, ...)."""
        from scipy.interpolate import make_interp_spline

        spans = times / (self._steps * self._step)
        octaves = np.maximum(np.frexp(spans)[1], 0)
        while len(self._octaves) <= octaves.max() and self._is_alive():
            self._extend()
        values = np.zeros((len(times), *self._octaves[0].shape[1:]))
        for octave in np.unique(octaves[octaves < len(self._octaves)]).tolist():
            places = np.ldexp(spans[octaves == octave], 1 - octave) - 1 if octave else spans[octaves == 0]
            knots = np.linspace(0, 1, self._steps + 1)
            spline = make_interp_spline(knots, self._octaves[octave], k=5, check_finite=False)
            values[octaves == octave] = spline(places)
        return values

    def _is_alive(self) -> bool:
        return not self._octaves or not abs(self._state).max() <= _GONE * self._size

    def _extend(self) -> None:
        if len(self._octaves) > 1:
            self._propagator[abs(self._propagator) < _TINY] = 0
            self._propagator = self._propagator @ self._propagator
        states = [self._state]
        for _ in range(self._steps):
            states.append(self._propagator @ states[-1])
        self._state = states[-1]
        self._octaves.append(self._read(np.array(states)))
