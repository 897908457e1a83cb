"""A fit's posterior group: the reported variables, and beside them a PyMC model's own."""

import json

import numpy as np
import xarray as xr

from ..core.draws import FreeDraws
from ..core.model import Model
from .reported import as_dataset, reported_labels, reported_variables

_PREFIX = "standardised_"
_NAMES = "reported_names"  # the attribute that says under which name each reported variable is kept


def labelled_draws(model: Model, draws: FreeDraws, chains: int) -> xr.Dataset:
    """Return the draws, chain after chain, with their classes in order of falling weight."""
    mixtures, order = draws.mixtures(model.patterns).by_weight()
    reported = as_dataset(reported_variables(mixtures, model), reported_labels(model), chains)
    if not (declared := draws.parameterization.declared(draws.free)):
        return reported
    orders = np.array(
        [draws.orders[row][order] if row in draws.orders else order for row in range(len(draws))]
    )
    for name, (dims, values) in declared.items():
        for way in {"component", "component_2"} & set(dims):
            places = orders.reshape(len(orders), *(-1 if dim == way else 1 for dim in dims))
            values = np.take_along_axis(values, places, 1 + dims.index(way))
        declared[name] = dims, values
    labels = dict(draws.parameterization.coordinates)
    labels.pop("component_2", None)
    names = np.asarray(labels.pop("component", np.arange(len(order))))[order]
    merged = _merged(as_dataset(declared, labels, chains), reported)
    return merged.assign_attrs(declared_components=", ".join(map(str, names)))


def _merged(declared: xr.Dataset, reported: xr.Dataset) -> xr.Dataset:
    """The model's own names come first. A reported variable or dimension that differs gets a prefix."""

    def is_same(name: str) -> bool:
        ours, theirs = reported.variables[name], declared.variables[name]
        if (ours.dims, ours.shape) != (theirs.dims, theirs.shape):
            return False
        if name in reported.coords:
            return ours.values.tolist() == theirs.values.tolist()
        return all(map(is_same, map(str, ours.dims))) and np.allclose(ours, theirs, rtol=1e-6, atol=1e-8)

    names = {
        name: _PREFIX * (name in declared.variables and not is_same(name)) + name
        for name in map(str, reported.variables)
    }
    merged = xr.merge([declared, reported.rename(names)], compat="override", join="exact")
    return merged.assign_attrs({_NAMES: json.dumps(names)})


def has_declared(posterior: xr.Dataset) -> bool:
    return _NAMES in posterior.attrs


def reported_part(posterior: xr.Dataset) -> xr.Dataset:
    """Return the reported variables alone, under their usual names."""
    if not has_declared(posterior):
        return posterior
    names = {kept: name for name, kept in json.loads(posterior.attrs[_NAMES]).items()}
    return posterior[[kept for kept in names if kept in posterior.data_vars]].rename(names)
