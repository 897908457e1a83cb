"""The tables and the report of a Bayesian fit, as its methods."""


class Presentation:
    """Thin methods of `BayesianFit` over the modules that do the work."""
