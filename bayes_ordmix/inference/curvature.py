"""Curvature of the log posterior, as matrices that whiten it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from ..kernels.responses import draw_codes
from ..model.layout import Layout
from ..model.target import Target
from ..parallel import thread_map

_STEP = 1e-2  # in standard deviations
_PRIOR_STEP = 1e-4
_PERSONS_PER_PARAMETER = 6  # enough for a preconditioner
_LEAST_PER_PARAMETER, _MOST_PER_PARAMETER = 5, 200  # and for an estimate


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """Return W with ``W.T @ precision @ W`` the identity."""
    return np.ascontiguousarray(dtrtri(cholesky(precision, check_finite=False))[0])


def rough_whitening(target: Target, free: np.ndarray) -> np.ndarray:
    """Whiten by the outer products of the persons' gradients, which is cheap and always positive."""
    layout, size = target.layout, target.layout.structure.n_variables
    sample = target.sample.thinned(max(500, _PERSONS_PER_PARAMETER * layout.size), np.random.default_rng(0))
    weights = sample.frequencies * (target.sample.n_persons / sample.n_persons)
    precision = target.on(sample).outer_products(free, weights)
    if target.likelihood.name == "pairwise":  # margins count size - 1 times in a gradient, correlations once
        precision /= np.sqrt(size - 1)
    precision[np.diag_indices(layout.size)] += 1e-3 * precision.diagonal() + layout.precision + 1.0
    return inverse_root(precision)


def whitened_curvature(
    density: Callable[[np.ndarray], tuple[float, np.ndarray]],
    free: np.ndarray,
    whitening: np.ndarray,
    cores: int | None,
) -> np.ndarray:
    """Return minus the Hessian in whitened coordinates, by differences of the gradient along them."""
    base = density(free)[1]
    runs = np.array_split(whitening.T, min(len(free), 8))
    changes = thread_map(lambda run: [base - density(free + _STEP * axis)[1] for axis in run], runs, cores)
    curvature = np.vstack(changes) @ whitening / _STEP
    return (curvature + curvature.T) / 2


def exact_whitening(
    target: Target, free: np.ndarray, rough: np.ndarray, cores: int | None = 1
) -> tuple[np.ndarray, bool]:
    """Whiten by the Hessian, and say whether it is that of a maximum. If not, its absolute value is used."""
    curvature = whitened_curvature(target, free, rough, cores)
    try:
        return rough @ inverse_root(curvature), True
    except np.linalg.LinAlgError:
        values, axes = np.linalg.eigh(curvature)
        return rough @ axes / np.sqrt(np.maximum(np.abs(values), 1e-2)), False


def score_covariance(
    target: Target, free: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the sum of the outer products of persons' scores, given each pattern's total weight.

    With few persons per parameter, persons simulated from the model make up the number.
    """
    sample, size = target.sample, len(free)
    observed = sample.part(slice(None), weights).thinned(max(50_000, _MOST_PER_PARAMETER * size), rng)
    average = target.on(observed).outer_products(free, observed.frequencies / observed.n_persons)
    n_simulated = int(_LEAST_PER_PARAMETER * size - sample.n_persons)
    if n_simulated > 0:
        patterns = np.sort(rng.choice(len(weights), n_simulated, p=weights / weights.sum()))
        like = sample.part(patterns, np.ones(n_simulated))
        codes = draw_codes(target.layout.forward(free, like.covariates)[0], like.codes, rng)
        extra = target.on(replace(like, codes=codes)).outer_products(free, like.frequencies)
        average = (sample.n_persons * average + extra) / (sample.n_persons + n_simulated)
    return average * weights.sum()


def information_whitening(target: Target, free: np.ndarray) -> np.ndarray:
    """Whiten a full likelihood by Fisher's information, for when its Hessian is too dear."""
    information = score_covariance(target, free, target.sample.frequencies, np.random.default_rng(0))
    return inverse_root(information + prior_precision(target.layout, free))


def prior_precision(layout: Layout, free: np.ndarray) -> np.ndarray:
    """Return the prior's curvature; the thresholds' part in Gauss and Newton's form, which is positive."""
    real = np.arange(layout.wiring.n_cuts.max()) < layout.wiring.n_cuts[:, None]

    def residuals(point: np.ndarray) -> np.ndarray:
        standard = layout.standard_thresholds(point)
        return np.r_[standard[real], np.log(np.diff(standard)[real[:, 1:]])]

    moving = np.flatnonzero(layout.moves_thresholds)
    steps = (_PRIOR_STEP * (np.arange(len(free)) == place) for place in moving)
    base = residuals(free)
    slopes = np.array([residuals(free + step) - base for step in steps]) / _PRIOR_STEP
    precision = np.diag(layout.precision)
    precision[np.ix_(moving, moving)] += slopes @ slopes.T
    return precision
