"""Per-person scores in ArviZ's containers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from arviz_stats.utils import ELPDData, ELPDDataLOO, ELPDDataLOOKFold, ELPDDataLOOSubsample

from ..data import OrdinalData


@dataclass(kw_only=True, repr=False)
class ELPDDataWAIC(ELPDData):
    """The widely applicable information criterion, on the log scale."""

    _kind: ClassVar[str] = "waic"


def person_rows(data: OrdinalData) -> np.ndarray:
    """Return each person's row of the data: a row with a count appears that many times."""
    return np.repeat(np.arange(len(data.counts)), data.counts)


def person_labels(data: OrdinalData, rows: np.ndarray) -> np.ndarray:
    """Return the rows' index as a coordinate that netCDF can store."""
    index = data.index[rows]
    if index.dtype.kind in "iuf":
        return index.to_numpy()
    return np.array([", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in index])


def reliable_pareto_k(n_samples: int) -> float:
    """Return the largest Pareto k that this many draws can be trusted with (Vehtari et al., 2024)."""
    return float(min(1 - 1 / np.log10(max(n_samples, 11)), 0.7))


def make_elpd(
    kind: str,
    data: OrdinalData,
    pointwise: np.ndarray,
    in_sample: np.ndarray,
    n_samples: int,
    *,
    pareto_k: np.ndarray | None = None,
    **details: Any,
) -> ELPDData:
    """Build ArviZ's result from held-out and in-sample scores, given for each row of the data.

    Counts are expanded to persons and survey weights multiply the scores. `kind` is "loo", "waic" or
    "kfold"; `details` are the further fields of ArviZ's class.
    """
    rows = person_rows(data)
    weights = 1.0 if data.weights is None else data.weights[rows]
    coords = {"person": person_labels(data, rows)}
    scores = weights * pointwise[rows]
    good_k = reliable_pareto_k(n_samples)
    classes = {"loo": ELPDDataLOO, "waic": ELPDDataWAIC, "kfold": ELPDDataLOOKFold}
    container = classes[kind]
    if "loo_subsample_observations" in details:
        container = ELPDDataLOOSubsample
        details["elpd_loo_approx"] = xr.DataArray(scores, coords, "person")
    return container(
        elpd=float(scores.sum()),
        se=float(np.sqrt(len(rows) * scores.var())),
        p=float(np.sum(weights * in_sample[rows]) - scores.sum()),
        n_samples=n_samples,
        n_data_points=len(rows),
        scale="log",
        warning=pareto_k is not None and bool((pareto_k[rows] > good_k).any()),
        good_k=good_k,
        elpd_i=xr.DataArray(scores, coords, "person"),
        pareto_k=None if pareto_k is None else xr.DataArray(pareto_k[rows], coords, "person"),
        **details,
    )
