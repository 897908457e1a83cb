"""Find the package's potentials in a PyMC model, and read the shape of its mixture."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors

from ..core.correlations import as_pairs
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.description import empty_variables
from ..errors import InputError
from .ops import function_of
from .term import Term

CALIBRATION = "calibration"
_ROUNDING = 1e-9


def terms_within(variables: list[Any]) -> list[Any]:
    return [variable for variable in ancestors(variables) if isinstance(function_of(variable), Term)]


def is_calibration(potential: Any) -> bool:
    return potential.name.endswith(CALIBRATION) and bool(terms_within([potential]))


def mixture_potentials(model: pm.Model) -> list[Any]:
    """Return the potentials that the package's blocks added, if inference can take the model."""
    if not isinstance(model, pm.Model):
        raise InputError(
            f"A {type(model).__name__} is not a PyMC model. Pass a pm.Model, such as model.pymc_model."
        )
    others = [potential for potential in model.potentials if not is_calibration(potential)]
    found = [potential for potential in others if isinstance(function_of(potential), Term)]
    if not found:
        raise InputError(
            "This model has nothing to calibrate or fit: it lacks a likelihood of ordinal answers. Add "
            "blocks.pairwise_potential or blocks.full_potential."
        )
    if model.discrete_value_vars:
        raise InputError(f"{model.discrete_value_vars[0].name!r} is discrete. Sum it out of the model.")
    if not model.free_RVs:
        raise InputError("This model has no free variables. Give its weights, means or thresholds a prior.")
    for potential in others:
        if potential not in found and terms_within([potential]):
            raise InputError(
                f"The potential {potential.name!r} uses the likelihood again, which no score or calibration "
                "could allow for. Leave it out; weights= and counts= reweight persons."
            )
    return found


def only_term(model: pm.Model) -> Any:
    """Return the one such potential."""
    first, *more = mixture_potentials(model)
    if more:
        raise InputError(
            f"This model has several likelihoods of answers ({first.name!r}, {more[0].name!r}), and a fit "
            "describes one mixture. Put all persons in one table, and let their weights differ."
        )
    return first


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.allclose(first, second, rtol=_ROUNDING, atol=_ROUNDING))


def find_cells(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each distinct set of weights, and each row's set. `weights` is (points, rows, K)."""
    keys = weights.swapaxes(0, 1).reshape(weights.shape[1], -1)
    _, first, cells = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[cells.ravel()]


def find_structure(
    most: Structure, data: OrdinalData, means: np.ndarray, covariances: np.ndarray
) -> Structure:
    """Return the simplest structure of a graph's means and covariances at several random points."""
    n_items, n_occasions = most.n_items, most.n_occasions
    pairs, variances = as_pairs(covariances) * most.correlated, covariances.diagonal(axis1=2, axis2=3)
    correlations = "equal" if _same(pairs, pairs[:, :1]) else "varying"
    structure = replace(
        most,
        correlations=correlations if pairs.any() else "zero",
        variances="equal" if _same(variances, variances[:, :1]) else "varying",
        item_rank=n_items,
        occasion_rank=1,
    )
    if n_occasions == 1:
        return structure
    lower = np.tril(covariances) if most.correlated else covariances * np.eye(most.n_variables)
    cells = (lower + np.tril(lower, -1).mT).reshape(*means.shape[:2], *(n_occasions, n_items) * 2)
    product = cells[:, :, :1, :, :1] * cells[:, :, :, :1, :, :1] / cells[:, :, :1, :1, :1, :1]
    centred = (means - means.mean(axis=1, keepdims=True)).reshape(*means.shape[:2], n_occasions, n_items)
    ranks = (
        int(np.linalg.matrix_rank(way.reshape(len(way), -1, way.shape[-1]), tol=_ROUNDING).max())
        for way in (centred, centred.mT)
    )
    unasked = tuple(empty_variables(data).nonzero()[0].tolist())
    return replace(
        structure,
        item_rank=next(ranks),
        occasion_rank=next(ranks),
        unasked=unasked,
        separable=_same(cells, product),
    )
