"""The linear noise approximation as a distribution: a Gaussian about each stable fixed point."""

import numpy as np

from cellnoise.kinetics.linear_noise import linearised
from cellnoise.model import Model
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError
from cellnoise.runtime.seeds import Seed, normals, resolve_seed
from cellnoise.stationary.approximate.network import Network
from cellnoise.stationary.distribution import Distribution


def linear_noise(model: Model, *, rng: Seed = None, samples: int = 100_000) -> Distribution:
    """`samples` points for each mode, with exactly its Gaussian's mean and covariance.

    The amounts are real numbers, and can be negative where counts are low. The modes' weights are unknown.
    """
    network = Network(model, "linear-noise", taper=False)
    if not network.modes:
        raise ModelError(
            "method 'linear-noise' needs a stable fixed point, and the model has none; use method 'auto'"
        )
    samples, seed = network.sample_count(samples), resolve_seed(rng)
    if samples <= 2 * len(network.axes):
        raise ModelError(f"{len(network.axes)} species need more than {samples} samples; ask for more")
    points, parts = _standard_points(seed, samples, len(network.axes)), []
    for centre in network.centres:
        noise = linearised(network.equations, centre)
        variances, axes = np.linalg.eigh(noise.covariance())
        parts.append(centre + points @ (noise.link @ axes * np.sqrt(variances.clip(0))).T)
    return Distribution(
        model.species,
        np.concatenate(parts),
        method="linear-noise",
        details={"seed": seed},
        basins=np.repeat(np.arange(len(parts)), samples),
        basin_weights_known=len(parts) == 1,
        model=model,
    )


def _standard_points(seed: int, count: int, dimensions: int) -> Floats:
    """Normal numbers, adjusted to have mean 0 and the identity as their covariance."""
    points = normals(seed, "linear noise", np.arange(count), dimensions)
    points -= points.mean(axis=1, keepdims=True)
    return np.asarray(np.linalg.solve(np.linalg.cholesky(points @ points.T / count), points).T)
