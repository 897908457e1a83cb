"""A mixture's draws as labelled variables, where each item has mean 0 and variance 1, and back."""

from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
import xarray as xr

from ..core.correlations import Correlations, Dense, Factored, Kronecker, as_matrices, as_pairs
from ..core.markov import Markov, occasion_weights
from ..core.membership import Cells, Logit
from ..core.mixture import Mixture
from ..core.model import Model
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.covariates import CovariateCoding
from .factors import as_factored, factor_variables
from .tucker import Anchors, choose_anchors, reduced_means, tucker_variables

type Variables = dict[str, tuple[tuple[str, ...], Any]]  # with their dimensions after the draws

_SINGLE_PRECISION_FROM = 20_000_000  # values of the three-way covariances, whose factors stay in double


def reported_variables(
    draws: Mixture, model: Model, anchors: Anchors | None = None, linalg: ModuleType = np.linalg
) -> Variables:
    """Return the posterior's variables. Given `anchors` and PyTensor's `linalg`, `draws` may hold tensors."""
    structure = model.structure
    draws, shift = draws.standardised(structure.occasion_shares)
    cells = (-1, structure.n_components, structure.n_occasions, structure.n_items)
    by_variable = ("component", "item", "occasion")[: 2 + model.three_way]

    def labelled(values: Any) -> tuple[tuple[str, ...], Any]:
        return by_variable, values.reshape(cells).mT if model.three_way else values

    variables = {"weights": (("component",), draws.weights), "means": labelled(draws.means)}
    if structure.kronecker:
        variables |= _kronecker_factors(draws, model)
    elif structure.variances_only:
        variables["variances"] = labelled(draws.sds**2)
    else:
        matrices = _covariances(_of_items(draws.correlations), draws.sds, structure.n_variables)
        if model.three_way:
            matrices = matrices.reshape(cells + cells[2:]).transpose(0, 1, 3, 2, 5, 4)
        variables["covariances"] = (*by_variable, *(f"{dim}_2" for dim in by_variable[1:])), matrices
    if isinstance(draws.correlations, Factored):
        variables |= factor_variables(
            draws.weights, _item_sds(draws.sds, structure), draws.correlations, structure, linalg
        )
    if draws.tilts is not None:
        variables["nominal_tilts"] = ("component", "nominal_item", "category"), draws.tilts
    if draws.style is not None:  # reversing everyone's style changes nothing, so high means extreme
        variables["response_style"] = ("style_effect",), draws.style * (1 - 2 * (draws.style[:, :1] < 0))
    if model.three_way and structure.item_rank:
        reduced = reduced_means(draws, shift, structure)
        anchors = anchors or choose_anchors(reduced, structure)
        variables |= tucker_variables(draws.means.reshape(cells), reduced, structure, anchors, linalg)
    variables["thresholds"] = ("threshold",), draws.thresholds
    if isinstance(draws.membership, Cells):
        variables["cell_weights"] = ("component", "cell"), draws.membership.weights
    elif (
        draws.membership
        and isinstance(model.coding, CovariateCoding)
        and model.coding.levels
        and structure.n_components > 1
    ):
        intercepts, effects = (field[:, 1:] - field[:, :1] for field in draws.membership[:2])
        variables["covariate_intercepts"] = ("contrast",), intercepts
        variables["covariate_effects"] = ("contrast", "covariate"), effects / np.array(model.coding.scales)
    if draws.trait is not None:  # reversing everyone's trait changes nothing
        sides = (draws.trait * draws.trait[:1]).sum(axis=1, keepdims=True) * draws.trait[0].sum()
        variables["trait_loadings"] = ("item",), draws.trait * (1 - 2 * (sides < 0))
    return variables | (_moves(draws.membership, model) if isinstance(draws.membership, Markov) else {})


def _moves(markov: Markov, model: Model) -> Variables:
    """Return the population's shares and transitions, and the logits that give them."""
    shares, square = occasion_weights(markov.flows, model.structure.n_waves - 1), ("component", "component_2")
    variables: Variables = {
        "occasion_weights": (("component", "occasion"), shares),
        "transitions": ((*square, "step"), markov.flows / markov.flows.sum(axis=2, keepdims=True)),
        "first_logits": (("component",), markov.intercepts),
        "transition_logits": ((*square, "distinct_step"), markov.moves),
    }
    if isinstance(model.coding, CovariateCoding) and model.coding.levels:
        variables["transition_effects"] = (
            (*square, "covariate"),
            markov.move_effects / np.array(model.coding.scales),
        )
    return variables


def _of_items(form: Correlations) -> Any:
    return form if isinstance(form, Factored) else form.items


def _covariances(pairs: Any, sds: Any, size: int) -> Any:
    if isinstance(pairs, Factored):
        matrices = pairs.loadings @ pairs.loadings.mT * (1 - np.eye(size)) + np.eye(size)
    else:
        matrices = as_matrices(pairs, size)
    return matrices * sds[..., None] * sds[..., None, :]


def _item_sds(sds: Any, structure: Structure) -> Any:
    """Pool the variances over occasions."""
    return (sds**2).reshape((sds.shape[0], -1, structure.n_occasions, structure.n_items)).mean(axis=2) ** 0.5


def _kronecker_factors(draws: Mixture, model: Model) -> Variables:
    """The occasions' factor has a mean diagonal of 1, and the items' carries the scale."""
    structure, pairs = model.structure, draws.correlations
    sizes = structure.n_items, structure.n_occasions
    if isinstance(pairs, Dense):
        pairs = pairs.factors(*sizes) if structure.correlated else Kronecker(pairs.pairs, pairs.pairs)
    sds = draws.sds.reshape((-1, structure.n_components, *sizes[::-1]))
    item_sds = _item_sds(draws.sds, structure)
    occasions = _covariances(pairs[1], sds[..., 0] / item_sds[..., :1], sizes[1])
    variables: Variables
    if structure.variances_only:
        variables = {"item_variances": (("component", "item"), item_sds**2)}
    else:
        variables = {
            "item_covariances": (
                ("component", "item", "item_2"),
                _covariances(_of_items(pairs), item_sds, sizes[0]),
            )
        }
    return variables | {"occasion_covariances": (("component", "occasion", "occasion_2"), occasions)}


def threshold_labels(items: list[str], data: OrdinalData) -> list[str]:
    categories = list(data.categories.values()) * (len(items) // data.n_items)
    pairs = zip(items, map(pairwise, categories), strict=True)
    return [f"{item}: {below}|{above}" for item, cuts in pairs for below, above in cuts]


def reported_labels(model: Model) -> dict[str, Any]:
    """Return the labels along the dimensions that are not simply numbered from zero."""
    data = model.data
    items = model.item_names
    return {
        **dict.fromkeys(("item", "item_2"), items),
        **dict.fromkeys(("occasion", "occasion_2"), data.occasions),
        **dict.fromkeys(("factor", "factor_2"), model.factor_names),
        "nominal_item": [items[place] for place in model.structure.nominal],
        "step": [f"{before}-{after}" for before, after in pairwise(data.occasions or [])],
        "style_effect": ["stretch", "shift"],
        "contrast": np.arange(1, model.n_components),
        "covariate": model.coding.columns,
        "threshold": threshold_labels(items, data),
    }


def as_dataset(variables: Variables, labels: dict[str, Any], chains: int) -> xr.Dataset:
    """Return variables whose chains lie end to end as a group of a DataTree."""
    by_chain = {
        name: (("chain", "draw", *dims), values.reshape(chains, len(values) // chains, *values.shape[1:]))
        for name, (dims, values) in variables.items()
    }
    sizes = {
        dim: size for dims, values in by_chain.values() for dim, size in zip(dims, values.shape, strict=True)
    }
    return xr.Dataset(by_chain, {dim: labels.get(dim, np.arange(size)) for dim, size in sizes.items()})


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


def joined_chains(posterior: xr.Dataset, name: str) -> np.ndarray:
    """Return a variable with its chains end to end."""
    values = posterior[name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


def as_mixture(reported: xr.Dataset, model: Model, structure: Structure | None = None) -> Mixture:
    """Undo `reported_variables`, but for the scale; `structure` replaces the model's."""
    structure = structure or model.structure
    rows = {str(name): joined_chains(reported, str(name)) for name in reported}
    lead = rows["weights"].shape

    def flat(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.mT if model.three_way else values).reshape(*lead, -1)

    def variances(prefix: str) -> np.ndarray:
        return rows[name] if (name := f"{prefix}variances") in rows else matrices[prefix].diagonal(0, 2, 3)

    matrices = {name.removesuffix("covariances"): rows[name] for name in rows if name.endswith("covariances")}
    if "" in matrices and model.three_way:
        matrices[""] = matrices[""].transpose(0, 1, 3, 2, 5, 4).reshape(*lead, structure.n_variables, -1)
    if structure.kronecker:
        sds = np.sqrt(flat(variances("item_")[..., None] * variances("occasion_")[:, :, None]))
    else:
        sds = np.sqrt(flat(rows["variances"]) if "variances" in rows else variances(""), order="C")
    mixture = Mixture(
        structure.n_cuts, rows["weights"], flat(rows["means"]), sds, Dense(np.zeros((*lead, 0)))
    )
    mixture.thresholds = np.ascontiguousarray(rows["thresholds"])
    mixture.style, mixture.tilts, mixture.kinds = (
        rows.get("response_style"),
        rows.get("nominal_tilts"),
        structure.kinds,
    )
    if structure.n_factors:
        occasions = as_pairs(matrices["occasion_"]) if structure.kronecker else np.zeros((*lead, 0))
        mixture.correlations = as_factored(rows, _item_sds(sds, structure), occasions)
    elif structure.correlated and structure.kronecker:
        mixture.correlations = Kronecker(as_pairs(matrices["item_"]), as_pairs(matrices["occasion_"]))
    elif structure.correlated:
        mixture.correlations = Dense(as_pairs(matrices[""]))
    if "cell_weights" in rows:
        mixture.membership = Cells(np.concatenate([rows["cell_weights"], rows["weights"][..., None]], axis=2))
    elif "covariate_effects" in rows and isinstance(model.coding, CovariateCoding):
        intercepts, effects = rows["covariate_intercepts"], rows["covariate_effects"] * model.coding.scales
        mixture.membership = Logit(
            np.pad(intercepts, ((0, 0), (1, 0))), np.pad(effects, ((0, 0), (1, 0), (0, 0)))
        )
    mixture.trait = rows.get("trait_loadings")
    if "transition_logits" in rows:
        scales, square = np.array(getattr(model.coding, "scales", [])), (*lead, lead[1], 0)
        effects = mixture.membership[1] if mixture.membership else np.zeros((*lead, len(scales)))  # type: ignore[misc]
        move_effects = rows.get("transition_effects", np.zeros(square)) * scales
        mixture.membership = Markov(
            rows["first_logits"], effects, rows["transition_logits"], move_effects, np.zeros(square)
        )
    return mixture
