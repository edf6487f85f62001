"""The stationary master equation, solved on a set of states that grows until the answer is settled."""

from cellnoise.stationary.exact.chain import Chain, Solution, TooLarge, Unsupported
from cellnoise.stationary.exact.master import MasterEquation
from cellnoise.stationary.exact.seeds import Survey, surveys
from cellnoise.stationary.exact.solver import MAX_STATES, TOLERANCE, ChainSolver

__all__ = [
    "MAX_STATES",
    "TOLERANCE",
    "Chain",
    "ChainSolver",
    "MasterEquation",
    "Solution",
    "Survey",
    "TooLarge",
    "Unsupported",
    "surveys",
]
