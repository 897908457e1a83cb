"""A multinomial logit of class on covariates, with the classes held as they are.

Each person's likelihood under each class is fixed, and only the logit is estimated (Bakk & Kuha, 2018). That
corrects for misclassification without assigning anyone. Its sampling variance follows the survey design, and
the variance of its estimate over the posterior draws of the classes is added.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax, stdtrit

from ..data.covariates import CovariateCoding, covariate_table
from ..data.design import row_frequencies, weighting_effect
from ..data.sampling_units import SamplingUnits
from ..errors import InputError
from ..parts.priors import Priors
from .classification import Classification
from .intervals import tails
from .mixture_fit import MixtureFit
from .tables import odds_table

_INTERCEPT_SCALE, _STEP = 10.0, 1e-5


class ClassLogit:
    """The fitted logit. Its `values` (K, 1 + columns) are each class's intercept and effects."""

    def __init__(self, classes: Classification, covariates: Any) -> None:
        data = classes.fit.data
        table = covariate_table(data, covariates)
        if not table.shape[1]:
            raise InputError("No covariates are named. Give a list of columns, or a table.")
        self.classes, self.coding = classes, CovariateCoding.learn(table, data)
        design = self.coding.design(table)[classes.rows]
        design = design.reshape(len(design), -1, len(self.coding.columns))
        self._design = np.pad(
            design, ((0, 0), (0, 0), (1, 0)), constant_values=1.0
        )  # (rows, completions, 1 + columns)
        self._weights = classes.weights / weighting_effect(classes.data)
        scales = [_INTERCEPT_SCALE, *[Priors().covariate_effects] * design.shape[2]]
        self._precision = np.tile(scales, len(classes.shares)) ** -2.0
        self._ratios = classes.probabilities / classes.shares
        start = np.pad(np.log(classes.shares)[:, None], ((0, 0), (0, design.shape[2]))).ravel()
        self.values = minimize(
            self._loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13, "gtol": 1e-6}
        ).x

        steps = _STEP * np.eye(len(start))
        curvature = np.array(
            [self._loss(self.values + step)[1] - self._loss(self.values - step)[1] for step in steps]
        ) / (2 * _STEP)
        self._inverse, self.units = (
            np.linalg.inv((curvature + curvature.T) / 2),
            SamplingUnits(data, classes.rows),
        )
        scores = self._scores(self.values, self._ratios, slice(None))[1]
        self.sampling = (
            self._inverse
            @ (self.units.covariance(scores.T * self._weights) + np.diag(self._precision))
            @ self._inverse
        )

    def _joint(self, values: np.ndarray, ratios: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior probabilities (rows, completions, K), and those times the likelihood ratios."""
        prior = softmax(self._design[rows] @ values.reshape(ratios.shape[1], -1).T, axis=2)
        return prior, prior * ratios[:, None]

    def _scores(self, values: np.ndarray, ratios: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        prior, joint = self._joint(values, ratios, rows)
        masses = joint.sum(axis=(1, 2))
        surprises = (joint - prior * joint.sum(axis=2, keepdims=True)) / masses[:, None, None]
        return np.log(masses), (surprises.mT @ self._design[rows]).reshape(len(masses), -1)

    def _loss(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        terms, scores = self._scores(values, self._ratios, slice(None))
        return (
            0.5 * self._precision @ values**2 - self._weights @ terms,
            self._precision * values - self._weights @ scores,
        )

    def posterior(self, values: np.ndarray, ratios: np.ndarray, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the class probabilities and the expected covariates, given the answers and what is known."""
        joint = self._joint(values, ratios, rows)[1]
        joint /= joint.sum(axis=(1, 2), keepdims=True)
        return joint.sum(axis=1), np.einsum("nm,nmc->nc", joint.sum(axis=2), self._design[rows, :, 1:])

    def moved(self) -> np.ndarray:
        """Return the values under each draw of the classes, by one Newton step."""
        classes = self.classes
        weights = classes.some_weights * (self._weights.sum() / classes.some_weights.sum())
        slopes = np.array(
            [
                weights @ self._scores(self.values, drawn / shares, classes.some)[1]
                for drawn, shares in classes.drawn
            ]
        )
        return self.values + (slopes - slopes.mean(axis=0)) @ self._inverse


def predictors(
    fit: MixtureFit, covariates: Any, reference: int, ci_prob: float, occasion: int
) -> pd.DataFrame:
    upper_tail, size = tails(ci_prob)[1], fit.n_components
    if size < 2:
        raise InputError("One class has no predictors. Fit two or more components.")
    logit = ClassLogit(Classification(fit, np.flatnonzero(row_frequencies(fit.data)), occasion), covariates)
    others, scales = np.delete(np.arange(size), reference), np.array(logit.coding.scales)
    contrasts = np.kron(
        np.eye(size)[others] - np.eye(size)[reference], np.eye(1 + len(scales))[1:] / scales[:, None]
    )
    estimates = contrasts @ logit.values
    sds = np.sqrt(((contrasts @ (logit.sampling + np.cov(logit.moved().T))) * contrasts).sum(axis=1))
    margins = stdtrit(logit.units.degrees, upper_tail) * sds
    summaries = np.stack([estimates, sds, estimates - margins, estimates + margins], axis=-1)
    table = odds_table(
        summaries.reshape(len(others), len(scales), -1), fit.labels[others], logit.coding.columns
    )
    table.attrs["note"] = logit.coding.note
    return table
