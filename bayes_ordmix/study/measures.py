"""How well one estimate recovers the truth."""

from collections.abc import Mapping

import numpy as np

from bayes_ordmix.simulate import Mixture, Simulation, adjusted_rand_index, match_components
from bayes_ordmix.study.estimators import Estimate

INTERVAL = (0.05, 0.95)
MEASURES = {
    "accuracy": "Share with the right K",
    "group_accuracy": "Share with the right number of groups",
    "estimated_components": "Estimated K",
    "ari": "Adjusted Rand index",
    "mean_error": "Absolute error of the means",
    "variance_error": "Absolute error of the variances",
    "covariance_error": "Absolute error of the covariances",
    "weight_error": "Absolute error of the weights",
    "standardized_mean_error": "Absolute error of the standardized means",
    "weight_coverage": "Coverage of the weights",
    "mean_coverage": "Coverage of the means",
    "variance_coverage": "Coverage of the variances",
    "threshold_coverage": "Coverage of the thresholds",
    "converged": "Share converged",
    "seconds": "Seconds per fit",
}


def measure(estimate: Estimate, simulation: Simulation) -> dict[str, float]:
    """Accuracy and agreement; and, if the number of components is right, errors and coverage."""
    truth = simulation.truth.reordered(np.argsort(-simulation.truth.weights, kind="stable"))
    found = estimate.standardized.n_components
    measures = {
        "accuracy": float(found == truth.n_components),
        "group_accuracy": float((estimate.n_groups or found) == truth.n_components),
        "estimated_components": float(found),
        "ari": adjusted_rand_index(estimate.classes, simulation.classes),
        "converged": float(estimate.converged),
    }
    if found != truth.n_components:
        return measures

    standard = truth.standardized()
    order = match_components(_profiles(estimate.standardized, truth), _profiles(standard, truth))
    matched = estimate.standardized.reordered(order)
    measures["weight_error"] = _error(matched.weights, standard.weights)
    measures["standardized_mean_error"] = _error(matched.means, standard.means)
    if estimate.on_data_scale is not None:
        matched = estimate.on_data_scale.reordered(order)
        pairs = (slice(None), *np.triu_indices(truth.n_items, 1))
        measures["mean_error"] = _error(matched.means, truth.means)
        measures["variance_error"] = _error(matched.variances, truth.variances)
        measures["covariance_error"] = _error(matched.covariances[pairs], truth.covariances[pairs])
    if estimate.draws is not None:
        measures |= _coverages(estimate.draws, order, standard)
    return measures


def _profiles(mixture: Mixture, truth: Mixture) -> np.ndarray:
    """What components are matched on: their means, or their covariances if the true means are all equal."""
    return mixture.means if np.ptp(truth.means, axis=0).any() else mixture.covariances


def _error(estimated: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(estimated - true).mean())


def _coverages(draws: Mapping[str, np.ndarray], order: np.ndarray, truth: Mixture) -> dict[str, float]:
    assert truth.thresholds is not None
    groups = {"threshold_coverage": (draws["thresholds"], truth.thresholds.ravel())}
    if truth.n_components > 1:  # a single component's are fixed by the scale
        variances = draws["variances"]
        groups["weight_coverage"] = draws["weights"][:, order], truth.weights
        groups["mean_coverage"] = draws["means"][:, order], truth.means
        groups["variance_coverage"] = variances[:, order], truth.variances
    coverages = {}
    for name, (values, true) in groups.items():
        low, high = np.quantile(values, INTERVAL, axis=0)
        coverages[name] = float(np.mean((low <= true) & (true <= high)))
    return coverages
