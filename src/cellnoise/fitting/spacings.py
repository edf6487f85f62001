"""Gains and backgrounds at which single molecules line up with the data's ripples.

Where the readout's noise is small, a histogram has a tooth for each count, and the likelihood has a maximum
wherever some of the model's teeth meet some of the data's. Climbing does not cross from one to the next, but
the histogram's spectrum shows the teeth's spacing and its phase their places, which leaves only the question
of which tooth is zero. The background is moved a tooth at a time to settle that.

Sampling noise has ripples too, on which a fit to a few hundred cells may settle. So a fit that shows teeth
is also compared with one in which they are blurred away.
"""

import cmath
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from cellnoise.estimation.optimiser import Minimum, Problem, minimise
from cellnoise.fitting.likelihood import BLANK, Likelihood
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_REACH = 5  # of the trial spacings, as a factor about the fitted gain
_STEP = 0.003  # between their logarithms
_SHARP = 1 / 4  # of the spacing; the width at which a free background_sd starts
_CLEAR = 1.5  # standard deviations of the power of sampling noise
_VISIBLE, _TOOTH = 1.5, 3  # the least spacing, in SDs of the tooth at this count
_UNEXPLAINED = 1.5  # a power, of which sampling noise has 1
_STAYED = 0.1  # of a move by one tooth; with less, the climb has slid back
_HOPELESS = 10  # times the lowest deviance so far
_RIVAL = 4  # in deviance; a maximum that is worse by less may lie within an interval
_SAME = 0.05  # of the gain
_BLURRED = (1 / 2, 1 / 5)  # of the gain
_SMOOTH = 1 / 2  # of the gain; a width that leaves ripples of 1%
_FAR = 50  # in deviance
_MOST_SPACINGS, _MOST_TEETH, _MOST_ROUNDS = 3, 50, 3


def respaced(likelihood: Likelihood, best: Minimum) -> Iterator[Minimum]:
    """The maxima on other teeth than those of `best`."""
    for comb in _combs(likelihood):
        for _ in range(_MOST_ROUNDS):
            found = list(comb.maxima(best))
            yield from found
            before, best = best, min([best, *found], key=lambda minimum: minimum.cost)
            if best.cost > before.cost - 1:  # else the new fit has neighbours of its own
                break


def blurred(likelihood: Likelihood, best: Minimum) -> Iterator[tuple[Problem, Minimum]]:
    """For each fitted gain that shows teeth in `best`, fits without them, each with the problem it solves."""
    for comb in _combs(likelihood):
        yield from comb.blurred(best)


def _combs(likelihood: Likelihood) -> Iterator["_Comb"]:
    everywhere = list(likelihood.marginals)
    gains, backgrounds = (_unknowns_of(likelihood, key, everywhere) for key in ("gain", "background"))
    for owner in dict.fromkeys(likelihood.unknowns.each[at].condition for at in gains or backgrounds):
        yield _Comb(likelihood, [owner] if owner else everywhere)


class _Comb:
    """The teeth of samples that share a gain."""

    def __init__(self, likelihood: Likelihood, labels: list[str]) -> None:
        self._likelihood, self._labels, self._unknowns = likelihood, labels, likelihood.unknowns.each
        self._gains = _unknowns_of(likelihood, "gain", labels)
        self._backgrounds = _unknowns_of(likelihood, "background", labels)
        self._widths = _unknowns_of(likelihood, "background_sd", labels)
        # Without a blank to fix it, a free width grows to cover teeth that the fit has missed.
        self._may_narrow = bool(self._widths) and BLANK not in likelihood.samples
        # Each background moves by itself, and then all do together.
        self._walks = [[at] for at in self._backgrounds] + [self._backgrounds] * (len(self._backgrounds) > 1)

    def maxima(self, best: Minimum) -> Iterator[Minimum]:
        lowest = best.cost
        for spacing in self._spacings(best.point):
            leader = self._climbed(self._aligned(best.point, spacing))
            if not leader or leader.cost > _HOPELESS * lowest:
                continue
            yield leader
            for moving in self._walks:
                for reached in self._walk(leader, moving):
                    leader = min(leader, reached, key=lambda minimum: minimum.cost)
                    yield reached
            lowest = min(lowest, leader.cost)

    def blurred(self, best: Minimum) -> Iterator[tuple[Problem, Minimum]]:
        """The best with a half or a fifth of the gain, and the best whose free width hides the teeth."""
        problem, gain = self._likelihood.problem, self._shown(best.point, self._labels[0], "gain")
        if not (self._gains and self._is_visible(best.point, np.array(gain))):
            return
        fits = [best]
        with suppress(CellNoiseError):
            for share in _BLURRED:
                point = fits[-1].point.copy()
                for at in self._gains + self._widths:
                    point[at] = self._unknowns[at].coordinate(share * gain)
                fits.append(minimise(problem, point, held=self._gains))
                if fits[-1].cost > best.cost + _FAR:
                    break
            held = min(fits[1:], key=lambda minimum: minimum.cost)
            yield problem, held._replace(jacobian=problem.linearised(held.point)[1])
        if self._may_narrow:  # else its profiles would narrow the width again, and end on the next ripple
            smooth = Problem(
                lambda at: problem.residuals(self._widened(at, _SMOOTH)), problem.low, problem.high
            )
            with suppress(CellNoiseError):
                yield smooth, minimise(smooth, self._widened(best.point, 1))

    def _widened(self, point: Floats, share: float) -> Floats:
        """With each width at least this share of the gain."""
        moved = point.copy()
        for at in self._widths:
            one = self._unknowns[at]
            gain = self._shown(point, one.condition or self._labels[0], "gain")
            moved[at] = max(point[at], one.coordinate(share * gain))
        return moved

    def _is_visible(self, point: Floats, spacings: Floats, *, narrowed: bool = False) -> Any:
        """Where the readout blurs the first few teeth away, any power comes from broad modes."""
        sd, cv = (self._shown(point, self._labels[0], key) for key in ("background_sd", "cv"))
        widths = np.minimum(sd, _SHARP * spacings) if narrowed else sd
        return spacings > _VISIBLE * np.hypot(widths, _TOOTH * cv * spacings)

    def _ratios(self, gain: float) -> Floats:
        """To the fitted gain. A smooth fit's may be anything, so they also span what the bins can show."""
        if not self._gains:
            return np.ones(1)
        ends = [gain / _REACH, gain * _REACH]
        for edges in (self._likelihood.samples[label].edges for label in self._labels):
            if self._may_narrow and len(edges) > 1:
                ends += [2 * np.median(np.diff(edges)), np.ptp(edges) / 4]
        first, last = (round(math.log(end / gain) / _STEP) for end in (min(ends), max(ends)))
        return np.asarray(np.exp(_STEP * np.arange(first, last + 1)))

    def _spacings(self, point: Floats) -> list[float]:
        """The strongest that the data show, of those that the fit has or leaves unexplained."""
        ratios = self._ratios(gain := self._shown(point, self._labels[0], "gain"))
        spacings = gain * ratios
        cells = sum(self._likelihood.samples[label].cells for label in self._labels)
        waves = np.array([self._waves(point, label, spacings) for label in self._labels])
        power, unexplained = (np.abs(waves) ** 2).sum(axis=0).T / cells
        is_open = (unexplained > _UNEXPLAINED) | (np.abs(ratios - 1) < _SAME)
        is_visible = self._is_visible(point, spacings)
        if self._may_narrow:
            is_visible |= self._is_visible(point, spacings, narrowed=True) & (unexplained > _UNEXPLAINED)
        around = np.pad(power, 1, constant_values=np.inf if self._gains else 0)
        is_top = (power > around[:-2]) & (power >= around[2:])
        is_clear = power > 1 + _CLEAR / math.sqrt(len(self._labels))
        tops = np.flatnonzero(is_top & is_visible & is_open & is_clear)
        tops = tops[np.argsort(-around[1 + tops])][:_MOST_SPACINGS]
        # Faint teeth give no clear peak, yet part maxima that are nearly as good as each other.
        own = np.abs(ratios - 1).argmin()
        if is_visible[own] and self._backgrounds and not (np.abs(ratios[tops] - 1) < _SAME).any():
            tops = np.append(tops, own)
        return list(spacings[tops].tolist())

    def _aligned(self, point: Floats, spacing: float) -> Floats:
        """With this gain, teeth that show, and each background on a tooth."""
        moved = point.copy()
        for at in self._gains:
            moved[at] = self._unknowns[at].coordinate(spacing)
        for at in self._widths * self._may_narrow:
            moved[at] = min(point[at], self._unknowns[at].coordinate(_SHARP * spacing))
        for at in self._backgrounds:
            one = self._unknowns[at]
            labels = [one.condition] if one.condition else self._labels
            wave = sum(self._waves(point, label, np.array([spacing]))[0, 0] for label in labels)
            moved[at] = one.coordinate(one.value(point[at]) + spacing * cmath.phase(wave) / math.tau)
        return self._zeroed(moved) if self._may_narrow and self._backgrounds else moved

    def _zeroed(self, point: Floats) -> Floats:
        """With the best tooth as zero, since from any other a free width would blur the teeth again."""
        with suppress(CellNoiseError):
            best = self._followed(point)
            for side in (-1, 1):
                for _ in range(_MOST_TEETH):
                    reached = self._followed(self._shifted(best.point, self._backgrounds, side))
                    if reached.cost >= best.cost:
                        break
                    best, point = reached, reached.point
        return point

    def _shifted(self, point: Floats, moving: list[int], teeth: int) -> Floats:
        moved = point.copy()
        for at in moving:
            one = self._unknowns[at]
            gain = self._shown(point, one.condition or self._labels[0], "gain")
            moved[at] = one.coordinate(one.value(point[at]) + teeth * gain)
        return moved

    def _walk(self, start: Minimum, moving: list[int]) -> Iterator[Minimum]:
        """Backgrounds moved a tooth at a time to either side, for as long as they stay and fit well."""
        for side in (-1, 1):
            last = start
            for _ in range(_MOST_TEETH):
                point = self._shifted(last.point, moving, side)
                reached, move = self._climbed(point), (point - last.point)[moving]
                if not reached:
                    break
                yield reached  # even if it slid back, since it may have another gain by now
                has_slid = (reached.point - last.point)[moving] @ move <= _STAYED * move @ move
                if has_slid or reached.cost > min(last.cost, start.cost) + _RIVAL:
                    break
                last = reached

    def _climbed(self, start: Floats) -> Minimum | None:
        """The maximum reached by holding the teeth in place until the other unknowns have followed."""
        try:
            return minimise(self._likelihood.problem, self._followed(start).point)
        except CellNoiseError:
            return None

    def _followed(self, start: Floats) -> Minimum:
        held = self._gains + self._backgrounds + self._widths * self._may_narrow
        return minimise(self._likelihood.problem, start, held=held)

    def _waves(self, point: Floats, label: str, spacings: Floats) -> Any:
        """The Fourier transform of a sample's cells and of the fit's misses, from the background."""
        sample = self._likelihood.samples[label]
        turns = (sample.edges - self._shown(point, label, "background")) / spacings[:, None]
        each_bin = np.exp(1j * np.pi * (turns[:, 1:] + turns[:, :-1])) * np.sinc(np.diff(turns))
        excess = sample.observed - sample.cells * self._likelihood.chances(point, label)
        return each_bin @ np.column_stack([sample.observed, excess])[1:-1]

    def _shown(self, point: Floats, label: str, key: str) -> float:
        return self._likelihood.values(point, label)[self._likelihood.readout_names[key]]


def _unknowns_of(likelihood: Likelihood, key: str, labels: list[str]) -> list[int]:
    """The places of the unknowns that give these samples one of the readout's parameters."""
    name, unknowns = likelihood.readout_names.get(key), likelihood.unknowns.each
    return [at for at, one in enumerate(unknowns) if one.name == name and one.condition in (None, *labels)]
