"""A DataTree for ArviZ's predictive checks.

They need whole numbers along one dimension, with no gaps, and the same draws in every group. So each item
is a variable of its own, over the persons who answered it.
"""

import numpy as np
import xarray as xr

from ..core.draws import spread_out
from ..data import OrdinalData
from ..data.scale import CONTINUOUS
from ..scoring.persons import person_labels, person_rows
from .arviz_scores import NOT_FOR_ARVIZ

MOST_PERSONS = 10_000
_TAKEN = ("responses", "chain", "draw", "person", "item", "occasion", "sample")  # names that ArviZ or we use


def checked_persons(data: OrdinalData) -> np.ndarray:
    """Return the places, among `person_rows`, of all persons or of as many as are checked."""
    n_persons = len(person_rows(data))
    return np.sort(np.random.default_rng(0).permutation(n_persons)[:MOST_PERSONS])


def checked_draws(idata: xr.DataTree, most: int) -> np.ndarray:
    """Return the numbers, chain after chain, of at most this many of the draws that have a log-likelihood."""
    sizes = idata["posterior"].sizes
    scored = (
        np.arange(sizes["chain"])[:, None] * sizes["draw"] + idata["log_likelihood"]["draw"].to_numpy()
    ).ravel()
    return scored[spread_out(len(scored), most)]


def check_tree(
    idata: xr.DataTree,
    data: OrdinalData,
    draws: np.ndarray,
    simulated: np.ndarray,
    measured: np.ndarray,
    scores: np.ndarray,
) -> xr.DataTree:
    """Return `idata` at these draws, as one chain, given their simulated answers and checked scores."""
    places = checked_persons(data)
    rows, lead = person_rows(data)[places], {"chain": np.arange(1), "draw": np.arange(len(draws))}
    chains, within = np.divmod(draws, idata["posterior"].sizes["draw"])

    def at_draws(name: str) -> xr.Dataset:
        chosen = (
            idata[name].to_dataset().sel(chain=xr.Variable("new", chains), draw=xr.Variable("new", within))
        )
        return chosen.drop_vars(list(lead)).rename(new="draw").expand_dims("chain").assign_coords(lead)

    observed, predicted, scored, labels = {}, {}, {}, {}
    for place, variable in enumerate(data.variables):
        answered = np.flatnonzero(data.codes[rows, place] >= 0)
        if not answered.size:
            continue
        name, points = variable.replace("/", "|"), _whole_numbers(data, place)
        name += " answers" * (name in _TAKEN)
        dims = "chain", "draw", f"{name} person"
        labels[dims[2]] = person_labels(data, rows[answered])
        observed[name] = dims[2], points[data.codes[rows[answered], place]]
        predicted[name] = dims, points[simulated[None, :, places[answered], place]]
        if data.kinds[data.items[place % data.n_items]] == CONTINUOUS:
            observed[name] = dims[2], data.measurements[rows[answered], place]
            predicted[name] = dims, measured[None, :, places[answered], place]
        scored[name] = dims, scores[None] if answered.size == len(rows) else scores[None, :, answered]
    groups = {name: at_draws(name) for name in ("posterior", "log_prior") if name in idata}
    groups["posterior"] = groups["posterior"].rename(component="class")
    total = sum(
        terms.values.reshape(len(draws), -1).sum(axis=1) for terms in at_draws("log_likelihood").values()
    )
    rest = total - sum(values.sum(axis=2) for _, values in scored.values())
    groups["log_likelihood"] = xr.Dataset(scored | {NOT_FOR_ARVIZ: (("chain", "draw"), rest)}, lead | labels)
    for name, items, coords in (
        ("observed_data", observed, labels),
        ("posterior_predictive", predicted, lead | labels),
    ):
        # As a coordinate, the answers in one array stay at hand, and ArviZ passes over them.
        groups[name] = idata[name].to_dataset().set_coords("responses").assign(items).assign_coords(coords)
    return xr.DataTree.from_dict(groups)


def _whole_numbers(data: OrdinalData, variable: int) -> np.ndarray:
    """Return an item's codes if ArviZ can count them, and otherwise its ranks from 1."""
    points = data.category_values[data.items[variable % data.n_items]]
    usable = (points == points.round()).all() and 0 <= points.min() <= points.max() <= 100
    return (points if usable and (np.diff(points) > 0).all() else np.arange(1, len(points) + 1)).astype(
        np.int8
    )
