"""The reported variables of groups, from those of their classes."""

import numpy as np
import xarray as xr

_AVERAGED = ("means", "nominal_tilts", "scores", "factor_covariances", "unique_variances")
_SPREADS = ("covariances", "variances", "item_covariances", "item_variances", "occasion_covariances")


def merged_posterior(reported: xr.Dataset, groups: np.ndarray) -> xr.Dataset:
    """Return each group's weight, mean and covariances. The last include its classes' differences."""
    by_class = [name for name, values in reported.items() if {"component", "contrast"} & set(values.dims)]
    parts = [_one_group(reported, np.flatnonzero(groups == group)) for group in range(groups.max() + 1)]
    merged = xr.concat(parts, "component").assign_coords(component=np.arange(len(parts)))
    for name in {"covariate_intercepts", "covariate_effects"} & set(merged):
        contrasts = merged[name][1:] - merged[name][0].drop_vars("component")
        merged = merged.drop_vars(name).merge(
            {name: contrasts.rename(component="contrast")} if len(parts) > 1 else {}
        )
    if "transitions" in reported:
        members, shares = np.eye(len(parts))[groups], reported["occasion_weights"].to_numpy()[..., None, :-1]
        flows = np.einsum(
            "ja,kb,cdjks->cdabs", members, members, reported["transitions"].to_numpy() * shares, optimize=True
        )
        merged["transitions"] = reported["transitions"].dims, flows / flows.sum(axis=3, keepdims=True)
        merged = merged.assign_coords(component_2=np.arange(len(parts)))
    whole = reported.drop_dims(["component", "component_2", "contrast"], errors="ignore").assign(
        {name: merged[name].transpose(*reported[name].dims) for name in by_class if name in merged}
    )
    return whole[[name for name in reported if name in whole]]


def _one_group(reported: xr.Dataset, members: np.ndarray) -> xr.Dataset:
    classes = reported.isel(component=members)
    shares = classes["weights"] / classes["weights"].sum("component")

    def average(values: xr.DataArray) -> xr.DataArray:
        return xr.dot(shares, values, dim="component")

    found = {
        name: classes[name].sum("component")
        for name in ("weights", "cell_weights", "occasion_weights")
        if name in classes
    }
    found |= {name: average(classes[name]) for name in _AVERAGED if name in classes}
    deviations = classes["means"] - found["means"]
    for name in (name for name in _SPREADS if name in classes):
        spread = classes[name]
        if name == "occasion_covariances":  # it takes the items' scale, so that it can be added to
            items = classes["item_variances" if "item_variances" in classes else "item_covariances"]
            spread = spread * _mean_diagonal(items, "item")
        twins = {dim: f"{dim}_2" for dim in ("item", "occasion") if f"{dim}_2" in spread.dims}
        others = [dim for dim in deviations.dims if dim not in spread.dims]
        between = xr.dot(shares * deviations, deviations.rename(twins), dim=["component", *others])
        found[name] = average(spread) + between / np.prod([deviations.sizes[dim] for dim in others])
        if name == "occasion_covariances":
            found[name] = found[name] / _mean_diagonal(found[name], "occasion")
    if "covariate_effects" in reported:
        intercepts, effects = (
            reported[name].rename(contrast="component").reindex(component=members, fill_value=0.0)
            for name in ("covariate_intercepts", "covariate_effects")
        )
        found["covariate_intercepts"] = intercepts.reduce(np.logaddexp.reduce, "component")
        found["covariate_effects"] = average(effects)  # the mean slope of the group's log share
    return xr.Dataset(found)


def _mean_diagonal(values: xr.DataArray, dim: str) -> xr.DataArray:
    if f"{dim}_2" not in values.dims:
        return values.mean(dim)
    places = xr.Variable("diagonal", np.arange(values.sizes[dim]))
    return values.isel({dim: places, f"{dim}_2": places}).mean("diagonal")
