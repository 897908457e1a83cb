"""LOO and WAIC from two quantities per draw and person: the score, and the person's term in the target.

LOO averages the score under importance weights exp(-term); WAIC's penalty is their covariance.
For an unweighted full-likelihood fit the two quantities are the same, and this is ArviZ's LOO.
"""

import numpy as np

LEAST_PARETO_DRAWS = 30  # ArviZ fits the tail to a fifth of them, and needs more than five


def reliable_pareto_k(n_samples: int) -> float:
    """Return the largest Pareto k that this many draws can be trusted with (Vehtari et al., 2024)."""
    return float(min(1 - 1 / np.log10(max(n_samples, 11)), 0.7))


def importance_scores(scores: np.ndarray, terms: np.ndarray, r_eff: float | None) -> np.ndarray:
    """Return the in-sample, LOO and WAIC scores and Pareto k, as four rows, of arrays (persons, draws).

    Given the draws' relative efficiency, the weights are Pareto-smoothed. Without it they are only
    truncated (Ionides, 2008), which is far quicker, and k is NaN.
    """
    n_draws, peaks = scores.shape[1], scores.max(axis=1)
    probabilities = np.exp(scores - peaks[:, None])
    in_sample = peaks + np.log(probabilities.mean(axis=1))
    penalty = np.einsum("ud,ud->u", scores - scores.mean(axis=1)[:, None], terms) / (n_draws - 1)
    weights, pareto_k = np.exp(terms.min(axis=1)[:, None] - terms), np.full(len(scores), np.nan)
    if r_eff is None:
        weights = np.minimum(weights, weights.mean(axis=1)[:, None] * np.sqrt(n_draws))
    else:
        from arviz_stats.base import array_stats

        moving = np.ptp(terms, axis=1) > 1e-8
        pareto_k[~moving] = 0.0  # such a person, as one with no answers, has no bearing on the posterior
        if moving.any():
            log_weights, fitted = array_stats.psislw(terms[moving], r_eff=r_eff)
            weights[moving], pareto_k[moving] = (
                np.exp(log_weights),
                np.nan_to_num(fitted, nan=np.inf, posinf=np.inf),
            )
    with np.errstate(divide="ignore"):
        loo = peaks + np.log(np.einsum("ud,ud->u", weights, probabilities) / weights.sum(axis=1))
    return np.array([in_sample, loo, in_sample - penalty, pareto_k])
