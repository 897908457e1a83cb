"""The parameters of a thresholded Gaussian mixture."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr

from bayes_ordmix.errors import InputError


@dataclass(frozen=True, eq=False)
class Mixture:
    """A Gaussian mixture, and the thresholds that cut it into categories.

    Attributes
    ----------
    weights : ndarray, (component,)
    means : ndarray, (component, item) or (component, item, occasion)
    covariances : ndarray, (component, variable, variable)
        Variables run over items, then occasions: ``variable = occasion * n_items + item``.
    thresholds : ndarray, (item, category - 1), or None for continuous data
        ``thresholds.ravel()`` has the order of a fit's ``threshold`` dimension.
    item_loadings, occasion_loadings : ndarray, (item, rank) and (occasion, rank), or None
        Of a three-way mixture. Only their spans are identified.
    factor_loadings, factor_correlations : ndarray, (item, factor) and (factor, factor), or None
        Of the factors that are part of every component's covariances.
    """

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    thresholds: np.ndarray | None = None
    item_loadings: np.ndarray | None = None
    occasion_loadings: np.ndarray | None = None
    factor_loadings: np.ndarray | None = None
    factor_correlations: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("weights", "means", "covariances"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), float))
        size = self.means[0].size if self.means.ndim > 1 else 0
        if self.weights.shape != self.means.shape[:1] or self.covariances.shape != (
            len(self.means),
            size,
            size,
        ):
            raise InputError(
                f"weights, means and covariances have shapes {self.weights.shape}, {self.means.shape} and "
                f"{self.covariances.shape}. Give (K,), (K, p) and (K, p, p)."
            )
        if self.weights.min() < 0 or not np.isclose(self.weights.sum(), 1):
            raise InputError(f"weights is {self.weights.tolist()}. Give shares that sum to 1.")

    @property
    def n_components(self) -> int:
        return len(self.weights)

    @property
    def n_items(self) -> int:
        return self.means.shape[1]

    @property
    def n_occasions(self) -> int:
        return self.means[0].size // self.n_items

    @property
    def variable_means(self) -> np.ndarray:
        """The means as (component, variable), in the order of the covariances."""
        return self.means.swapaxes(1, -1).reshape(self.n_components, -1)

    @property
    def variances(self) -> np.ndarray:
        """The diagonals of the covariances, (component, variable)."""
        return np.diagonal(self.covariances, axis1=1, axis2=2)

    @property
    def correlations(self) -> np.ndarray:
        """The correlation matrices within components."""
        deviations = np.sqrt(self.variances)
        return self.covariances / (deviations[:, :, None] * deviations[:, None, :])

    def item_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's overall mean and standard deviation, pooled over components and occasions."""
        shape = (self.n_components, self.n_occasions, self.n_items)
        means, variances = self.variable_means.reshape(shape), self.variances.reshape(shape)
        centre = self.weights @ means.mean(axis=1)
        return centre, np.sqrt(self.weights @ (variances + (means - centre) ** 2).mean(axis=1))

    def quantiles(self, probability: float) -> np.ndarray:
        """Each variable's marginal quantile."""

        def excess(value: float, means: np.ndarray, deviations: np.ndarray) -> float:
            return self.weights @ ndtr((value - means) / deviations) - probability

        margins = zip(self.variable_means.T, np.sqrt(self.variances).T, strict=True)
        return np.array([brentq(excess, min(m - 40 * s), max(m + 40 * s), args=(m, s)) for m, s in margins])

    def kl_divergences(self) -> np.ndarray:
        """The Kullback-Leibler divergence of each component (row) from each other (column)."""
        precisions = np.linalg.inv(self.covariances)
        log_determinants = np.linalg.slogdet(self.covariances)[1]
        gaps = self.variable_means[:, None] - self.variable_means[None]
        traces = np.einsum("aij,bij->ab", self.covariances, precisions)
        distances = np.einsum("abi,bij,abj->ab", gaps, precisions, gaps)
        return (traces + distances - gaps.shape[2] + log_determinants[None] - log_determinants[:, None]) / 2

    def rescaled(self, shift: np.ndarray, scale: np.ndarray) -> Mixture:
        """The same mixture for the items ``shift + scale * item``."""
        per_item = (slice(None),) + (None,) * (self.means.ndim - 2)
        per_variable = np.tile(scale, self.n_occasions)
        return replace(
            self,
            means=shift[per_item] + scale[per_item] * self.means,
            covariances=self.covariances * np.outer(per_variable, per_variable),
            thresholds=None if self.thresholds is None else shift[:, None] + scale[:, None] * self.thresholds,
            item_loadings=None if self.item_loadings is None else scale[:, None] * self.item_loadings,
            factor_loadings=None if self.factor_loadings is None else scale[:, None] * self.factor_loadings,
        )

    def reordered(self, order: np.ndarray) -> Mixture:
        """The same mixture with its components in another order."""
        return replace(
            self, weights=self.weights[order], means=self.means[order], covariances=self.covariances[order]
        )

    def standardized(self) -> Mixture:
        """The mixture as fits report it: items of overall mean 0 and variance 1, largest component first."""
        centre, deviation = self.item_moments()
        order = np.argsort(-self.weights, kind="stable")
        return self.rescaled(-centre / deviation, 1 / deviation).reordered(order)

    def class_probabilities(self, answers: np.ndarray) -> np.ndarray:
        """Each person's probability of each component.

        Parameters
        ----------
        answers : ndarray, (person, variable)
            ``OrdinalData.codes``; without thresholds, continuous values with NaN for missing.
        """
        from scipy.special import softmax

        from bayes_ordmix.engines.boxes import box_log_probabilities

        if self.thresholds is None:
            log_likelihoods = self._log_densities(answers)
        else:
            thresholds = list(self.thresholds) * self.n_occasions
            means = np.ascontiguousarray(self.variable_means)
            log_likelihoods = box_log_probabilities(answers, thresholds, means, self.covariances)
        return softmax(log_likelihoods + np.log(self.weights), axis=1)

    def _log_densities(self, values: np.ndarray) -> np.ndarray:
        from scipy.stats import multivariate_normal

        densities = np.zeros((len(values), self.n_components))
        masks, mask_of_row = np.unique(~np.isnan(values), axis=0, return_inverse=True)
        for index in np.flatnonzero(masks.any(axis=1)):
            seen, rows = masks[index], mask_of_row == index
            for k, (mean, covariance) in enumerate(zip(self.variable_means, self.covariances, strict=True)):
                margin = multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
                densities[rows, k] = margin.logpdf(values[np.ix_(rows, seen)])
        return densities


def falling_weights(weights: ArrayLike | None, n_components: int) -> np.ndarray:
    """Weights that sum to one, largest first as fits report them; equal if not given."""
    given = np.ones(n_components) if weights is None else np.asarray(weights)
    if (
        given.dtype.kind not in "iuf"
        or given.shape != (n_components,)
        or not all(0 < w < np.inf for w in given)
    ):
        raise InputError(f"weights is {weights!r}. Give {n_components} positive numbers, one per component.")
    return np.sort(given)[::-1] / given.sum()
