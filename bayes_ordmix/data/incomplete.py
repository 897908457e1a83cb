"""Covariates with gaps, as a few equally likely completions of each person's row.

The columns are taken as linear in each other, with errors shaped like the observed ones. Their mean and
covariance are estimated beside the answers, so that gaps may depend on those. A completion is then
conditional on the person's other covariates alone: what the answers say comes in through the likelihood.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

N_COMPLETIONS = 12
_ANSWER_AXES, _SQUARED_AXES, _PERSONS_PER_AXIS = 10, 3, 20
_MOST_STEPS, _TOLERANCE, _RIDGE = 200, 1e-6, 1e-9


def _points() -> np.ndarray:
    """Return uncorrelated columns of mean 0 and variance 1, of which the first holds normal quantiles."""
    quantiles, rng = ndtri((np.arange(N_COMPLETIONS) + 0.5) / N_COMPLETIONS), np.random.RandomState(0)
    columns = [np.ones(N_COMPLETIONS), quantiles, *(rng.permutation(quantiles) for _ in quantiles[2:])]
    basis, triangle = np.linalg.qr(np.transpose(columns))
    return (basis * np.sign(triangle.diagonal()))[:, 1:] * np.sqrt(N_COMPLETIONS)


def _conditionals(
    table: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> list[tuple[np.ndarray, ...]]:
    """Return, for each kind of gap: its rows and columns, their conditional means, and their covariance."""
    kinds, kind_of_row = np.unique(np.isnan(table), axis=0, return_inverse=True)
    found: list[tuple[np.ndarray, ...]] = []
    for kind in np.flatnonzero(kinds.any(axis=1)):
        rows, gaps, given = np.flatnonzero(kind_of_row == kind), np.flatnonzero(kinds[kind]), ~kinds[kind]
        slopes = np.linalg.solve(
            covariance[given][:, given] + _RIDGE * np.eye(given.sum()), covariance[given][:, gaps]
        )
        left = covariance[gaps][:, gaps] - covariance[gaps][:, given] @ slopes
        found.append((rows, gaps, mean[gaps] + (table[rows][:, given] - mean[given]) @ slopes, left))
    return found


def principal_scores(answers: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Return the standardised answers' principal components; a gap counts as the variable's mean."""
    given = ~np.isnan(answers)
    scores = np.where(given, answers, 0.0)
    scores = (scores - weights @ scores / np.maximum(weights @ given, 1e-300)) * given
    scores /= np.sqrt(weights @ scores**2 / weights.sum()) + 1e-300
    variances, axes = np.linalg.eigh((scores.T * weights) @ scores / weights.sum())
    kept = np.flatnonzero(variances > 1e-9 * variances[-1])[::-1][:most]
    return scores @ (axes[:, kept] / np.sqrt(variances[kept]))


def _shape(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the standardised means of equally heavy runs of the sorted errors."""
    order = np.argsort(errors)
    masses, sums = (np.append(0, np.cumsum(each[order])) for each in (weights, weights * errors))
    means = np.diff(np.interp(np.linspace(0, masses[-1], N_COMPLETIONS + 1), masses, sums))
    return (means - means.mean()) / (means.std() + 1e-300)


def design_moments(
    design: np.ndarray, answers: Callable[[], np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean and the covariance of centred columns with gaps, by EM, and their errors' shapes."""
    table, size, shares = design, design.shape[1], weights / weights.sum()
    if np.isnan(design).any():
        axes = principal_scores(answers(), weights, min(_ANSWER_AXES, int(weights.sum() / _PERSONS_PER_AXIS)))
        table = np.hstack([design, axes, axes[:, :_SQUARED_AXES] ** 2])
    mean, covariance, filled = np.zeros(table.shape[1]), np.eye(table.shape[1]), table.copy()
    for _ in range(_MOST_STEPS if table is not design else 1):
        before, covariance_left = covariance, np.zeros_like(covariance)
        for rows, gaps, means, left in _conditionals(table, mean, covariance) if table is not design else ():
            filled[np.ix_(rows, gaps)] = means
            covariance_left[np.ix_(gaps, gaps)] += shares[rows].sum() * left
        mean = shares @ filled
        covariance = ((filled - mean).T * shares) @ (filled - mean) + covariance_left
        if np.abs(covariance - before).max() < _TOLERANCE:
            break
    mean, covariance = mean[:size], covariance[:size, :size]
    errors = np.linalg.solve(covariance + _RIDGE * np.eye(size), (filled[:, :size] - mean).T)
    return mean, covariance, np.array(list(map(_shape, errors, weights * ~np.isnan(design.T), strict=True)))


def completed(design: np.ndarray, mean: np.ndarray, covariance: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Return the design as it is or, if it has gaps, with each row's completions side by side."""
    if not np.isnan(design).any():
        return design
    rows_of_all, points = design[:, None].repeat(N_COMPLETIONS, axis=1), _points()
    for rows, gaps, means, left in _conditionals(design, mean, covariance):
        variances, axes = np.linalg.eigh(left)
        roots = (axes * np.sqrt(variances.clip(0))).T[::-1][: points.shape[1]]
        ranks = (points[:, : len(roots)] @ roots).argsort(axis=0).argsort(axis=0)
        errors = shapes[gaps, ranks] * np.sqrt(left.diagonal().clip(0))
        rows_of_all[np.ix_(rows, range(N_COMPLETIONS), gaps)] = means[:, None] + errors
    return rows_of_all.reshape(len(design), -1)
