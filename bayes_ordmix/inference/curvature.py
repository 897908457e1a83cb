"""Curvature of the log posterior, as matrices that whiten it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from ..core.responses import draw_answers
from ..core.target import Target
from ..parallel import thread_map

_STEP = 1e-2  # in standard deviations
_PERSONS_PER_PARAMETER = 6  # enough for a preconditioner
_LEAST_PER_PARAMETER, _MOST_PER_PARAMETER = 5, 200  # and for an estimate
_PATTERN_COST = 20  # one pattern's own gradient costs about as much as this many in a total


def inverse_root(precision: np.ndarray) -> np.ndarray:
    """Return W with ``W.T @ precision @ W`` the identity."""
    return np.ascontiguousarray(dtrtri(cholesky(precision, check_finite=False))[0])


def rough_whitening(target: Target, free: np.ndarray) -> np.ndarray:
    """Whiten by the outer products of the persons' gradients, which is cheap and always positive."""
    size = max(500, _PERSONS_PER_PARAMETER * len(free), len(target.patterns.codes) // _PATTERN_COST)
    some = target.patterns.thinned(size, np.random.default_rng(0))
    weights = some.frequencies * (target.patterns.n_persons / some.n_persons)
    precision = target.on(some).outer_products(free, weights)
    if target.engine.composite:  # margins count once for each other variable, correlations once
        precision /= np.sqrt(target.structure.n_variables - 1)
    prior = target.parameterization.rough_precision(free)
    precision[np.diag_indices(len(free))] += 1e-3 * precision.diagonal() + prior + 1.0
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
    fitted, size = target.patterns, len(free)
    observed = fitted.part(slice(None), weights).thinned(max(50_000, _MOST_PER_PARAMETER * size), rng)
    average = target.on(observed).outer_products(free, observed.frequencies / observed.n_persons)
    n_simulated = int(_LEAST_PER_PARAMETER * size - fitted.n_persons)
    if n_simulated > 0:
        patterns = np.sort(rng.choice(len(weights), n_simulated, p=weights / weights.sum()))
        like = fitted.part(patterns, np.ones(n_simulated))
        codes, spans = draw_answers(
            target.on(like).mixture(free), like.codes, like.spans, like.covariates, rng
        )
        extra = target.on(replace(like, codes=codes, spans=spans)).outer_products(free, like.frequencies)
        average = (fitted.n_persons * average + extra) / (fitted.n_persons + n_simulated)
    return average * weights.sum()


def information_whitening(target: Target, free: np.ndarray) -> np.ndarray:
    """Whiten a full likelihood by Fisher's information, for when its Hessian is too slow."""
    information = score_covariance(target, free, target.patterns.frequencies, np.random.default_rng(0))
    return inverse_root(information + target.parameterization.prior_precision(free))
