"""An outcome's mean in each class, corrected for misclassification.

If the outcome is independent of the answers within a class, its mean given the answers is
Σₖ P(k | answers) μₖ. Regressing it on the class probabilities therefore estimates μ without the bias of
assigning persons to classes; this is the BCH correction with proportional assignment.

An outcome that follows the answers within classes too, such as their total, would be extrapolated to
means that nobody has. Where the data show that, the answers' deviations from their class means join the
regression. For a sum of the items, μ is then the probability-weighted mean, as it should be.

The regression's errors have mean zero given the answers, so its sampling variance and the variance of its
coefficients over posterior draws of the classes add up.
"""

import numpy as np
from scipy.special import fdtrc

from ..core.draws import spread_out
from ..core.patterns import row_frequencies, weighting_effect
from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from ..errors import InputError
from ..parallel import thread_map
from ..scoring.patterns import PatternScorer
from .mixture_fit import MixtureFit
from .subsample import subsample

_DRAWS = 200
_MOST_PERSONS_PER_DRAW = 5_000  # enough to tell how far a draw moves the estimates
_LEAST_INFORMATION = 1e-8  # about a class or contrast, relative to the best known
_FALSE_ALARMS = 0.001  # the answers cost precision, so they join only on strong evidence
_PERSONS_PER_REGRESSOR = 10


def class_means(fit: MixtureFit, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the means (K, columns), each column's covariance (columns, K, K) and the degrees of freedom."""
    used, size = fit.data.take(rows), fit.n_components
    scorer, weights = _scorer(fit, used), row_frequencies(used)
    probabilities = scorer.predict(0)[1]
    if np.linalg.matrix_rank((probabilities.T * weights) @ probabilities, rtol=_LEAST_INFORMATION) < size:
        raise InputError(
            "The persons whose outcome is known do not tell the classes apart. Use fewer components."
        )
    n_effective = weights.sum() / weighting_effect(used)
    answers = _leading_scores(used, weights, int(n_effective / _PERSONS_PER_REGRESSOR))
    if not _adds_to_classes(answers, probabilities, weights, values, n_effective):
        answers = answers[:, :0]

    regressors, memberships = _regressors(probabilities, answers, weights)
    influence = _projection(regressors, weights)
    coefficients, units, sampling = influence @ values, SamplingUnits(fit.data, rows), []
    for column, slopes in zip(values.T, coefficients.T, strict=True):
        explained = answers @ slopes[size:]  # whose class means are estimates too
        by_answers = memberships * (explained - (memberships @ explained)[:, None])
        sampling.append(units.covariance(influence[:size] * (column - regressors @ slopes) + by_answers))

    some, few = subsample(used, _MOST_PERSONS_PER_DRAW)
    if few is not used:
        scorer, weights, values, answers = (
            _scorer(fit, few),
            row_frequencies(few),
            values[some],
            answers[some],
        )

    def under(draw: int) -> np.ndarray:
        drawn = scorer.classify(fit.mixtures.at(draw))[1][scorer.patterns.pattern_of_row]
        return _projection(_regressors(drawn, answers, weights)[0], weights)[:size] @ values

    moved = np.array(thread_map(under, spread_out(len(fit.mixtures), _DRAWS), fit.cores))
    moved -= moved.mean(axis=0)
    covariances = np.array(sampling) + np.einsum("dkc,djc->ckj", moved, moved) / len(moved)
    return coefficients[:size], covariances, units.degrees


def _scorer(fit: MixtureFit, data: OrdinalData) -> PatternScorer:
    """Classify by the answers alone: covariates may bear on the outcome directly, or be the outcome."""
    return fit._scorer(data.codes, np.zeros((len(data.codes), 0)))


def _leading_scores(data: OrdinalData, weights: np.ndarray, most: int) -> np.ndarray:
    """Return the principal components of the numeric codes; a gap counts as the variable's mean."""
    codes = data.values()
    given = ~np.isnan(codes)
    codes[~given] = 0.0
    codes = (codes - weights @ codes / np.maximum(weights @ given, 1e-300)) * given
    variances, axes = np.linalg.eigh((codes.T * weights) @ codes / weights.sum())
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1][:most]
    return codes @ (axes[:, kept] / np.sqrt(variances[kept]))


def _regressors(
    probabilities: np.ndarray, answers: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities beside the answers' deviations, and the weights of each class's mean."""
    memberships = probabilities.T * weights
    memberships /= memberships.sum(axis=1, keepdims=True) + 1e-300
    return np.hstack([probabilities, answers - probabilities @ (memberships @ answers)]), memberships


def _projection(regressors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the matrix that takes outcomes to their weighted least squares coefficients."""
    weighted = regressors.T * weights
    return np.linalg.pinv(weighted @ regressors, hermitian=True) @ weighted


def _adds_to_classes(
    answers: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    n_effective: float,
) -> bool:
    """Whether the answers predict some column beyond the class probabilities, by an F test."""
    added, left = answers.shape[1], n_effective - answers.shape[1] - probabilities.shape[1]
    if not added or left < 1:
        return False
    without, with_them = (
        weights @ (values - regressors @ (_projection(regressors, weights) @ values)) ** 2
        for regressors in (probabilities, np.hstack([probabilities, answers]))
    )
    ratios = (without - with_them).clip(0) / added / (with_them / left + 1e-300)
    return bool(fdtrc(added, left, ratios).min() < _FALSE_ALARMS / values.shape[1])
