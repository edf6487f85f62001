"""The two approximate noise decompositions, which are used only when asked for by name."""

from cellnoise.variability.langevin import langevin_theory
from cellnoise.variability.reporters import Reporters
from cellnoise.variability.result import Figures, NoiseDecomposition
from cellnoise.variability.ucna import ucna_moments


def decompose_by_langevin(reporters: Reporters) -> NoiseDecomposition:
    """Any network about its one stable fixed point. The mean is never shifted."""
    mean, intrinsic, extrinsic = langevin_theory(reporters)
    return _decomposition(reporters.species, "langevin", mean, intrinsic.variance, extrinsic.variance)


def decompose_by_ucna(reporters: Reporters) -> NoiseDecomposition:
    """One species with one fluctuating rate of its own, which can shift its mean."""
    return _decomposition(reporters.species, "ucna", *ucna_moments(reporters))


def _decomposition(
    species: str, method: str, mean: float, intrinsic: float, extrinsic: float
) -> NoiseDecomposition:
    squared = Figures(
        mean, *(variance / mean**2 for variance in (intrinsic, extrinsic, intrinsic + extrinsic))
    )
    return NoiseDecomposition(species, squared, Figures(0.0, 0.0, 0.0, 0.0), method)
