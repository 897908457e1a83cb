"""Draws on the reported scale: each item's latent variable has overall mean 0 and variance 1."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.linalg import qr
from scipy.special import softmax

from ..model.layout import Layout
from ..model.sample import Sample
from ..model.tucker import tucker_factors

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_SINGLE_PRECISION_FROM = 20_000_000  # values of the three-way covariances, whose factors stay in double
_ANCHOR_QUALITY = 0.5  # the first rows anchor the loadings if their volume is this share of the best rows'


def natural_draws(layout: Layout, sample: Sample, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Return standardised arrays, each with a leading axis of draws, in the sampler's order of components."""
    structure = layout.structure
    shape = (len(draws), structure.n_components, structure.n_occasions, structure.n_items)
    at_mean = np.zeros((1, layout.n_covariates))
    fields = ("weights", "means", "sds", "thresholds", "item_correlations", "occasion_correlations")
    three_way = structure.n_occasions > 1  # a two-way model's loadings are a large identity matrix
    names = ("logits", "effects", *("item_loadings", "core", "occasion_loadings") * three_way)

    def natural(free: np.ndarray) -> list[np.ndarray]:
        state = layout.forward(free, at_mean)[1]
        blocks = layout.split(state.blocks)
        return [*(getattr(state, field) for field in fields), *(blocks[name].copy() for name in names)]

    stacked = dict(zip(fields + names, map(np.array, zip(*map(natural, draws), strict=True)), strict=True))
    weights, means, sds = stacked["weights"], stacked["means"].reshape(shape), stacked["sds"].reshape(shape)
    if layout.n_covariates:
        shares = sample.frequencies / sample.n_persons
        logits = zip(stacked["logits"], stacked["effects"], strict=True)
        weights = np.array(
            [shares @ softmax(own + sample.covariates @ effects.T, axis=1) for own, effects in logits]
        )

    centre = np.einsum("dk,ti,dkti->di", weights, layout.wiring.occasion_shares, means)
    means = means - centre[:, None, None]
    scale = np.sqrt(np.einsum("dk,ti,dkti->di", weights, layout.wiring.occasion_shares, means**2 + sds**2))
    sds = sds / scale[:, None, None]
    item_sds = np.sqrt((sds**2).mean(axis=2))
    real = np.arange(max(structure.n_categories) - 1) < layout.wiring.n_cuts[:, None]
    arrays = {
        "weights": weights,
        "means": means / scale[:, None, None],
        "thresholds": ((stacked["thresholds"] - centre[..., None]) / scale[..., None])[:, real],
        **{name: stacked[name] for name in ("logits", "effects")},
    }
    if three_way:
        item_axes, arrays["core"], arrays["occasion_axes"] = tucker_factors(structure, stacked)
        arrays["item_axes"] = item_axes / scale[..., None]
    for way, spread in (("item", item_sds), ("occasion", sds[..., 0] / item_sds[..., :1])):
        if way == "item" and structure.variances_only:
            arrays["item_variances"] = spread**2
            continue
        correlations = stacked[f"{way}_correlations"] if structure.correlated else np.eye(spread.shape[2])
        arrays[f"{way}_covariances"] = correlations * spread[..., None] * spread[..., None, :]
    return arrays


class Frame(NamedTuple):
    """The order of the components and, for a three-way model, the rows that anchor its two loadings."""

    order: np.ndarray
    anchors: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], three_way: bool) -> "Frame":
        """Choose from `natural_draws`: falling weight, and well-conditioned anchors."""
        order = np.argsort(-arrays["weights"].mean(axis=0), kind="stable")
        if not (three_way and arrays["core"].size):
            return cls(order, None)
        return cls(order, (_anchor_rows(arrays["item_axes"]), _anchor_rows(arrays["occasion_axes"])))


def reported_variables(
    arrays: dict[str, np.ndarray], model: "MixtureModel", frame: Frame
) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Turn `natural_draws` into the posterior's variables, each with its dimensions after the draws."""
    shared = ("thresholds", "item_axes", "occasion_axes")
    arrays = {name: values if name in shared else values[:, frame.order] for name, values in arrays.items()}
    variables: dict[str, Any] = {"weights": (("component",), arrays["weights"])}
    if model.three_way:
        variables["means"] = ("component", "item", "occasion"), arrays["means"].transpose(0, 1, 3, 2)
    else:
        variables["means"] = ("component", "item"), arrays["means"][:, :, 0]
    for name in ("item_variances", "item_covariances", *["occasion_covariances"] * model.three_way):
        if name in arrays:
            way = name.partition("_")[0]
            dims = ("component", way, f"{way}_2")[: arrays[name].ndim - 1]
            variables[name if model.three_way else name.removeprefix("item_")] = dims, arrays[name]
    if frame.anchors:
        variables |= _reduction(arrays, frame.anchors, model.structure.intercept)
    variables["thresholds"] = ("threshold",), arrays["thresholds"]
    if model.coding.levels and model.n_components > 1:
        logits, effects = (arrays[name][:, 1:] - arrays[name][:, :1] for name in ("logits", "effects"))
        variables["covariate_intercepts"] = ("contrast",), logits
        variables["covariate_effects"] = ("contrast", "covariate"), effects / np.array(model.coding.scales)
    return variables


def labelled_draws(arrays: dict[str, np.ndarray], model: "MixtureModel", chains: int) -> xr.Dataset:
    """Return `natural_draws` as a posterior group, but see `with_full_covariances`."""
    data, structure = model.data, model.structure
    variables = reported_variables(arrays, model, Frame.of(arrays, model.three_way))
    items = data.items if model.three_way else data.variables
    categories = list(data.categories.values()) * (len(items) // data.n_items)
    labels: dict[str, Any] = {
        "chain": np.arange(chains),
        "draw": np.arange(len(arrays["weights"]) // chains),
        "component": np.arange(structure.n_components),
        **dict.fromkeys(("item", "item_2"), items),
        **dict.fromkeys(("occasion", "occasion_2"), data.occasions),
        "item_factor": np.arange(structure.item_rank),
        "occasion_factor": np.arange(structure.occasion_rank),
        "contrast": np.arange(1, structure.n_components),
        "covariate": model.coding.columns,
        "threshold": [
            f"{item}: {below}|{above}"
            for item, own in zip(items, categories, strict=True)
            for below, above in pairwise(own)
        ],
    }
    by_chain = {
        name: (("chain", "draw", *dims), values.reshape(chains, -1, *values.shape[1:]))
        for name, (dims, values) in variables.items()
    }
    return xr.Dataset(by_chain, {dim: labels[dim] for dims, _ in by_chain.values() for dim in dims})


def with_full_covariances(posterior: xr.Dataset) -> xr.Dataset:
    """Add a three-way posterior's Kronecker products, which are large and so are built last."""
    if "item_covariances" not in posterior:
        return posterior
    items, occasions = posterior["item_covariances"], posterior["occasion_covariances"]
    if items.size * posterior.sizes["occasion"] ** 2 > _SINGLE_PRECISION_FROM:
        items, occasions = items.astype(np.float32), occasions.astype(np.float32)
    return posterior.assign(
        covariances=(items * occasions).transpose(..., "item", "occasion", "item_2", "occasion_2")
    )


def _anchor_rows(axes: np.ndarray) -> np.ndarray:
    """Return the rows of the loadings to fix at the identity.

    They are the first rows, as in Ranalli and Rocci, unless others pin the subspace down far better.
    """
    rank = axes.shape[2]
    bases = np.linalg.qr(axes)[0]
    best = np.sort(
        qr(np.linalg.eigh(np.einsum("diq,djq->ij", bases, bases))[1][:, -rank:].T, pivoting=True)[2][:rank]
    )
    first_volume, best_volume = (
        np.quantile(np.abs(np.linalg.det(bases[:, rows])), 0.05) for rows in (range(rank), best)
    )
    return np.arange(rank) if first_volume >= _ANCHOR_QUALITY * best_volume else best


def _anchored(axes: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rewrite each draw's basis so that these rows are the identity; also return them as drawn."""
    loadings = axes @ np.linalg.inv(axes[:, anchors])
    loadings[:, anchors] = np.eye(len(anchors))
    return loadings, axes[:, anchors]


def _reduction(
    arrays: dict[str, np.ndarray], anchors: tuple[np.ndarray, np.ndarray], intercept: bool
) -> dict[str, Any]:
    """Return B̃, C̃, Ñ and the rest of the means: ``means = intercept + B̃ Ñ C̃ᵀ``."""
    items, item_anchors = _anchored(arrays["item_axes"], anchors[0])
    occasions, occasion_anchors = _anchored(arrays["occasion_axes"], anchors[1])
    scores = item_anchors[:, None] @ arrays["core"] @ occasion_anchors.transpose(0, 2, 1)[:, None]
    if intercept:
        scores -= np.einsum("dk,dkqs->dqs", arrays["weights"], scores)[:, None]
    rest = arrays["means"][:, 0].transpose(0, 2, 1) - items @ scores[:, 0] @ occasions.transpose(0, 2, 1)
    return {
        "item_loadings": (("item", "item_factor"), items),
        "occasion_loadings": (("occasion", "occasion_factor"), occasions),
        "scores": (("component", "item_factor", "occasion_factor"), scores),
        "intercept": (("item", "occasion"), rest),
    }
