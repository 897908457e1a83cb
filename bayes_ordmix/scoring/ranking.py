"""The comparison table, with ArviZ's columns and errors that follow the design."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import stdtr

from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from .elpd import HeldOut, standard_error, subsampling_covariance, total

_FEW_PERSONS, _SMALL_DIFFERENCE = (
    100,
    4,
)  # below either, a difference is far from normal (Sivula et al., 2025)


def rank(data: OrdinalData, found: Mapping[Any, HeldOut]) -> pd.DataFrame:
    """Rank named scores of the same rows, best first."""
    names = sorted(found, key=lambda name: -total(data, found[name].scores))
    ranked = [found[name] for name in names]
    for each in ranked:
        each.warn_of_failures()
    scores = np.array([each.scores for each in ranked])
    elpd = np.array([total(data, each.scores) for each in ranked])
    subsampling = np.array([0.0, *(_subsampling_error(data, ranked[0], each) for each in ranked[1:])])
    differences, errors = elpd - elpd[0], np.hypot(standard_error(data, scores - scores[0]), subsampling)
    degrees = SamplingUnits(data, np.arange(len(data.counts))).degrees
    caution = "N < 100" if data.n_persons < _FEW_PERSONS else "|elpd_diff| < 4"
    doubtful = (differences < 0) & ((data.n_persons < _FEW_PERSONS) | (differences > -_SMALL_DIFFERENCE))
    columns = {
        "rank": np.arange(len(names)),
        "elpd_diff": differences,
        "dse": errors,
        "p_worse": np.where(differences < 0, stdtr(degrees, -differences / (errors + 1e-12)), np.nan),
        "diag_diff": pd.array(np.where(doubtful, caution, ""), "string"),
        "diag_elpd": pd.array(["; ".join(each.doubts(data)) for each in ranked], "string"),
        "p": [total(data, each.in_sample - each.scores) for each in ranked],
        "elpd": elpd,
        "se": standard_error(data, scores),
        "weight": _stacking_weights(data, scores),
    }
    if any(each.subsample for each in ranked):
        columns["subsampling_dse"] = subsampling
    return pd.DataFrame(columns, pd.Index(names, tupleize_cols=False))


def _subsampling_error(data: OrdinalData, first: HeldOut, second: HeldOut) -> float:
    variance = sum(each.subsample.error**2 for each in (first, second) if each.subsample)
    return float(np.sqrt(max(variance - 2 * subsampling_covariance(data, first, second), 0.0)))


def _stacking_weights(data: OrdinalData, scores: np.ndarray) -> np.ndarray:
    """Return the blend of the models' predictions with the highest total score (Yao et al., 2018)."""
    probabilities, size = np.exp(scores - scores.max(axis=0)), len(scores)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        blend = weights @ probabilities + 1e-300
        return -total(data, np.log(blend)) / data.n_persons, -total(
            data, probabilities / blend
        ) / data.n_persons

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    options: dict[str, Any] = {"bounds": [(0, 1)] * size, "constraints": whole, "tol": 1e-12}
    return minimize(loss, np.full(size, 1 / size), jac=True, method="SLSQP", **options).x
