"""Observed and simulated answers, as ArviZ groups."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from ..data import OrdinalData
from ..errors import InputError
from ..inference.reported import with_full_covariances
from ..kernels.responses import draw_codes
from ..limits import MAX_STORED_VALUES
from ..model.mixtures import Mixtures
from ..options import check_count
from ..scoring.persons import person_labels, person_rows

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_DEFAULT_DRAWS = 200


def _responses(data: OrdinalData, codes: np.ndarray, lead: dict[str, np.ndarray]) -> xr.Dataset:
    """Label codes (*lead, persons, variables) as the items' numeric values, NaN where missing."""
    codes = codes.reshape(*codes.shape[:-1], data.n_occasions, data.n_items).swapaxes(-1, -2)
    values = np.empty(codes.shape, np.float32)
    for item, points in enumerate(data.category_values.values()):
        values[..., item, :] = np.append(points, np.nan)[codes[..., item, :]]
    coords = {**lead, "person": person_labels(data, person_rows(data)), "item": data.items}
    if data.occasions is None:
        values = values[..., 0]
    else:
        coords["occasion"] = data.occasions
    return xr.Dataset({"responses": (tuple(coords), values)}, coords)


def observed_data(data: OrdinalData) -> xr.Dataset:
    return _responses(data, data.codes[person_rows(data)], {})


def predictive_draws(data: OrdinalData, draws: int | None) -> int:
    """Return the number asked for, if so many answers can be stored; by default 200, or as many as can be."""
    n_answers = len(person_rows(data)) * data.codes.shape[1]
    most = MAX_STORED_VALUES // n_answers
    draws = int(np.clip(most, 1, _DEFAULT_DRAWS)) if draws is None else check_count("draws", draws)
    if draws > most:
        raise InputError(
            f"draws={draws} would store {draws * n_answers:,} answers; the limit is "
            f"{MAX_STORED_VALUES:,}. Ask for at most {most} draws."
        )
    return draws


def simulated_responses(
    model: "MixtureModel", mixtures: Mixtures, draws: int, rng: np.random.Generator
) -> xr.Dataset:
    """Simulate every person under each of some draws, with the gaps and covariates that they have."""
    data, rows = model.data, person_rows(model.data)
    chosen, like, design = mixtures.spread_out(draws), data.codes[rows], model.coding.design(data.other)[rows]
    codes = np.array([draw_codes(mixtures.components(draw, design), like, rng) for draw in chosen])
    return _responses(data, codes[None], {"chain": np.arange(1), "draw": np.arange(len(chosen))})


def prior_predictive(model: "MixtureModel", draws: int, rng: np.random.Generator) -> xr.DataTree:
    prior = model.report_draws(
        model.layout, np.array([model.layout.draw_prior(rng) for _ in range(draws)]), 1
    )
    groups = {
        "prior": with_full_covariances(prior),
        "prior_predictive": simulated_responses(
            model, Mixtures.of(prior, model.data, model.coding), draws, rng
        ),
        "observed_data": observed_data(model.data),
    }
    return xr.DataTree.from_dict(groups)
