"""From molecules to light: fluorescence = gain·(n·factor + shift) + background.

The shift is the Gaussian convolution of "Computation of Steady-State Probability Distributions in Stochastic
Models of Cellular Networks", the factor is log-normal with mean 1, and the background is a mixture of
Gaussians. Given n·factor, the fluorescence is then a mixture of Gaussians too.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from cellnoise.estimation.histograms import histogram
from cellnoise.estimation.mixtures import Mixture, fit_mixture
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located

WIDTHS = ("background_sd", "sigma", "sigma_off", "sigma_on", "cv")

_NEARLY_GAUSSIAN = 0.02  # a log-normal factor with a smaller CV
_LEVELS_IN_AN_SD, _BLUR = 4, 0.7  # the factor's grid, and the Gaussian that fills its gaps, in steps
_STRAYS = 0.002  # of a blank, at each end


class Readout:
    """How a cell's molecules become its fluorescence. Name any of its numbers in `free` to fit it.

    gain: fluorescence for each molecule.
    background, background_sd: the mean and SD of a cell without molecules. `background` can be a blank
        sample instead, which gives the shape, and is fitted along with the others for the mean and SD.
    sigma: extrinsic noise as a Gaussian shift, in molecules. A pair gives `sigma_off` and `sigma_on`.
    border: the fluorescence that parts OFF from ON, for a pair; by default the valley in the data.
    cv: extrinsic noise as a log-normal factor on the signal, such as cell size gives.
    """

    def __init__(
        self,
        gain: float = 1.0,
        *,
        background: Any = 0.0,
        background_sd: float = 0.0,
        sigma: float | Sequence[float] = 0.0,
        border: float | None = None,
        cv: float = 0.0,
    ) -> None:
        self.blank: Channel | None = None
        self._shape = Mixture(np.ones(1), np.zeros(1), np.ones(1))
        if not np.isscalar(background):
            if background_sd:
                raise CellNoiseError("a blank sample gives the background's SD; leave background_sd out")
            with located("the blank"):
                self.blank = as_channel(background)
                self._shape, background, background_sd = _standardised(self.blank)
        sigmas = np.atleast_1d(checks.numbers("sigma", sigma))
        if sigmas.shape not in ((1,), (2,)):
            raise CellNoiseError("sigma must be one width, or two: that of OFF cells and that of ON cells")
        if border is not None and len(sigmas) == 1:
            raise CellNoiseError("a border needs a width on each side, as in sigma=(1, 3)")
        self.border = None if border is None else checks.number("border", border)
        names = ("sigma",) if len(sigmas) == 1 else ("sigma_off", "sigma_on")
        widths = {"background_sd": background_sd, **dict(zip(names, sigmas, strict=True)), "cv": cv}
        self.parameters = {
            "gain": checks.positive("gain", gain),
            "background": checks.number("background", background),
            **{name: checks.number(name, value, at_least=0) for name, value in widths.items()},
        }

    def below(self, edges: Floats, counts: Floats, values: Mapping[str, float], border: float) -> Floats:
        """The chance that a cell shines less than each edge, at [count, edge], with these `parameters`."""
        if "sigma" in values:
            return self._below(edges, counts, values, values["sigma"])
        # The count on the border is shared between the modes, so that the result has no jumps.
        on = (counts + 0.5 - (border - values["background"]) / values["gain"]).clip(0, 1)
        table = np.zeros((len(counts), len(edges)))
        for shares, sigma in ((1 - on, values["sigma_off"]), (on, values["sigma_on"])):
            if (some := shares > 0).any():
                table[some] += shares[some, None] * self._below(edges, counts[some], values, sigma)
        return table

    def __repr__(self) -> str:
        return f"<Readout: {', '.join(f'{name}={value:.4g}' for name, value in self.parameters.items())}>"

    def _below(self, edges: Floats, counts: Floats, values: Mapping[str, float], sigma: float) -> Floats:
        gain, cv, sd = values["gain"], values["cv"], values["background_sd"]
        levels, blur, spread = (counts, cv, None) if cv < _NEARLY_GAUSSIAN else _levels(counts, cv)
        gaps = edges - values["background"] - gain * levels[:, None]
        variances = gain**2 * (sigma**2 + (blur * levels[:, None]) ** 2) + 1e-200
        table: Any = sum(
            weight * ndtr((gaps - sd * mean) / np.sqrt(variances + (sd * width) ** 2))
            for weight, mean, width in zip(*self._shape[:3], strict=True)
        )
        return np.asarray(table if spread is None else spread @ table)


def _levels(counts: Floats, cv: float) -> tuple[Floats, float, csr_array]:
    """A grid for count·factor, the CV left for a Gaussian about each level, and each count's weights."""
    whole = math.sqrt(math.log1p(cv**2))
    step = min(whole, 0.4) / _LEVELS_IN_AN_SD
    blur = _BLUR * step
    width = math.sqrt(whole**2 - math.log1p(blur**2))
    centres = np.log(np.maximum(counts, 1)) - width**2 / 2
    reach = math.ceil(6.5 * width / step)
    near = np.rint(centres / step).astype(np.int64)[:, None] + np.arange(-reach, reach + 1)
    weights = np.exp(-(((step * near - centres[:, None]) / width) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    levels = np.append(0, np.exp(step * np.arange(near.min(), near.max() + 1)))
    places = (near - near.min() + 1) * (counts > 0)[:, None]
    rows = np.arange(0, near.size + 1, near.shape[1])
    return levels, blur, csr_array((weights.ravel(), places.ravel(), rows), (len(counts), len(levels)))


def _standardised(blank: Channel) -> tuple[Mixture, float, float]:
    """The blank's shape with mean 0 and SD 1, and its mean and SD."""
    if not len(blank):
        raise CellNoiseError("it has no events; check the file and the gates")
    low, high = np.quantile(blank.values, [_STRAYS, 1 - _STRAYS])
    found = fit_mixture(histogram(blank.values, max(blank.lower, low), min(blank.upper, high)), most=4)
    mean = float(found.weights @ found.means)
    sd = math.sqrt(found.weights @ ((found.means - mean) ** 2 + found.sigmas**2))
    return Mixture(found.weights, (found.means - mean) / sd, found.sigmas / sd), mean, sd
