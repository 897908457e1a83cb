"""A model's calibrated posterior as an ordinary PyMC model."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import xarray as xr

from ..blocks.anchoring import anchor, shrinkage
from ..blocks.thresholds import OrderedWithinItems, sorted_normals
from ..errors import ConvergenceWarning
from ..inference.calibration import Stretch
from ..inference.location import Location, locate
from ..inference.reported import natural_draws, with_full_covariances
from ..inference.target import Target
from ..ops import LogDensity, Summary, join, split
from ..parallel import single_threaded_blas
from ..progress import Progress

if TYPE_CHECKING:
    from .base import MixtureModel

_PILOT_DRAWS = 100  # of the normal approximation; they choose the rows that anchor the loadings


@dataclass(frozen=True)
class _Evidence:
    """What the data add to the log prior: the calibrated target less that prior."""

    target: Target
    stretch: Stretch
    shrinkage: np.ndarray | None

    @classmethod
    def of(cls, target: Target, stretch: Stretch) -> "_Evidence":
        return cls(target, stretch, None if (stretch.factors == 1).all() else shrinkage(stretch))

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        offset = free - self.stretch.centre
        if self.shrinkage is None:
            value, gradient = self.target(self.stretch.raw_centre + offset)
        else:
            value, gradient = self.target(self.stretch.raw_centre + self.shrinkage @ offset)
            gradient = gradient @ self.shrinkage
        prior, slope = self.target.layout.log_prior(free)
        return value - prior, gradient - slope


class _Report:
    """One draw of a fit's posterior variables, end to end, in a fixed order and with fixed anchors."""

    def __init__(self, model: "MixtureModel", location: Location, pilot: xr.Dataset) -> None:
        self.layout, self.sample = location.mode.target.layout, model.sample
        self.names = list(dict.fromkeys([*map(str, pilot.data_vars), "covariances"]))
        self.covariate_scales = np.array(model.coding.scales)
        weights = natural_draws(self.layout, self.sample, location.stretch.centre[None])["weights"][0]
        self.order = np.argsort(-weights, kind="stable")
        self.anchors = {
            way: np.flatnonzero(np.ptp(pilot[f"{way}_loadings"].values, axis=(0, 1)).max(axis=1) == 0)
            for way in ("item", "occasion")
            if "scores" in pilot
        }

    def __call__(self, free: np.ndarray) -> np.ndarray:
        draw = {name: own[0] for name, own in natural_draws(self.layout, self.sample, free[None]).items()}
        shared = ("thresholds", "item_axes", "occasion_axes")
        draw = {name: own if name in shared else own[self.order] for name, own in draw.items()}
        draw["means"] = draw["means"].transpose(0, 2, 1)
        draw["covariances"] = np.einsum(
            "kij,ktu->kitju", draw["item_covariances"], draw["occasion_covariances"]
        )
        draw["covariate_intercepts"] = draw["logits"][1:] - draw["logits"][0]
        draw["covariate_effects"] = (draw["effects"][1:] - draw["effects"][0]) / self.covariate_scales
        if self.anchors:
            draw |= self._reduction(draw)
        return np.concatenate([draw[name].ravel() for name in self.names])

    def _reduction(self, draw: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        items, occasions = (draw[f"{way}_axes"][rows] for way, rows in self.anchors.items())
        by_item = draw["item_axes"] @ np.linalg.inv(items)
        by_occasion = draw["occasion_axes"] @ np.linalg.inv(occasions)
        scores = items @ draw["core"] @ occasions.T
        if self.layout.structure.intercept:
            scores -= np.tensordot(draw["weights"], scores, 1)
        return {
            "item_loadings": by_item,
            "occasion_loadings": by_occasion,
            "scores": scores,
            "intercept": draw["means"][0] - by_item @ scores[0] @ by_occasion.T,
        }


def build(model: "MixtureModel") -> pm.Model:
    """Find and calibrate the best mode, and return the posterior around it as a PyMC model."""
    with single_threaded_blas():
        location = locate(model, np.random.default_rng(0), None, Progress(False))
    if location.problems:
        warnings.warn(
            f"Draws from this model should not be trusted: {'; '.join(location.problems)}. "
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
    pilot = model.report_draws(layout, stretch.apply(positions), 1)
    report = _Report(model, location, pilot)
    example = with_full_covariances(pilot.isel(draw=[0])).isel(chain=0, draw=0, drop=True)

    with pm.Model(coords={name: labels.values for name, labels in example.coords.items()}) as graph:
        normals = []
        for block in layout.free_blocks[:-1]:
            dims = f"{block.name}_row", f"{block.name}_column"
            graph.add_coords({dim: range(size) for dim, size in zip(dims, block.shape, strict=True)})
            normals.append(pm.Normal(block.name, 0.0, block.scale, dims=dims, shape=block.shape))
        probits = sorted_normals("probits", layout.wiring.n_cuts, layout.priors.thresholds, "threshold")
        free = join([*normals, OrderedWithinItems(layout.wiring.n_cuts).forward(probits)])

        pm.Potential("likelihood", LogDensity(_Evidence.of(target, stretch)).at(free))
        reported = split(Summary(report)(free), [example[name].shape for name in report.names])
        for name, values in zip(report.names, reported, strict=True):
            pm.Deterministic(name, values, dims=example[name].dims)
    anchor(graph, stretch, [*(block.shape for block in layout.free_blocks[:-1]), (layout.n_thresholds,)])
    return graph
