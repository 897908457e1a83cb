"""A built-in model as a PyMC graph: named priors, the reported variables, and then the potential."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import clone_get_equiv

from ..core.markov import Markov, occasion_weights
from ..core.mixture import Mixture
from ..core.model import Model
from ..core.target import Target
from ..errors import ConvergenceWarning
from ..inference.location import Location
from ..inference.rivals import name_rivals
from ..parts.composed import Composed
from ..parts.part import Block
from ..results.reported import reported_labels, reported_variables
from ..results.tucker import Anchors, choose_anchors, reduced_means
from .anchoring import rescale
from .ops import LogDensity, differentiable, join, split
from .potentials import mixture_term
from .reading import CALIBRATION
from .thresholds import OrderedWithinItems, sorted_normals

_PILOT_DRAWS = 500  # of the normal approximation; they choose the rows that anchor the loadings


@dataclass
class _Symbols:
    covariates: np.ndarray
    pair = staticmethod(differentiable)

    def softmax(self, logits: Any) -> Any:
        return pt.special.softmax(logits, axis=-1)


@dataclass(frozen=True)
class _Calibrated:
    """The log-likelihood that `fit` samples."""

    target: Target
    shift: np.ndarray

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        return self.target(free - self.shift)


def build(model: Model, location: Location) -> pm.Model:
    """Return the PyMC model of a posterior that has been located."""
    if problems := location.problems | name_rivals(location.rivals):
        warnings.warn(
            f"Draws from this model should not be trusted: {'; '.join(problems.values())}. "
            "Try fewer components, a simpler family or likelihood='full'.",
            ConvergenceWarning,
            stacklevel=4,  # past the cached property
        )
    location = location.by_weight()
    target, centre = location.peak.target, location.peak.free + location.shift
    parameters = target.parameterization
    assert isinstance(parameters, Composed)
    shapes = [*(block.shape for block in parameters.blocks[:-1]), parameters.blocks[-1].shape[1:]]
    *starts, _ = split(centre, shapes)
    ordered = parameters.ordered_thresholds(centre)

    with pm.Model() as graph:
        normals = [_normal(block, start) for block, start in zip(parameters.blocks, starts, strict=False)]
        graph.add_coord("threshold", reported_labels(model)["threshold"])
        n_cuts, scale = parameters.structure.n_cuts, parameters.thresholds.scale
        thresholds = sorted_normals("ordered_thresholds", n_cuts, scale, "threshold", ordered)
        mixture = _expressed(model, parameters, normals, thresholds)
        fields, optional = _report(model, mixture, _anchors(model, location))
        term = pm.Potential(
            "likelihood",
            mixture_term(target.engine.name, model.data, model.structure, *fields, **optional),
        )
        if target.stretch or location.shift.any() or model.structure.n_factors:
            calibrated = LogDensity(_Calibrated(replace(target, flat=True), location.shift))
            _calibrate(term, calibrated.of(join([*normals, _probits(parameters, mixture)])), location)
    unconstrained = np.append(centre[: -len(ordered)], parameters.thresholds.unconstrained(ordered))
    rescale(graph, unconstrained, location.peak.whitening, shapes)
    return graph


def _normal(block: Block, start: np.ndarray) -> Any:
    """Add a block's prior. Its chains start at the mode with no ``initval``, which PyMC could not copy."""
    dims = f"{block.name}_row", f"{block.name}_column"
    pm.modelcontext(None).add_coords({dim: range(size) for dim, size in zip(dims, block.shape, strict=True)})
    return pm.CustomDist(
        block.name,
        0.0,
        block.scale,
        dist=lambda mean, sd, size: pm.Normal.dist(mean, sd, size=size),
        support_point=lambda *_: pt.as_tensor(start),
        class_name="Normal",
        shape=block.shape,
        dims=dims,
    )


def _expressed(model: Model, parameters: Composed, normals: list[Any], thresholds: Any) -> Mixture:
    """Return the mixture, on the sampler's scale, as a record of tensors."""
    arrays = {
        name: pt.as_tensor(offset) for name, offset in parameters.expand(np.zeros(parameters.size)).items()
    }
    for block, normal in zip(parameters.blocks, normals, strict=False):
        (targets, sources, factors), array = block.links(), arrays[block.target]
        added = array.ravel()[targets].inc(factors * normal.ravel()[sources])
        arrays[block.target] = added.reshape(array.type.shape)
    mixture, symbols = Mixture(parameters.structure.n_cuts), _Symbols(model.coding.design(model.data.other))
    for part in (*parameters.parts, parameters.thresholds):
        part.express(arrays | {"ordered_thresholds": thresholds}, mixture, symbols)
    return mixture


def _anchors(model: Model, location: Location) -> Anchors | None:
    structure = model.structure
    if not (model.three_way and structure.item_rank):
        return None
    pilot = location.draws(np.random.default_rng(0).standard_normal((_PILOT_DRAWS, len(location.shift))))
    standardised = pilot.mixtures(model.patterns).standardised(structure.occasion_shares)
    return choose_anchors(reduced_means(*standardised, structure), structure)


def _report(model: Model, mixture: Mixture, anchors: Anchors | None) -> tuple[list[Any], dict[str, Any]]:
    """Add a fit's variables to the graph, and return the potential's arguments as functions of them."""
    graph, structure, labels = pm.modelcontext(None), model.structure, reported_labels(model)
    sizes = {
        "component": model.n_components,
        "component_2": model.n_components,
        "distinct_step": structure.markov_shapes(0)["moves"][2],
        "category": max(structure.n_categories),
        "item_factor": structure.item_rank,
        "occasion_factor": structure.occasion_rank,
    }
    labels |= {dim: range(size) for dim, size in sizes.items()}

    def add(name: str, dims: tuple[str, ...], values: Any) -> Any:
        graph.add_coords({dim: labels[dim] for dim in dims if dim not in graph.coords})
        return pm.Deterministic(name, pt.specify_shape(values, [len(labels[dim]) for dim in dims]), dims=dims)

    by_person, weights, optional = None, mixture.weights, dict[str, Any]()
    if isinstance(markov := mixture.membership, Markov):
        patterns, waves = model.patterns, structure.n_waves
        flows = pt.stack(
            markov.mean_flows(
                patterns.covariates,
                patterns.frequencies / patterns.n_persons,
                waves,
                len(model.coding.columns),
            ),
            axis=2,
        )
        weights, mixture = (
            occasion_weights(flows, waves - 1).mean(axis=1),
            replace(mixture, membership=markov._replace(flows=flows)),
        )
        optional = {"markov": join(markov[:4]), "coding": model.coding if model.coding.levels else None}
    elif mixture.membership:
        by_person, frequencies = pt.exp(mixture.log_weights), model.patterns.row_weights(model.data)
        weights = frequencies / frequencies.sum() @ by_person
    weights = add("weights", ("component",), weights)
    variables = reported_variables(replace(mixture, weights=weights).as_draw(), model, anchors, pt.linalg)
    named = {
        name: add(name, dims, values[0]) for name, (dims, values) in variables.items() if name != "weights"
    }

    shape = model.n_components, structure.n_variables
    if "item_covariances" in named:
        product = (
            named["item_covariances"][:, :, None, :, None] * named["occasion_covariances"][:, None, :, None]
        )
        named["covariances"] = add(
            "covariances", ("component", "item", "occasion", "item_2", "occasion_2"), product
        )
    if "covariances" in named:
        matrices = named["covariances"].transpose(0, 2, 1, 4, 3) if model.three_way else named["covariances"]
    elif "factor_loadings" in named:
        loadings = named["factor_loadings"]
        matrices = loadings @ named["factor_covariances"] @ loadings.T + named["unique_variances"][
            ..., None
        ] * np.eye(shape[1])
    elif "variances" in named:
        matrices = named["variances"][..., None] * np.eye(shape[1])
    else:
        by_occasion = named["occasion_covariances"].diagonal(axis1=1, axis2=2)
        matrices = (by_occasion[..., None] * named["item_variances"][:, None]).reshape((*shape, 1)) * np.eye(
            shape[1]
        )
    means = named["means"].mT.reshape(shape) if model.three_way else named["means"]
    extras = {"style": "response_style", "tilts": "nominal_tilts", "trait": "trait_loadings"}
    return [
        weights if by_person is None else by_person,
        means,
        matrices.reshape((*shape, shape[1])),
        named["thresholds"],
    ], optional | {option: named.get(name) for option, name in extras.items()}


def _probits(parameters: Composed, mixture: Mixture) -> Any:
    """Return the free parameters by which the built-in sampler moves the thresholds."""
    edges, shares = parameters.thresholds.margins(mixture)
    below = (shares * pt.erfc(-edges / np.sqrt(2))).sum(axis=0)
    return OrderedWithinItems(mixture.n_cuts).forward(-np.sqrt(2) * pt.erfcinv(below))


def _calibrate(term: Any, calibrated: Any, location: Location) -> None:
    """Add the potential that puts the calibrated likelihood in the raw one's place.

    It is a function of the priors' variables. Once ``pm.do`` has fixed a reported variable, which it would
    not see, it divides the raw likelihood by the largest overcount instead.
    """
    given, variables = term.owner.inputs[1], pm.modelcontext(None).free_RVs
    as_built = clone_get_equiv(variables, [given], copy_inputs=False, copy_orphans=False)[given]
    overcount = location.stretch.factors.max() ** 2 if location.stretch else 1.0
    pm.Potential(CALIBRATION, pt.where(pt.eq(given, as_built).all(), calibrated, term / overcount) - term)
