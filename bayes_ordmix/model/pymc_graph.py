"""A model's calibrated posterior as an ordinary PyMC model."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pymc as pm

from ..blocks.anchoring import anchor, shrinkage
from ..blocks.thresholds import OrderedWithinItems, sorted_normals
from ..errors import ConvergenceWarning
from ..inference.calibration import Stretch
from ..inference.location import Location, locate
from ..inference.reported import (
    Frame,
    labelled_draws,
    natural_draws,
    reported_variables,
    with_full_covariances,
)
from ..inference.rivals import name_rivals
from ..ops import LogDensity, Summary, join, split
from ..parallel import single_threaded_blas
from ..progress import Progress
from .layout import Layout
from .target import Target

if TYPE_CHECKING:
    from .base import MixtureModel

_PILOT_DRAWS = 100  # of the normal approximation; they choose the rows that anchor the loadings


@dataclass(frozen=True)
class _Posterior:
    """The calibrated target, which holds the whole prior."""

    target: Target
    stretch: Stretch
    shrinkage: np.ndarray | None

    @classmethod
    def of(cls, target: Target, stretch: Stretch) -> "_Posterior":
        return cls(
            replace(target, sampled=True),
            stretch,
            None if (stretch.factors == 1).all() else shrinkage(stretch),
        )

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        offset = free - self.stretch.centre
        if self.shrinkage is None:
            value, gradient = self.target(self.stretch.raw_centre + offset)
        else:
            value, gradient = self.target(self.stretch.raw_centre + self.shrinkage @ offset)
            gradient = gradient @ self.shrinkage
        return value, gradient


@dataclass(frozen=True)
class _Report:
    """One draw of a fit's posterior variables, end to end, in a fixed order and with fixed anchors."""

    model: "MixtureModel"
    layout: Layout
    frame: Frame
    names: list[str]

    def __call__(self, free: np.ndarray) -> np.ndarray:
        arrays = natural_draws(self.layout, self.model.sample, free[None])
        draw = {name: own[0] for name, (_, own) in reported_variables(arrays, self.model, self.frame).items()}
        if "item_covariances" in draw:
            factors = draw["item_covariances"], draw["occasion_covariances"]
            draw["covariances"] = np.einsum("kij,ktu->kitju", *factors)
        return np.concatenate([draw[name].ravel() for name in self.names])


def build(model: "MixtureModel") -> pm.Model:
    """Find and calibrate the best mode, and return the posterior around it as a PyMC model."""
    with single_threaded_blas():
        location = locate(model, np.random.default_rng(0), None, Progress(False))
    if problems := location.problems | name_rivals(location.rivals):
        warnings.warn(
            f"Draws from this model should not be trusted: {'; '.join(problems.values())}. "
            "Try fewer components, a simpler family or likelihood='full'.",
            ConvergenceWarning,
            stacklevel=4,  # past the cached property
        )
    return graph_at(model, location)


def graph_at(model: "MixtureModel", location: Location) -> pm.Model:
    """Return the PyMC model of a posterior that has been located."""
    target, stretch = location.mode.target, location.stretch
    layout = target.layout
    positions = np.random.default_rng(0).standard_normal((_PILOT_DRAWS, layout.size))
    pilot = natural_draws(layout, model.sample, stretch.apply(positions))
    example = with_full_covariances(labelled_draws(pilot, model, 1).isel(draw=[0])).isel(
        chain=0, draw=0, drop=True
    )
    bare = model.for_persons(model.data, model.likelihood)  # without the graph, which would contain itself
    report = _Report(bare, layout, Frame.of(pilot, model.three_way), [*map(str, example.data_vars)])

    with pm.Model(coords={name: labels.values for name, labels in example.coords.items()}) as graph:
        normals = []
        for block in layout.free_blocks[:-1]:
            dims = f"{block.name}_row", f"{block.name}_column"
            graph.add_coords({dim: range(size) for dim, size in zip(dims, block.shape, strict=True)})
            normals.append(pm.Normal(block.name, 0.0, block.scale, dims=dims, shape=block.shape))
        probits = sorted_normals("probits", layout.wiring.n_cuts, layout.priors.thresholds, "threshold")
        order = OrderedWithinItems(layout.wiring.n_cuts)
        free = join([*normals, order.forward(probits)])

        # The target holds the prior, so the potential takes out what these variables declare.
        declared = free[-layout.n_thresholds :][order.later].sum() - 0.5 * (
            ((probits / layout.priors.thresholds) ** 2).sum() + (layout.precision * free**2).sum()
        )
        pm.Potential("likelihood", LogDensity(_Posterior.of(target, stretch)).at(free) - declared)
        reported = split(Summary(report)(free), [example[name].shape for name in report.names])
        for name, values in zip(report.names, reported, strict=True):
            pm.Deterministic(name, values, dims=example[name].dims)
    anchor(graph, stretch, [*(block.shape for block in layout.free_blocks[:-1]), (layout.n_thresholds,)])
    return graph
