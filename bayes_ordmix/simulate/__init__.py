"""Ordinal data from known mixtures, and the tools to judge estimates against them."""

from bayes_ordmix.simulate.agreement import adjusted_rand_index, match_components
from bayes_ordmix.simulate.geometry import appendix_c_mixture, equal_kl_mixture
from bayes_ordmix.simulate.mixture import Mixture
from bayes_ordmix.simulate.simulation import Simulation
from bayes_ordmix.simulate.three_way import three_way_mixture
from bayes_ordmix.simulate.transitions import transition_panel
from bayes_ordmix.simulate.two_way import from_mixture, ordinal_mixture

__all__ = [
    "Mixture",
    "Simulation",
    "adjusted_rand_index",
    "appendix_c_mixture",
    "equal_kl_mixture",
    "from_mixture",
    "match_components",
    "ordinal_mixture",
    "three_way_mixture",
    "transition_panel",
]
