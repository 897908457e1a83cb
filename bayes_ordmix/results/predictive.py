"""Observed and simulated answers, as ArviZ groups."""

import numpy as np
import xarray as xr

from ..core.mixture import Mixture
from ..core.model import Model
from ..core.responses import draw_codes
from ..data import OrdinalData
from ..errors import InputError
from ..limits import MAX_STORED_VALUES
from ..options import check_count
from ..scoring.persons import person_labels, person_rows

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


def simulated_codes(
    model: Model, mixtures: Mixture, draws: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Simulate every person under each of these draws, with the gaps and covariates that they have."""
    data, rows = model.data, person_rows(model.data)
    like, design = data.codes[rows], model.coding.design(data.other)[rows]
    return np.array([draw_codes(mixtures.at(draw, design), like, rng) for draw in draws])


def simulated_data(data: OrdinalData, codes: np.ndarray) -> xr.Dataset:
    return _responses(data, codes[None], {"chain": np.arange(1), "draw": np.arange(len(codes))})
