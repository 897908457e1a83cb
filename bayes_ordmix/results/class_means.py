"""An outcome's mean in each class, corrected for misclassification.

If the outcome is independent of the answers within a class, its mean given the answers is
Σₖ P(k | answers) μₖ. Regressing it on the class probabilities therefore estimates μ without the bias of
assigning persons to classes; this is the BCH correction with proportional assignment. Confounders join the
regression, and the probabilities are then conditional on them too.

An outcome that follows the answers within classes too, such as their total, would be extrapolated to
means that nobody has. Where the data show that, the answers' deviations from their class means join the
regression. For a sum of the items, μ is then the probability-weighted mean, as it should be.

The regression's errors have mean zero given the answers, so its sampling variance and the variance of its
coefficients over posterior draws of the classes add up.
"""

from typing import Any

import numpy as np
from scipy.special import fdtrc

from ..data.design import weighting_effect
from ..data.incomplete import principal_scores
from ..data.sampling_units import SamplingUnits
from .classification import Classification
from .predictors import ClassLogit

_FALSE_ALARMS = 0.001  # the answers cost precision, so they join only on strong evidence
_PERSONS_PER_REGRESSOR = 10


def class_means(
    classes: Classification, values: np.ndarray, adjust: Any
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the means (K, columns), their covariance (K, columns, K, columns) and the degrees of freedom."""
    weights, size, some = classes.weights, len(classes.shares), classes.some
    probabilities, confounders = classes.probabilities, np.zeros((len(values), 0))
    drawn = [(each, confounders[some]) for each, _ in classes.drawn]
    if adjust is not None:
        logit = ClassLogit(classes, adjust)
        probabilities, confounders = logit.posterior(
            logit.values, probabilities / classes.shares, slice(None)
        )
        noise = np.random.default_rng(0).multivariate_normal(
            0 * logit.values, logit.sampling, len(drawn), method="eigh", check_valid="ignore"
        )
        pairs = zip(logit.moved() + noise, classes.drawn, strict=True)
        drawn = [logit.posterior(moved, each / shares, some) for moved, (each, shares) in pairs]
    centre, n_effective = (
        weights @ confounders / weights.sum(),
        weights.sum() / weighting_effect(classes.data),
    )
    confounders = confounders - centre
    answers = principal_scores(classes.data.values(), weights, int(n_effective / _PERSONS_PER_REGRESSOR))
    if not _adds(answers, np.hstack([probabilities, confounders]), weights, values, n_effective):
        answers = answers[:, :0]

    regressors, memberships = _regressors(probabilities, answers, confounders, weights)
    influence = _projection(regressors, weights)
    coefficients, units, contributions = influence @ values, SamplingUnits(classes.fit.data, classes.rows), []
    for column, slopes in zip(values.T, coefficients.T, strict=True):
        by_answer, by_confounder = np.split(slopes[size:], [answers.shape[1]])
        explained = answers @ by_answer  # whose class means are estimates too, as is the confounders' mean
        by_means = (
            memberships * (explained - (memberships @ explained)[:, None])
            + weights * (confounders @ by_confounder) / weights.sum()
        )
        contributions.append(influence[:size] * (column - regressors @ slopes) + by_means)
    sampling = units.covariance(np.stack(contributions, axis=1).reshape(-1, len(values)))

    def under(probabilities: np.ndarray, confounders: np.ndarray) -> np.ndarray:
        theirs = _regressors(probabilities, answers[some], confounders - centre, classes.some_weights)[0]
        return (_projection(theirs, classes.some_weights)[:size] @ values[some]).ravel()

    covariance = sampling + np.cov([under(*each) for each in drawn], rowvar=False, ddof=0)
    return coefficients[:size], covariance.reshape(coefficients[:size].shape * 2), units.degrees


def _regressors(
    probabilities: np.ndarray, answers: np.ndarray, confounders: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities, the answers' deviations and confounders; and each class mean's weights."""
    memberships = probabilities.T * weights
    memberships /= memberships.sum(axis=1, keepdims=True) + 1e-300
    return np.hstack(
        [probabilities, answers - probabilities @ (memberships @ answers), confounders]
    ), memberships


def _projection(regressors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the matrix that takes outcomes to their weighted least squares coefficients."""
    weighted = regressors.T * weights
    return np.linalg.pinv(weighted @ regressors, hermitian=True) @ weighted


def _adds(
    answers: np.ndarray, known: np.ndarray, weights: np.ndarray, values: np.ndarray, n_effective: float
) -> bool:
    """Whether the answers predict some column beyond the known regressors, by an F test."""
    added, left = answers.shape[1], n_effective - answers.shape[1] - known.shape[1]
    if not added or left < 1:
        return False
    without, with_them = (
        weights @ (values - regressors @ (_projection(regressors, weights) @ values)) ** 2
        for regressors in (known, np.hstack([known, answers]))
    )
    ratios = (without - with_them).clip(0) / added / (with_them / left + 1e-300)
    return bool(fdtrc(added, left, ratios).min() < _FALSE_ALARMS / values.shape[1])
