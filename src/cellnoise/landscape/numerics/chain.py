"""The Fokker-Planck equation with growth, as a chain of hops between neighbouring bins.

Hops have the rates of Scharfetter and Gummel, which keep Pss exactly and stay sound on steep slopes. Time
advances by a Padé approximation of the exponential. That needs only tridiagonal solves and, unlike a sum
over eigenvectors, keeps its digits for cells sorted from where Pss is tiny.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack
from scipy.special import exprel

from cellnoise.landscape.numerics.terrain import Terrain, averaged
from cellnoise.runtime.checks import Floats

# e^z is near the sum of 2 Re(residue / (z − pole)): the approximant of degrees 3 and 4, of order 7.
_ABOVE, _BELOW = np.poly1d([4, 60, 360, 840]), np.poly1d([1, -16, 120, -480, 840])
_POLES = _BELOW.roots[_BELOW.roots.imag > 0]
_RESIDUES = _ABOVE(_POLES) / _BELOW.deriv()(_POLES)

_LOST = 600.0  # a head start of e^this is beyond what a float holds


class Chain:
    """Bins between `edges`, with the rates of hopping `up` and `down` over each inner edge."""

    def __init__(self, terrain: Terrain, edges: Floats) -> None:
        self.edges, self.widths, self.centres = edges, np.diff(edges), (edges[1:] + edges[:-1]) / 2
        rises = np.diff(np.interp(self.centres, terrain.y, terrain.log_density)).clip(-_LOST, _LOST)
        conductance = terrain.D / np.diff(self.centres)
        self.up = conductance / (self.widths[:-1] * exprel(-rises))
        self.down = conductance / (self.widths[1:] * exprel(rises))
        self.growth = averaged(terrain.y, terrain.growth, edges)

    @cached_property
    def diagonal(self) -> Floats:
        """Less the steady population's growth, so that numbers stay in range."""
        stay, spread = -np.append(self.up, 0) - np.append(0, self.down), self.growth - self.growth.max()
        if not spread.any():
            return np.asarray(stay)
        last = len(stay) - 1
        top = eigvalsh_tridiagonal(stay + spread, np.sqrt(self.up * self.down), "i", (last, last))
        return np.asarray(stay + spread - top[0])

    def spectrum(self, count: int) -> Floats:
        """The slowest rates of relaxation without growth.

        They are squared singular values of a bidiagonal matrix, which bisection finds to all their digits
        however high a barrier is.
        """
        hops, first = np.sqrt(np.column_stack([self.up, self.down]).ravel()), len(self.widths)
        chosen = (first, first + count - 1)
        return np.asarray(eigvalsh_tridiagonal(np.zeros(len(hops) + 1), hops, "i", chosen, tol=1e-300) ** 2)

    def steady(self) -> Floats:
        """Each bin's share of the steady growing population, by inverse iteration."""
        shifted = 1e-12 * np.abs(self.diagonal).max() - self.diagonal
        shares = self.widths
        for _ in range(12):
            before, shares = shares, lapack.dgtsv(-self.up, shifted, -self.down, shares)[3].ravel()
            shares = shares / shares.sum()
            if (np.abs(shares - before) <= 1e-6 * shares).all():
                break
        return np.asarray(shares)

    def evolve(self, shares: Floats, times: Iterable[float]) -> Iterator[Floats]:
        """The shares by start and bin, at each of the rising times."""
        now, spread = 0.0, float(np.ptp(self.growth))
        for time in times:
            while now < time:
                # Short steps first damp what is sharp in the start; later ones can grow with the time.
                longest = max(now / 2, (time - now) / 8 if now == 0 else min(now, (time - now) / 6))
                if 0 < spread * now < _LOST or (spread and not now):
                    longest = min(longest, 2 / spread)
                steps = math.ceil((time - now) / longest * (1 - 1e-12))
                shares = self._advanced(shares, (time - now) / steps)
                now = time if steps == 1 else now + (time - now) / steps
            yield shares

    def _advanced(self, shares: Floats, step: float) -> Floats:
        moved = np.zeros_like(shares)
        for pole, residue in zip(_POLES / step, _RESIDUES / step, strict=True):
            solved = lapack.zgtsv(self.up, self.diagonal - pole, self.down, shares.T)[3]
            moved += (residue * solved.T).real
        return np.asarray(moved / moved.sum(axis=1, keepdims=True))


def edges_through(low: float, high: float, bins: int, marks: Iterable[float] = ()) -> Floats:
    """Nearly even edges, with one at each mark, so that no gate or threshold cuts a bin."""
    even, half = np.linspace(low, high, bins + 1), (high - low) / bins / 2
    inside = np.unique([mark for mark in marks if low + half < mark < high - half])
    inside = inside[np.diff(inside, prepend=-np.inf) > 1e-6 * half]
    return np.union1d(even[np.abs(even[:, None] - inside).min(axis=1, initial=np.inf) >= half], inside)
