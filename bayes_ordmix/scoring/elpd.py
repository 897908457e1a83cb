"""Held-out scores, their errors under the survey design, and ArviZ's containers for them."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.utils import ELPDData, ELPDDataLOO, ELPDDataLOOKFold, ELPDDataLOOSubsample

from ..data import OrdinalData
from ..data.messages import warn
from ..data.sampling_units import SamplingUnits
from ..errors import ConvergenceWarning
from .importance import reliable_pareto_k
from .persons import has_design, is_expandable, person_labels, person_rows, survey_weights


@dataclass(frozen=True)
class Subsample:
    """How many persons of each row were drawn for scoring, and the score that guided the rest."""

    drawn: np.ndarray
    guide: np.ndarray
    error: float


@dataclass(frozen=True)
class HeldOut:
    """The unweighted scores of one person in each row of the data.

    Attributes
    ----------
    kind : {"loo", "waic", "kfold"}
    scores, in_sample : ndarray
    n_samples : int
        Of draws, or of refits where there are no draws.
    pareto_k : ndarray or None
        NaN for a person who was not scored by importance sampling. A refit leaves it as it was.
    n_refits, n_failed : int
    subsample : Subsample or None
    """

    kind: str
    scores: np.ndarray
    in_sample: np.ndarray
    n_samples: int
    pareto_k: np.ndarray | None = None
    n_refits: int = 0
    n_failed: int = 0
    subsample: Subsample | None = None

    def at(self, rows: np.ndarray) -> HeldOut:
        """Return the scores of these rows. A row that is repeated was drawn in its first copies."""
        subsample = self.subsample
        if subsample is not None:
            copies = np.bincount(rows)[rows]
            drawn = np.where(copies == 1, subsample.drawn[rows], _ranks(rows) < subsample.drawn[rows])
            subsample = Subsample(drawn, subsample.guide[rows], subsample.error)
        pareto_k = None if self.pareto_k is None else self.pareto_k[rows]
        return replace(
            self,
            scores=self.scores[rows],
            in_sample=self.in_sample[rows],
            pareto_k=pareto_k,
            subsample=subsample,
        )

    def doubts(self, data: OrdinalData) -> list[str]:
        """Return, in a few words each, what a reader of these scores should know."""
        good_k, doubts = reliable_pareto_k(self.n_samples), []
        if self.pareto_k is not None and (n_high := data.counts[self.pareto_k > good_k].sum()):
            doubts.append(f"{n_high} k > {good_k:.2f}, refitted")
        if self.n_failed:
            doubts.append(f"{self.n_failed} of {self.n_refits} refits failed")
        return doubts

    def warn_of_failures(self) -> None:
        if self.n_failed:
            warn(
                f"{self.n_failed} of the {self.n_refits} refits behind this score failed their checks, so it "
                "may be far off. Try fewer components or a simpler covariance family.",
                ConvergenceWarning,
            )


def _ranks(rows: np.ndarray) -> np.ndarray:
    """Return how many times each row has appeared before."""
    return pd.Series(rows).groupby(rows).cumcount().to_numpy()


def total(data: OrdinalData, scores: np.ndarray) -> Any:
    """Return the weighted sum over persons of scores (..., rows)."""
    return scores @ (data.counts * survey_weights(data))


def standard_error(data: OrdinalData, scores: np.ndarray) -> Any:
    """Return the sampling error of `total`: between clusters within strata, if the data have them."""
    deviations = np.atleast_2d(scores - total(data, scores)[..., None] / data.n_persons)
    if has_design(data):
        units = SamplingUnits(data, np.arange(len(data.counts)))
        variances = units.covariance(deviations * (data.counts * survey_weights(data))).diagonal()
    else:
        variances = deviations**2 @ data.counts
    return np.sqrt(variances).reshape(scores.shape[:-1])


def subsampling_covariance(data: OrdinalData, first: HeldOut, second: HeldOut) -> float:
    """Return the covariance of two totals' errors from subsampling (Magnusson et al., 2020)."""
    if first.subsample is None or second.subsample is None:
        return 0.0
    shared = np.minimum(first.subsample.drawn, second.subsample.drawn)
    if shared.sum() < 2:
        return 0.0
    misses = survey_weights(data) * [
        first.scores - first.subsample.guide,
        second.scores - second.subsample.guide,
    ]
    overlap = shared.sum() / first.subsample.drawn.sum() / second.subsample.drawn.sum()
    return float(data.n_persons**2 * np.cov(misses, fweights=shared)[0, 1] * (overlap - 1 / data.n_persons))


@dataclass(kw_only=True, repr=False)
class _Noted(ELPDData):
    """A result that prints how it was made and what is doubtful about it."""

    notes: tuple[str, ...] = ()

    def _footer(self) -> str:
        pareto_table = self.pareto_k is not None and bool(np.isfinite(self.pareto_k).any())
        footer = super()._footer() if pareto_table else ELPDData._footer(self)
        return "\n".join([footer, *self.notes]) if self.notes else footer


@dataclass(kw_only=True, repr=False)
class LOO(_Noted, ELPDDataLOO):
    """The leave-one-out estimate."""


@dataclass(kw_only=True, repr=False)
class SubsampledLOO(_Noted, ELPDDataLOOSubsample):
    """The leave-one-out estimate from a subsample of persons."""


@dataclass(kw_only=True, repr=False)
class KFold(_Noted, ELPDDataLOOKFold):
    """The estimate from refitting."""


@dataclass(kw_only=True, repr=False)
class WAIC(_Noted):
    """The widely applicable information criterion, on the log scale."""

    _kind: ClassVar[str] = "waic"
    subsampling_se: float = 0.0


def as_elpd(data: OrdinalData, found: HeldOut) -> ELPDData:
    """Build ArviZ's result, and warn if refits failed.

    Survey weights multiply the scores. Counts are expanded to persons, or if too large multiply them too.
    """
    found.warn_of_failures()
    rows, weights = np.arange(len(data.counts)), survey_weights(data)
    rows, weights = (person_rows(data), weights) if is_expandable(data) else (rows, weights * data.counts)
    coords = {"person": person_labels(data, rows)}

    def labelled(values: np.ndarray) -> xr.DataArray:
        return xr.DataArray(values[rows], coords, "person")

    container: Any = {"loo": LOO, "waic": WAIC, "kfold": KFold}[found.kind]
    details: dict[str, Any] = {"n_folds": found.n_refits} if found.kind == "kfold" else {}
    doubts, notes = found.doubts(data), []
    if found.pareto_k is not None:
        details["pareto_k"] = labelled(found.pareto_k)
        if np.isnan(found.pareto_k).all():
            notes.append(f"Scored by {found.n_refits} refits, not by importance sampling.")
    if found.subsample is not None:
        details["subsampling_se"] = found.subsample.error
    if found.subsample is not None and found.kind == "loo":
        container = SubsampledLOO
        details["subsample_size"] = int(found.subsample.drawn.sum())
        details["loo_subsample_observations"] = np.flatnonzero(_ranks(rows) < found.subsample.drawn[rows])
        details["elpd_loo_approx"] = labelled(weights * found.subsample.guide)
    return container(
        elpd=float(total(data, found.scores)),
        se=float(standard_error(data, found.scores)),
        p=float(total(data, found.in_sample - found.scores)),
        n_samples=found.n_samples,
        n_data_points=len(rows),
        scale="log",
        warning=bool(doubts),
        good_k=reliable_pareto_k(found.n_samples),
        elpd_i=labelled(weights * found.scores),
        notes=(*notes, *(f"Doubt: {doubt}." for doubt in doubts)),
        **details,
    )
