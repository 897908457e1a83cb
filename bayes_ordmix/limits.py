"""Sizes past which the package refuses at once, rather than run out of memory or time."""

MAX_VARIABLES = 200  # items × occasions
MAX_CATEGORIES = 30
MAX_COMPONENTS = 16
MAX_FACTORS = 20
MAX_PARAMETERS = 8_000  # the curvature is a dense square matrix of this side
MAX_STORED_VALUES = 200_000_000  # draws × reported quantities: 1.6 GB
