"""A fit's scores as xarray groups: ArviZ's log-likelihood, and the held-out scores that are saved."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr
from arviz_stats import ess

from ..data import OrdinalData
from ..scoring import leave_one_out
from ..scoring.elpd import HeldOut, Subsample
from ..scoring.importance import LEAST_PARETO_DRAWS
from ..scoring.leave_one_out import LeaveOneOut
from ..scoring.persons import has_design, is_expandable, person_labels, person_rows, random_persons

# ArviZ refuses a group with two variables, and its message shows their names.
NOT_FOR_ARVIZ = "arviz.loo and arviz.compare are wrong for this fit: use fit.loo() and bayes_ordmix.compare"


def log_likelihood(scoring: LeaveOneOut, posterior: xr.Dataset) -> xr.Dataset:
    """Return a score per draw and person: of a subsample if they are too many, or per row of a huge table."""
    data, rows = scoring.groups.source, scoring.drawn_rows
    room = leave_one_out.MOST_STORED_SCORES // len(scoring.draws)
    if rows is None and is_expandable(data) and data.n_persons <= room:
        rows = person_rows(data)
    elif rows is None:
        rows = np.flatnonzero(data.counts) if len(data.counts) <= room else random_persons(data, room)
    values = scoring.scores_of(rows)
    # A blank row scores exactly 0, on which ArviZ's PSIS raises; a ramp at rounding level avoids that.
    values[:, data.codes[rows].max(axis=1) < 0] = np.linspace(-1e-10, 0, len(values))[:, None]
    coords = {
        "chain": posterior["chain"],
        "draw": posterior["draw"][:: scoring.step],
        "person": person_labels(data, rows),
    }
    description = "The log probability of each person's whole response pattern."
    if len(rows) < data.n_persons:
        description += f" It holds {len(rows)} of {data.n_persons} persons."
    responses = tuple(coords), values.reshape(posterior.sizes["chain"], -1, len(rows))
    return xr.Dataset({"responses": responses}, coords, {"description": description})


def guarded(
    scores: xr.Dataset, data: OrdinalData, likelihood: str, total: Callable[[], np.ndarray] | None
) -> xr.Dataset:
    """Make ArviZ's LOO raise unless the scores are all the terms of the target, as it assumes.

    The variable that does so holds the rest of the `total` log-likelihood in force, which `psense` sums.
    """
    sizes = scores.sizes
    whole = sizes["person"] == data.n_persons and sizes["chain"] * sizes["draw"] >= LEAST_PARETO_DRAWS
    if NOT_FOR_ARVIZ in scores or (whole and likelihood == "full" and not has_design(data)):
        return scores
    rest = (total() if total else np.nan) - scores["responses"].to_numpy().sum(axis=2)
    return scores.assign({NOT_FOR_ARVIZ: (("chain", "draw"), rest)})


def held_out_rows(scoring: LeaveOneOut, posterior: xr.Dataset) -> dict[str, HeldOut]:
    """Return LOO and WAIC for each row of the data; `posterior` holds the draws that are scored."""
    if scoring.needs_folds:
        loo, cost = scoring.by_folds(), scoring.cost_of_draws()
        loo = replace(loo, scores=loo.scores + cost, in_sample=loo.in_sample + cost)
        found = {"loo": loo, "waic": replace(loo, kind="waic", pareto_k=None)}
    else:
        found = scoring.by_importance(relative_efficiency(posterior))
    found = {kind: scores.at(scoring.groups.of_row) for kind, scores in found.items()}
    if scoring.drawn_rows is None:
        return found
    drawn = np.bincount(scoring.drawn_rows, minlength=len(scoring.groups.of_row))
    return {kind: _drawn_from(scores, drawn) for kind, scores in found.items()}


def relative_efficiency(posterior: xr.Dataset) -> float:
    """Return the effective share of the draws as ArviZ takes it: the mean over all quantities."""
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    if chains == 1:
        return 1.0
    sizes = np.concatenate([values.to_numpy().ravel() for values in ess(posterior, method="mean").values()])
    return float(np.nanmean(sizes) / (chains * draws))


def _drawn_from(scores: HeldOut, drawn: np.ndarray) -> HeldOut:
    """Say which rows were drawn; the others have no Pareto k of their own."""
    if scores.subsample is None:
        return scores
    pareto_k = None if scores.pareto_k is None else np.where(drawn > 0, scores.pareto_k, np.nan)
    return replace(scores, pareto_k=pareto_k, subsample=replace(scores.subsample, drawn=drawn))


def to_dataset(found: dict[str, HeldOut]) -> xr.Dataset:
    loo, waic = found["loo"], found["waic"]
    columns = {"in_sample": loo.in_sample, "loo": loo.scores, "waic": waic.scores, "pareto_k": loo.pareto_k}
    attrs: dict[str, float] = {"n_samples": loo.n_samples, "n_refits": loo.n_refits, "n_failed": loo.n_failed}
    if loo.subsample and waic.subsample:
        columns |= {"scored": loo.subsample.drawn, "guide": loo.subsample.guide}
        attrs |= {"subsampling_se": loo.subsample.error, "waic_subsampling_se": waic.subsample.error}
    return xr.Dataset({name: ("row", values) for name, values in columns.items()}, attrs=attrs)


def from_dataset(saved: xr.Dataset) -> dict[str, HeldOut]:
    """Undo `to_dataset`. Format 1 kept neither the guide nor the outcome of refits."""
    columns, attrs = {name: values.to_numpy() for name, values in saved.items()}, saved.attrs
    refits = int(attrs.get("n_refits", 0)), int(attrs.get("n_failed", 0))
    waic_refits = refits if np.isnan(columns["pareto_k"]).all() else (0, 0)
    found = {}
    for kind in ("loo", "waic"):
        pareto_k, counts = (columns["pareto_k"], refits) if kind == "loo" else (None, waic_refits)
        found[kind] = HeldOut(
            kind, columns[kind], columns["in_sample"], int(attrs["n_samples"]), pareto_k, *counts
        )
        if "subsampling_se" in attrs:
            error = float(attrs.get(f"{kind}_subsampling_se", attrs["subsampling_se"]))
            subsample = Subsample(columns["scored"], columns.get("guide", columns[kind]), error)
            found[kind] = _drawn_from(
                replace(found[kind], subsample=subsample), columns["scored"].astype(int)
            )
    return found
