"""Blocks for your own PyMC models of ordinal data. The scripts in ``models/`` show them at work."""

from .calibration import calibrate
from .correlations import correlation_matrix
from .potentials import full_potential, pairwise_potential
from .thresholds import ordered_thresholds

__all__ = ["calibrate", "correlation_matrix", "full_potential", "ordered_thresholds", "pairwise_potential"]
