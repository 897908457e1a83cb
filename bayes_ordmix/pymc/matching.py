"""Find where a graph gives about the mixture that is wanted, whatever its own parameters are."""

from dataclasses import replace

import numpy as np

from ..core.correlations import Dense, as_pairs
from ..core.mixture import Mixture
from ..core.parameterization import Moments, NoMixtureError, Parameterization
from ..core.patterns import Patterns
from ..core.standard import Standard
from ..core.structure import Structure
from ..inference.modes import ascend
from ..parts.markov import TYPICAL_TRAIT
from ..parts.style import TYPICAL_STYLE

_JITTER = 0.1  # leaves the saddle at which a product of two parameters starts
_STEPS = 150


def mixture_of(moments: Moments, structure: Structure) -> Mixture:
    """Return the mixture that has these moments."""
    sizes = moments.members.sum(axis=0)
    weights, pairs = (sizes + 0.02 * sizes.mean()) / (1.02 * sizes.sum()), np.zeros((len(sizes), 0))
    if structure.correlated:
        scatters = moments.scatters + 0.3 * moments.scatters.mean(axis=0)
        pairs = as_pairs(scatters + np.eye(structure.n_variables) * (0.05 * scatters + 1.0))
    fields = weights, moments.means, np.sqrt(moments.variances), Dense(pairs), moments.probits
    shares = moments.members / (
        moments.patterns.frequencies[:, None] + 1e-300
    )  # by person, so that cells start apart
    return Mixture(structure.n_cuts, *fields, None, np.log(0.98 * shares + 0.02 * weights))


def matching_point(
    graph: Parameterization, start: np.ndarray, wanted: Mixture, patterns: Patterns
) -> np.ndarray:
    """Maximise the prior less the distance to `wanted`, as if its classes' members had been seen."""
    goal, shares = Standard.of(replace(wanted, style=None, trait=None)), np.exp(wanted.log_weights)
    members = patterns.frequencies[:, None] * shares
    sizes = members.sum(axis=0)
    by_edge = 0.5 * sizes[:, None, None] * np.exp(-0.25 * goal.edges**2)  # about an edge's information

    def closeness(free: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            mixture, state = graph.forward(free, patterns.covariates)
        except NoMixtureError:
            return -np.inf, np.zeros_like(free)
        style, trait, mixture = mixture.style, mixture.trait, replace(mixture, style=None, trait=None)
        at = Standard.of(mixture)
        edges, pairs = goal.edges - at.edges, goal.correlations - at.correlations
        persons = members if len(at.log_weights) > 1 else sizes[None]
        slopes = Standard(persons, (by_edge * edges)[None], (sizes[:, None] * pairs)[None])
        value = np.sum(persons * at.log_weights) - 0.5 * (
            np.sum(slopes.edges * edges) + np.sum(slopes[2] * pairs)
        )
        pulled = at.pull(mixture, slopes)
        if style is not None:
            gap = (TYPICAL_STYLE if wanted.style is None else wanted.style) - style
            value, pulled.style = value - 0.5 * sizes.sum() * gap @ gap, sizes.sum() * gap[None]
        if trait is not None:
            gap = (TYPICAL_TRAIT if wanted.trait is None else wanted.trait) - trait
            value, pulled.trait = value - 0.5 * sizes.sum() * gap @ gap, sizes.sum() * gap[None]
        prior, gradient = graph.add_prior(state, pulled, False)
        return prior + value, gradient

    jittered = start + np.random.default_rng(0).normal(0, _JITTER, len(start))
    start = jittered if np.isfinite(closeness(jittered)[0]) else start
    return ascend(closeness, start, np.eye(len(start)) / np.sqrt(sizes.mean()), _STEPS, 0.3)[0]
