"""The classes' latent means: free, or with a Tucker2 structure over items and occasions."""

from math import prod
from typing import Any

import numpy as np

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from ..core.vectors import slices
from .part import Arrays, Block, Part, Symbols, chosen, contrasts
from .priors import Priors


def _scaled_means(moments: Moments, structure: Structure) -> np.ndarray:
    """Return the classes' means in within-class SDs, as (K, occasions, items)."""
    shape = structure.n_occasions, structure.n_items
    return moments.means.reshape(-1, *shape) / np.sqrt(moments.pooled_variances.reshape(shape).mean(axis=0))


class FreeMeans(Part):
    by_class = ("means",)

    def __init__(self, structure: Structure, priors: Priors) -> None:
        self.structure, self._shape = structure, (structure.n_components, structure.n_variables)
        self.shapes = {"means": self._shape}
        between = contrasts(structure.n_components)
        self.blocks = [Block("mean_contrasts", "means", between, chosen(structure.gaussian), priors.means)]

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> None:
        mixture.means = values.reshape(self._shape)

    def backward(self, state: None, slopes: Slopes) -> np.ndarray:
        return slopes.means.reshape(len(slopes.means), -1)

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.means = arrays["means"]

    def start(self, moments: Moments) -> Arrays:
        return {"means": _scaled_means(moments, self.structure)}


def _class_means(arrays: Arrays) -> Any:
    """Return the Tucker2 part of the means, as (K, occasions, items)."""
    return arrays["occasion_loadings"] @ arrays["core"].mT @ arrays["item_loadings"].T


class TuckerMeans(Part):
    """``intercept + B N[k] Cᵀ``. The two subspaces are charted around the leading columns of the `axes`."""

    by_class = ("core",)

    def __init__(self, structure: Structure, priors: Priors, axes: list[np.ndarray] | None = None) -> None:
        self.structure, self.priors = structure, priors
        n_components, n_items, n_occasions = structure.n_components, structure.n_items, structure.n_occasions
        ranks, axes = (
            structure.sampled_ranks,
            axes or [np.eye(n_items)[:, structure.gaussian], np.eye(n_occasions)],
        )
        self.shapes = {
            "core": (n_components, *ranks),
            "item_loadings": (n_items, ranks[0]),
            "occasion_loadings": (n_occasions, ranks[1]),
            "intercept": (n_occasions, n_items),
        }
        places = slices(map(prod, self.shapes.values()))
        self._places = list(zip(self.shapes, places, self.shapes.values(), strict=True))
        scored = contrasts(n_components) if structure.intercept else np.eye(n_components)
        scale = priors.means * (structure.n_variables / max(ranks[0] * ranks[1], 1)) ** 0.5
        self.blocks, self._bases = [Block("mean_contrasts", "core", scored, ranks[0] * ranks[1], scale)], {}
        for way, columns, rank in zip(("item", "occasion"), axes, ranks, strict=True):
            self.blocks.append(
                Block(f"{way}_tilts", f"{way}_loadings", columns[:, rank:], rank, priors.loadings)
            )
            self._bases[f"{way}_loadings"] = columns[:, :rank]
        self.charted = any(block.size for block in self.blocks[1:])
        if structure.intercept:
            self.blocks += self._intercept_blocks()

    def _intercept_blocks(self) -> list[Block]:
        """Each item's contrasts over the occasions on which it was asked. No answer bears on the others."""
        structure = self.structure
        schedules, schedule_of_item = np.unique(structure.asked.T, axis=0, return_inverse=True)
        return [
            Block(
                "occasion_means" if schedule.all() else f"occasion_means_{number}",
                "intercept",
                np.eye(structure.n_occasions)[:, schedule] @ contrasts(schedule.sum()),
                np.eye(structure.n_items)[:, (schedule_of_item == number) & structure.gaussian],
                self.priors.occasion_means,
            )
            for number, schedule in enumerate(schedules)
            if schedule.any()
        ]

    @property
    def offsets(self) -> Arrays:
        return self._bases

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> Arrays:
        arrays = {name: values[place].reshape(shape) for name, place, shape in self._places}
        self.express(arrays, mixture)
        return arrays

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols | None = None) -> None:
        mixture.means = (arrays["intercept"] + _class_means(arrays)).reshape(
            (self.structure.n_components, -1)
        )

    def backward(self, state: Arrays, slopes: Slopes) -> np.ndarray:
        core, items, occasions, intercept = state.values()
        by_mean, n_rows = slopes.means.reshape(-1, len(core), *intercept.shape), len(slopes.means)
        by_score = (by_mean.reshape(-1, len(items)) @ items).reshape(*by_mean.shape[:3], -1)
        scores = (occasions @ core.mT).reshape(len(core) * len(occasions), -1)
        by_array = (
            by_score.mT @ occasions,
            by_mean.reshape(n_rows, -1, len(items)).mT @ scores,
            (by_score @ core).sum(axis=1),
            by_mean.sum(axis=1),
        )
        return np.concatenate([rows.reshape(n_rows, -1) for rows in by_array], axis=1)

    def start(self, moments: Moments) -> Arrays:
        means = _scaled_means(moments, self.structure)
        intercept = means.mean(axis=0) * self.structure.intercept
        identities = {name: np.eye(len(basis)) for name, basis in self._bases.items()}
        return identities | {"core": (means - intercept).mT, "intercept": intercept}

    def warmed(self, arrays: Arrays, known: Arrays) -> Arrays:
        """The means may have any ranks, as `recentred` reduces them."""
        return arrays | {name: known[name] for name in self.shapes if "core" in known and known["core"].size}

    def recentred(self, arrays: Arrays) -> tuple[TuckerMeans, Arrays]:
        part, means = self, _class_means(arrays)
        if self.charted:
            scatters = np.einsum("kti,ktj->ij", means, means), np.einsum("kti,kui->tu", means, means)
            spaces = (
                np.eye(self.structure.n_items)[:, self.structure.gaussian],
                np.eye(self.structure.n_occasions),
            )
            axes = [
                space @ np.linalg.eigh(space.T @ scatter @ space)[1][:, ::-1]
                for space, scatter in zip(spaces, scatters, strict=True)
            ]
            part = TuckerMeans(self.structure, self.priors, axes)
        items, occasions = part._bases.values()
        return part, arrays | part._bases | {"core": items.T @ means.mT @ occasions}

    def adopted(self, arrays: Arrays) -> Arrays:
        turns = {name: basis.T @ arrays[name] for name, basis in self._bases.items()}
        loadings = {name: arrays[name] @ np.linalg.pinv(turn) for name, turn in turns.items()}
        core = turns["item_loadings"] @ arrays["core"] @ turns["occasion_loadings"].T
        return arrays | loadings | {"core": core}
