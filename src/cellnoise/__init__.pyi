# The public names. `__init__.py` reads this list, and imports each on first use.

from .examples import example as example
from .fitting.conditions import Condition as Condition
from .fitting.readout import Readout as Readout
from .fitting.result import Fit as Fit, compare_fits as compare_fits
from .fitting.run import fit as fit
from .fitting.sheets import read_conditions as read_conditions
from .formats import load_result as load_result, save as save
from .formats.fcs.reader import read_flow as read_flow
from .formats.model_files import load as load
from .formats.tables.reader import read_table as read_table
from .formats.tracks.reader import read_tracks as read_tracks
from .kinetics.fixed_points import FixedPoint as FixedPoint, fixed_points as fixed_points
from .landscape.analysis import LandscapeAnalysis as LandscapeAnalysis, analyse_landscape as analyse_landscape
from .landscape.calibration import match_scale as match_scale
from .landscape.demo import landscape_demo as landscape_demo
from .landscape.diffusion.estimate import estimate_diffusion as estimate_diffusion
from .landscape.diffusion.result import Diffusion as Diffusion
from .landscape.growth import Growth as Growth, estimate_growth as estimate_growth
from .landscape.landscape import Landscape as Landscape
from .landscape.rates import SwitchingRates as SwitchingRates, WaitingTimes as WaitingTimes
from .landscape.relaxation.result import Relaxation as Relaxation
from .landscape.sorting import read_sorting as read_sorting
from .landscape.two_state import TwoStateFit as TwoStateFit, fit_two_state as fit_two_state
from .measurements.channel import Channel as Channel, as_channel as as_channel
from .measurements.flow import FlowSample as FlowSample
from .measurements.on_fraction import on_fraction as on_fraction
from .measurements.on_fraction_result import MeasuredOnFraction as MeasuredOnFraction
from .measurements.tracks import Tracks as Tracks
from .model.events import Division as Division, Event as Event
from .model.network import Model as Model
from .model.noise import LogNormalOU as LogNormalOU, Series as Series, Static as Static
from .plots import plot as plot
from .report.page import save_report as save_report
from .runtime.errors import (
    CellNoiseError as CellNoiseError,
    ConvergenceError as ConvergenceError,
    ModelError as ModelError,
    SimulationError as SimulationError,
)
from .runtime.version import __version__ as __version__
from .stationary.approximate.balance import detailed_balance_error as detailed_balance_error
from .stationary.distribution import Distribution as Distribution
from .stationary.start import simulate as simulate
from .stationary.steady import steady_state as steady_state
from .stationary.switching import SwitchingTimes as SwitchingTimes, switching_times as switching_times
from .sweeps.run import sweep as sweep
from .variability.autocorrelation import autocorrelation as autocorrelation
from .variability.autocorrelation_result import Autocorrelation as Autocorrelation
from .variability.cycles import cycles as cycles
from .variability.decompose import decompose_noise as decompose_noise
from .variability.measured import decompose_reporters as decompose_reporters
from .variability.response import response_times as response_times
from .variability.response_result import ResponseTimes as ResponseTimes
from .variability.result import NoiseDecomposition as NoiseDecomposition
from .variability.sensitivity import sensitivity as sensitivity
from .variability.sensitivity_result import NoiseSensitivity as NoiseSensitivity
