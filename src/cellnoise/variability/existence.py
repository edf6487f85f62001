"""Whether a first-order network has a stationary variance at all."""

import numpy as np

from cellnoise.kinetics.first_order import FirstOrder, Unsolvable
from cellnoise.kinetics.noise_axes import Axis, parameters_at
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.variability.fields import operator
from cellnoise.variability.grid import Grid
from cellnoise.variability.reporters import Reporters

_FAR = 20.0  # standard deviations out, where runaway growth is looked for
_MOST_NODES = 2500


class NotConverged(Unsolvable, ConvergenceError):
    """The moments did not settle; simulation may yet give a figure, or tell why there is none."""


def check_stable(
    reporters: Reporters,
    network: FirstOrder,
    axes: list[Axis],
    grid: Grid,
    drift: Floats,
    groups: list[Integers],
) -> None:
    """Second moments must decay. Growth in some environments is harmless only if it ends in time."""
    model = reporters.model
    for group in groups:
        if len(group) == 1 and (drift[..., group, group] < 0).all() and not network.can_multiply:
            continue
        block = drift[..., group[:, None], group]
        spectra = np.linalg.eigvals(block)
        growth = spectra.real.max(axis=-1)
        is_stuck = growth.min(axis=1) >= -1e-13 * np.abs(spectra).max(axis=-1).min(axis=1)
        if is_stuck.all():
            raise NotConverged(
                "the network has no single stationary state: something grows for ever, or never forgets "
                "its start"
            )
        if not network.can_multiply:
            continue
        # Being z out costs z²/4τ in the logarithm of probability for each unit of time spent there.
        points = _FAR * np.concatenate([np.eye(len(axes)), -np.eye(len(axes))])
        values = {**model.initial, **parameters_at(model, axes, list(points.T))}
        far = (
            network.changes.T
            @ network.propensities(values, (len(points),))
            @ network.embedding(model.initial)
        )
        far_growth = np.linalg.eigvals(far[:, group[:, None], group]).real.max(axis=-1)
        explodes = is_stuck.any() or (2 * far_growth > points**2 @ [0.25 / axis.tau for axis in axes]).any()
        if not explodes and growth.max() > 0:
            if grid.shape[1] > _MOST_NODES or len(group) > 1:
                raise NotConverged("it grows in some environments, and the variance may not exist")
            explodes = np.linalg.eigvalsh(operator(grid, 2 * block)).max() >= 0
        if explodes:
            raise ConvergenceError(
                f"the variance of {reporters.species} does not exist: in some environments the network "
                "multiplies faster than it decays, for long enough to dominate the average. There is no "
                "figure to give; limit the growth, or give a window to see what a finite experiment would"
            )
