"""Plots of a fit. Each draws on ``ax=``, or on a new figure of a fitting size, and returns the axes."""

from .checks import bivariate_residuals, certainty, item_checks
from .choice import selection
from .classes import correlations, factor_loadings, profiles, response_probabilities, separation, trajectories
from .flows import flows
from .reduced import loadings, persons

__all__ = [
    "bivariate_residuals",
    "certainty",
    "correlations",
    "factor_loadings",
    "flows",
    "item_checks",
    "loadings",
    "persons",
    "profiles",
    "response_probabilities",
    "selection",
    "separation",
    "trajectories",
]
