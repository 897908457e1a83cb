"""Whether the items can identify a model: by counting, then by the rank of the information."""

from functools import lru_cache
from math import prod

import numpy as np

from ..core.patterns import NO_COVARIATES, Patterns
from ..core.structure import Structure
from ..core.target import Target
from ..engines import choose_engine
from ..parts.assembly import assemble, count_parameters
from ..parts.priors import Priors

_MOST_FOR_RANK = 400  # larger models have many items, where counting decides
_NULL = 1e-9  # relative size of a singular value that counts as zero


def count_cells(structure: Structure, likelihood: str) -> int:
    """Return the number of free probabilities that the likelihood sees."""
    cuts = [int(c) - 1 for c in structure.n_categories] * structure.n_occasions * structure.n_waves
    if likelihood == "full":
        return prod(c + 1 for c in cuts) - 1
    return sum(cuts) + (sum(cuts) ** 2 - sum(c * c for c in cuts)) // 2


@lru_cache(maxsize=512)
def why_unidentified(structure: Structure, likelihood: str) -> str | None:
    """Return the reason, with the counts, why the model is not identified; None if it is."""
    n_parameters, n_cells = count_parameters(structure), count_cells(structure, likelihood)
    source = "the response patterns" if likelihood == "full" else "the pairs of items"
    if likelihood == "pairwise" and structure.n_variables < 2:
        return "the pairwise likelihood needs at least two items"
    if n_parameters > n_cells and not structure.continuous:
        return f"it has {n_parameters} parameters, and {source} have only {n_cells} free probabilities"
    if structure.n_factors and not _has_identified_loadings(structure):
        return f"the correlations of {structure.n_items} items do not determine the loadings of these factors"
    plain = structure.n_components == 1 and not (structure.styled or structure.traited)
    if plain or structure.continuous or (likelihood == "full" and n_cells > 50 * n_parameters):
        return None
    if n_parameters <= _MOST_FOR_RANK:
        rank = max(_information_rank(structure, likelihood, seed) for seed in range(2))
        if rank < n_parameters:
            return (
                f"it has {n_parameters} parameters, and {source} determine only {rank} combinations of them"
            )
    elif likelihood == "pairwise" and max(structure.n_categories) == 2 and structure.n_occasions == 1:
        return f"pairs of binary items cannot determine the {n_parameters} parameters of a mixture"
    return None


def _has_identified_loadings(structure: Structure) -> bool:
    """By Ledermann's bound or, for named scales, by the rank of the correlations' Jacobian."""
    n_items, n_factors = structure.n_items, structure.n_factors
    if not structure.scales:
        n_items -= len(structure.nominal)
        return n_factors < n_items and (n_items - n_factors) ** 2 >= n_items + n_factors
    alone = Structure(
        (2,) * n_items, 1, 1, "equal", "equal", n_items, 1, n_factors=n_factors, scales=structure.scales
    )
    parameters = assemble(alone, Priors())
    free, size = np.random.default_rng(0).uniform(0.2, 0.6, parameters.size), parameters.size - n_items
    steps = 1e-5 * np.eye(size, parameters.size)
    up, down = (
        [parameters.forward(point)[0].correlations.flat()[0] for point in free + side]
        for side in (steps, -steps)
    )
    return bool(np.linalg.matrix_rank(np.subtract(up, down), rtol=1e-7) == size)


def _information_rank(structure: Structure, likelihood: str, seed: int) -> int:
    """The rank of the scores of arbitrary patterns, at an arbitrary point: that of almost every point."""
    rng = np.random.default_rng(seed)
    priors = Priors(
        weights=0.3,
        means=0.7,
        log_sds=0.25,
        correlations=0.1,
        correlation_deviations=0.1,
        factor_loadings=0.5,
        factor_deviations=0.15,
        style=0.2,
        nominal=0.7,
        transitions=0.8,
    )
    parameters = assemble(structure, priors)
    free = parameters.draw_prior(rng)
    probits = np.concatenate(
        [np.r_[-0.8, np.full(c - 2, np.log(1.8 / (c - 1)))] for c in structure.n_categories]
    )
    free[-len(probits) :] = probits + rng.normal(0, 0.2, len(probits))
    sizes = np.tile(structure.n_categories, structure.n_occasions * structure.n_waves)
    codes = np.unique(rng.integers(sizes, size=(4 * len(free) + 200, len(sizes))), axis=0).astype(np.int8)
    patterns = Patterns(codes, NO_COVARIATES, np.ones(len(codes)), np.zeros(0, int))
    engine = choose_engine(likelihood, patterns, structure).with_effort(12, single=False)
    scores = np.vstack([gradients for _, gradients in Target(parameters, engine).pattern_gradients(free)])
    return int(np.linalg.matrix_rank(scores, rtol=_NULL))
