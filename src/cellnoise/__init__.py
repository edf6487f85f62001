"""Why genetically identical cells differ: noise, steady-state distributions, fits and switching rates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cellnoise.runtime.errors import CellNoiseError, ConvergenceError, ModelError, SimulationError
from cellnoise.runtime.version import __version__

if TYPE_CHECKING:
    from cellnoise.examples import example
    from cellnoise.fitting import Condition, Fit, Readout, compare_fits, fit
    from cellnoise.fitting.sheets import read_conditions
    from cellnoise.formats import load, load_result, save
    from cellnoise.formats.fcs import read_flow
    from cellnoise.formats.tables import read_table
    from cellnoise.formats.tracks import read_tracks
    from cellnoise.kinetics.fixed_points import FixedPoint, fixed_points
    from cellnoise.landscape.analysis import LandscapeAnalysis, analyse_landscape
    from cellnoise.landscape.calibration import match_scale
    from cellnoise.landscape.demo import landscape_demo
    from cellnoise.landscape.diffusion import estimate_diffusion
    from cellnoise.landscape.diffusion_result import Diffusion
    from cellnoise.landscape.growth import Growth, estimate_growth
    from cellnoise.landscape.landscape import Landscape
    from cellnoise.landscape.rates import SwitchingRates, WaitingTimes
    from cellnoise.landscape.relaxation import Relaxation
    from cellnoise.landscape.sorting import read_sorting
    from cellnoise.landscape.two_state import TwoStateFit, fit_two_state
    from cellnoise.measurements.channel import Channel, as_channel
    from cellnoise.measurements.flow import FlowSample
    from cellnoise.measurements.on_fraction import on_fraction
    from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
    from cellnoise.measurements.tracks import Tracks
    from cellnoise.model import Division, Event, LogNormalOU, Model, Series, Static
    from cellnoise.plots import plot
    from cellnoise.report import save_report
    from cellnoise.stationary import Distribution, SwitchingTimes, steady_state, switching_times
    from cellnoise.stationary.approximate import detailed_balance_error
    from cellnoise.stationary.start import simulate
    from cellnoise.sweeps import sweep
    from cellnoise.variability import (
        Autocorrelation,
        NoiseDecomposition,
        NoiseSensitivity,
        ResponseTimes,
        decompose_noise,
        decompose_reporters,
        response_times,
    )
    from cellnoise.variability.autocorrelation import autocorrelation
    from cellnoise.variability.sensitivity import sensitivity

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "examples": ("example",),
    "fitting": ("Condition", "Fit", "Readout", "compare_fits", "fit"),
    "fitting.sheets": ("read_conditions",),
    "formats": ("load", "load_result", "save"),
    "formats.fcs": ("read_flow",),
    "measurements.channel": ("Channel", "as_channel"),
    "measurements.flow": ("FlowSample",),
    "measurements.on_fraction": ("on_fraction",),
    "measurements.on_fraction_result": ("MeasuredOnFraction",),
    "formats.tables": ("read_table",),
    "formats.tracks": ("read_tracks",),
    "measurements.tracks": ("Tracks",),
    "kinetics": ("FixedPoint", "fixed_points"),
    "landscape.analysis": ("LandscapeAnalysis", "analyse_landscape"),
    "landscape.demo": ("landscape_demo",),
    "landscape.landscape": ("Landscape",),
    "landscape.rates": ("SwitchingRates", "WaitingTimes"),
    "landscape.relaxation": ("Relaxation",),
    "landscape.sorting": ("read_sorting",),
    "landscape.two_state": ("TwoStateFit", "fit_two_state"),
    "landscape.calibration": ("match_scale",),
    "landscape.diffusion": ("estimate_diffusion",),
    "landscape.diffusion_result": ("Diffusion",),
    "landscape.growth": ("Growth", "estimate_growth"),
    "model": ("Division", "Event", "LogNormalOU", "Model", "Series", "Static"),
    "plots": ("plot",),
    "report": ("save_report",),
    "stationary.start": ("simulate",),
    "stationary": (
        "Distribution",
        "steady_state",
        "SwitchingTimes",
        "switching_times",
    ),
    "stationary.approximate": ("detailed_balance_error",),
    "sweeps": ("sweep",),
    "variability": (
        "Autocorrelation",
        "autocorrelation",
        "NoiseSensitivity",
        "sensitivity",
        "ResponseTimes",
        "response_times",
        "NoiseDecomposition",
        "decompose_noise",
        "decompose_reporters",
    ),
}

__all__ = [
    "Autocorrelation",
    "CellNoiseError",
    "Channel",
    "Condition",
    "ConvergenceError",
    "Diffusion",
    "Distribution",
    "Division",
    "Event",
    "Fit",
    "FixedPoint",
    "FlowSample",
    "Growth",
    "Landscape",
    "LandscapeAnalysis",
    "LogNormalOU",
    "MeasuredOnFraction",
    "Model",
    "ModelError",
    "NoiseDecomposition",
    "NoiseSensitivity",
    "Readout",
    "Relaxation",
    "ResponseTimes",
    "Series",
    "SimulationError",
    "Static",
    "SwitchingRates",
    "SwitchingTimes",
    "Tracks",
    "TwoStateFit",
    "WaitingTimes",
    "__version__",
    "analyse_landscape",
    "as_channel",
    "autocorrelation",
    "compare_fits",
    "decompose_noise",
    "decompose_reporters",
    "detailed_balance_error",
    "estimate_diffusion",
    "estimate_growth",
    "example",
    "fit",
    "fit_two_state",
    "fixed_points",
    "landscape_demo",
    "load",
    "load_result",
    "match_scale",
    "on_fraction",
    "plot",
    "read_conditions",
    "read_flow",
    "read_sorting",
    "read_table",
    "read_tracks",
    "response_times",
    "save",
    "save_report",
    "sensitivity",
    "simulate",
    "steady_state",
    "sweep",
    "switching_times",
]


def __getattr__(name: str) -> Any:
    for package, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"cellnoise.{package}"), name)
    raise AttributeError(f"module 'cellnoise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
