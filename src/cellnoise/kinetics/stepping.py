"""Steps of SciPy's solvers across a stretch in which the rate equations are smooth."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cellnoise.kinetics.rates import RateEquations
from cellnoise.runtime.checks import Floats

_SPARSE_FROM = 300  # species
_EXPLICIT_STEPS = 20
_REVIEW_STEPS = 200


class Stretch:
    """One run of a solver from `start` to `end`. `parameters` gives the values that differ from the model's.

    The solver's own clock starts at 0, so its first steps can be finer than floats are at `start`.
    """

    def __init__(
        self,
        equations: RateEquations,
        parameters: Callable[[float], Mapping[str, float]],
        state: Floats,
        start: float,
        end: float,
        tolerances: tuple[float, Floats],
    ) -> None:
        self.time, self.state, self.end = start, state, end
        self.undefined: tuple[float, Floats] | None = None  # where a step met a rate that is not finite
        self.spent = False  # whether a fresh start is needed to go further
        self._equations, self._parameters, self._start = equations, parameters, start
        self._options: dict[str, Any] = dict(zip(("rtol", "atol"), tolerances, strict=True))
        self._steps, self._stiff = 0, len(state) >= _SPARSE_FROM
        self._interpolant: Any = None
        # A multistep solver is slow to get going, which would tell on the many short stretches of a series.
        self._explicit = (end - start) * abs(self._jacobian(0.0, state)).sum(axis=0).max() < 1
        self._solver = self._started(0.0, state)

    def step(self) -> bool:
        """Take one step, and say whether that worked."""
        if self._explicit and self._steps == _EXPLICIT_STEPS:
            self._explicit = False
            self._solver = self._started(self._solver.t, self._solver.y)
        elif not self._stiff and self._steps % _REVIEW_STEPS == _REVIEW_STEPS - 1 and self._held_back():
            self._stiff = True
            self._solver = self._started(self._solver.t, self.state)
        solver = self._solver
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a failure is in the status as well
            try:
                solver.step()
            except ValueError:  # SciPy's linear algebra met an overflow
                return False
        if solver.status == "failed" and not self._stiff and not self.undefined:
            # LSODA starts out as if nothing were stiff, which can fail when a fast reaction is in balance.
            self._explicit, self._stiff = False, True
            self._solver = self._started(solver.t, self.state)
            return self.step()
        if solver.status == "failed" or self.undefined:
            return False
        self._steps += 1
        self._interpolant = None
        finished = solver.status == "finished"
        self.time = self.end if finished else min(self._start + solver.t, self.end)
        self.state = solver.y.copy()
        self.spent = finished or solver.step_size < 1e-10 * solver.t
        return True

    def states(self, times: Floats) -> Floats:
        """The states, by species and time, within the last step."""
        self._interpolant = self._interpolant or self._solver.dense_output()
        own = np.clip(times - self._start, self._solver.t_old, self._solver.t)
        return np.where(times >= self.time, self.state[:, None], self._interpolant(own))

    def _held_back(self) -> bool:
        """Whether LSODA has yet to notice stiffness that limits its steps; a perfect balance hides it."""
        solver = self._solver
        fastest = np.abs(self._jacobian(solver.t, self.state).diagonal()).max()
        return bool(solver.njev == 0 and solver.step_size * fastest > 0.25)

    def _started(self, elapsed: float, state: Floats) -> Any:
        from scipy.integrate import BDF, LSODA, RK45

        length = self.end - self._start
        if self._explicit:
            return RK45(self._drift, elapsed, state, length, first_step=length, **self._options)
        solver: Any = BDF if self._stiff else LSODA
        return solver(self._drift, elapsed, state, length, jac=self._jacobian, **self._options)

    def _arguments(self, elapsed: float, state: Floats) -> tuple[Floats, Mapping[str, float], float]:
        time = min(self._start + elapsed, self.end)
        return np.maximum(state, 0), self._parameters(time), time

    def _drift(self, elapsed: float, state: Floats) -> Floats:
        amounts, parameters, time = self._arguments(elapsed, state)
        drift = self._equations.drift(amounts, parameters, time)
        if elapsed < 1e-6 * time and (behind := elapsed - (time - self._start)):
            # On this scale the clock moves in stairs, which the solver would try to resolve.
            other = math.nextafter(time, math.copysign(math.inf, behind))
            if self._start <= other <= self.end:
                drift += behind / (other - time) * (self._equations.drift(amounts, parameters, other) - drift)
        if np.isfinite(drift).all():
            return drift
        self.undefined = self.undefined or (time, amounts)
        return np.zeros_like(drift)

    def _jacobian(self, elapsed: float, state: Floats) -> Any:
        if len(state) < _SPARSE_FROM:
            matrix = self._equations.jacobian(*self._arguments(elapsed, state))
            return np.where(np.isfinite(matrix), matrix, 0)
        sparse = self._equations.sparse_jacobian(*self._arguments(elapsed, state))
        sparse.data[~np.isfinite(sparse.data)] = 0
        return sparse
