"""Blocks for your own PyMC models of ordinal data. The scripts in ``models/`` show them at work."""

from .pymc.calibration import calibrate
from .pymc.correlations import correlation_matrix
from .pymc.potentials import full_potential, pairwise_potential, transition_potential
from .pymc.thresholds import ordered_thresholds

__all__ = [
    "calibrate",
    "correlation_matrix",
    "full_potential",
    "ordered_thresholds",
    "pairwise_potential",
    "transition_potential",
]
