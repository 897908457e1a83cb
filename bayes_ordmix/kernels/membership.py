"""Class weights from a multinomial logit. Its `values` are K intercepts, then each class's effects."""

import math

import numpy as np

from .jit import brief_kernel, helper


@helper
def _log_softmax(logits: np.ndarray) -> None:
    peak, mass = -np.inf, 0.0
    for k in range(logits.size):
        peak = max(peak, logits[k])
    for k in range(logits.size):
        mass += math.exp(logits[k] - peak)
    for k in range(logits.size):
        logits[k] -= peak + math.log(mass)


@brief_kernel
def logit_weights(values: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights where the covariates are zero, and the log weights of each of their rows."""
    n_rows, n_columns = covariates.shape
    n_components = values.size // (1 + n_columns)
    log_weights, weights = np.empty((n_rows, n_components)), values[:n_components].copy()
    for row in range(n_rows):
        for k in range(n_components):
            log_weights[row, k] = values[k]
            for column in range(n_columns):
                log_weights[row, k] += values[n_components + k * n_columns + column] * covariates[row, column]
        _log_softmax(log_weights[row])
    _log_softmax(weights)
    for k in range(n_components):
        weights[k] = math.exp(weights[k])
    return weights, log_weights


@brief_kernel
def pull_logits(
    by_log_weight: np.ndarray, by_logit: np.ndarray, log_weights: np.ndarray, covariates: np.ndarray
) -> np.ndarray:
    """Return slopes by the values: a row for each of `by_logit`, which is added to the intercepts'.

    If that has one row, it takes the sum over all rows of `by_log_weight`.
    """
    (n_rows, n_components), n_columns = by_logit.shape, covariates.shape[1]
    by_value = np.zeros((n_rows, n_components * (1 + n_columns)))
    for source in range(by_log_weight.shape[0]):
        row, pattern, mass = min(source, n_rows - 1), min(source, log_weights.shape[0] - 1), 0.0
        for k in range(n_components):
            mass += by_log_weight[source, k]
        for k in range(n_components):
            slope = by_log_weight[source, k] - mass * math.exp(log_weights[pattern, k])
            by_value[row, k] += slope + (by_logit[row, k] if row == source else 0.0)
            for column in range(n_columns):
                by_value[row, n_components + k * n_columns + column] += slope * covariates[pattern, column]
    return by_value
