"""Observed and simulated answers, as ArviZ groups."""

import numpy as np
import xarray as xr

from ..core.mixture import Mixture
from ..core.model import Model
from ..core.responses import draw_answers
from ..data import OrdinalData
from ..data.kinds import measurements_of
from ..errors import InputError
from ..limits import MAX_STORED_VALUES
from ..options import check_count
from ..scoring.persons import person_labels, person_rows

_DEFAULT_DRAWS = 200


def _responses(
    data: OrdinalData, codes: np.ndarray, measured: np.ndarray, lead: dict[str, np.ndarray]
) -> xr.Dataset:
    """Label codes (*lead, persons, variables) as the items' numeric values, NaN where missing."""
    values = np.empty(codes.shape, float if measured.size else np.float32)
    for variable, points in enumerate(list(data.category_values.values()) * data.n_occasions):
        values[..., variable] = np.append(points, np.nan)[codes[..., variable]]
    values = np.where(np.isnan(measured), values, measured) if measured.size else values
    values = values.reshape(*codes.shape[:-1], data.n_occasions, data.n_items).swapaxes(-1, -2)
    coords = {**lead, "person": person_labels(data, person_rows(data)), "item": data.items}
    if data.occasions is None:
        values = values[..., 0]
    else:
        coords["occasion"] = data.occasions
    return xr.Dataset({"responses": (tuple(coords), values)}, coords)


def observed_data(data: OrdinalData) -> xr.Dataset:
    return _responses(data, data.codes[person_rows(data)], data.measurements[person_rows(data)], {})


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


def simulated_answers(
    model: Model, mixtures: Mixture, draws: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return every person's codes and measurements under each draw, with their gaps and covariates."""
    data, rows = model.data, person_rows(model.data)
    like, spans, design = data.codes[rows], data.spans[rows], model.coding.design(data.other)[rows]
    drawn = (draw_answers(mixtures.at(draw, design), like, spans, design, rng) for draw in draws)
    scales = list(data._scales.values())
    codes, measured = zip(*((codes, measurements_of(spans, scales)) for codes, spans in drawn), strict=True)
    return np.array(codes), np.array(measured)


def simulated_data(data: OrdinalData, codes: np.ndarray, measured: np.ndarray) -> xr.Dataset:
    return _responses(
        data, codes[None], measured[None], {"chain": np.arange(1), "draw": np.arange(len(codes))}
    )
