"""Whether missing answers depend on a person's other answers, which only the full likelihood allows."""

import numpy as np
from scipy.special import ndtr

from ..core.patterns import Patterns
from ..core.structure import Structure
from .starts import normal_scores

_FALSE_ALARMS = 0.002  # of data sets whose gaps are completely at random
_HARMLESS_SHIFT = 0.5  # of a variable's mean, in standard errors
_MOST_PATTERNS = 50_000


def gaps_bias_pairs(patterns: Patterns, structure: Structure, rng: np.random.Generator) -> bool:
    """Whether, for some variable, those who left it out differ enough to move its mean, beyond chance."""
    if patterns.codes.min() >= 0:
        return False
    p_values, material = _shifts(patterns, structure, rng)
    return bool(((p_values < _FALSE_ALARMS / len(p_values)) & material).any())


def gap_p_value(patterns: Patterns, structure: Structure) -> float:
    """Test that gaps are completely at random, with Bonferroni's correction; NaN if there are none."""
    if not (n_tested := int((patterns.codes < 0).any(axis=0).sum())):
        return np.nan
    return min(float(_shifts(patterns, structure, np.random.default_rng(0))[0].min()) * n_tested, 1.0)


def _shifts(
    patterns: Patterns, structure: Structure, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each variable's p-value, and whether its gaps would move its mean.

    It is predicted from the answers that those who left it out did give. If gaps are completely at random,
    the prediction is unrelated to the gap.
    """
    some = patterns.thinned(_MOST_PATTERNS, rng)
    shares, missing = some.frequencies / some.n_persons, some.codes < 0
    scores, given, rates = normal_scores(some, structure.n_categories)[0], ~missing, shares @ missing
    scores = (scores - shares @ scores / (shares @ given + 1e-12)) * given
    weighted = scores.T * shares
    covariances = weighted @ scores / ((given.T * shares) @ given + 1e-12)
    predictions = scores @ (covariances * ((given.T * shares) @ missing))
    slopes = np.einsum("ip,pi->i", weighted, predictions) / (shares @ (given * predictions**2) + 1e-300)
    contrasts = (missing - rates) * predictions
    shifts, errors = np.abs(shares @ contrasts), np.sqrt(shares @ contrasts**2 / some.n_persons)
    material = np.abs(slopes) * shifts * np.sqrt(patterns.n_persons) > _HARMLESS_SHIFT * (1 - rates)
    return 2 * ndtr(-shifts / (errors + 1e-300)), material
