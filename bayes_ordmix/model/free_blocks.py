"""Which free parameters a structure has, in blocks with normal priors."""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from ..kernels.parameter_map import BLOCKS
from .priors import Priors
from .structure import Structure


class FreeBlock(NamedTuple):
    """Free parameters X with independent normal priors, which add ``left @ X @ right.T`` to a block."""

    name: str
    target: str
    left: np.ndarray
    right: np.ndarray | int  # a number stands for the identity matrix of that size
    scale: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[1], self.right if isinstance(self.right, int) else self.right.shape[1]


def contrasts(size: int) -> np.ndarray:
    """Return orthonormal columns that each sum to zero."""
    return helmert(size).T


def mean_contrasts(structure: Structure) -> np.ndarray:
    return contrasts(structure.n_components) if structure.intercept else np.eye(structure.n_components)


def block_shapes(structure: Structure, n_covariates: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the kernel's blocks."""
    n_components, n_items, n_occasions = structure.n_components, structure.n_items, structure.n_occasions
    item_rank, occasion_rank = structure.sampled_ranks
    shapes = [
        (n_components,),
        (n_components, n_covariates),
        (n_components, item_rank, occasion_rank),
        (n_items, item_rank),
        (n_occasions, occasion_rank),
        (n_occasions, n_items),
        (n_components, n_items),
        (n_components, n_occasions),
        (n_components, structure.correlated * n_items * (n_items - 1) // 2),
        (n_components, structure.correlated * n_occasions * (n_occasions - 1) // 2),
        (sum(structure.n_categories) - n_items,),
    ]
    return dict(zip(BLOCKS, shapes, strict=True))


def _intercept_blocks(structure: Structure, scale: float) -> list[FreeBlock]:
    """Each item's contrasts over the occasions on which it was asked. No answer bears on the others."""
    schedules, schedule_of_item = np.unique(structure.asked.T, axis=0, return_inverse=True)
    return [
        FreeBlock(
            "occasion_means" if schedule.all() else f"occasion_means_{number}",
            "intercept",
            np.eye(structure.n_occasions)[:, schedule] @ contrasts(schedule.sum()),
            np.eye(structure.n_items)[:, schedule_of_item == number],
            scale,
        )
        for number, schedule in enumerate(schedules)
        if schedule.any()
    ]


def list_free_blocks(
    structure: Structure, priors: Priors, n_covariates: int, item_axes: np.ndarray, occasion_axes: np.ndarray
) -> list[FreeBlock]:
    """List the free parameters. None is redundant: whatever could drift is a sum-to-zero contrast."""
    shapes = block_shapes(structure, n_covariates)
    item_rank, occasion_rank = structure.sampled_ranks
    between, shared = contrasts(structure.n_components), np.ones((structure.n_components, 1))
    over_time = contrasts(structure.n_occasions)
    scaled_items = np.eye(structure.n_items)[:, np.array(structure.n_categories) > 2]
    scaled_occasions = over_time if scaled_items.size else over_time[:, :0]  # binary items show no scale
    core_size = item_rank * occasion_rank
    core_scale = priors.means * (structure.n_variables / max(core_size, 1)) ** 0.5
    blocks = [
        FreeBlock("weight_contrasts", "logits", between, 1, priors.weights),
        FreeBlock("effect_contrasts", "effects", between, n_covariates, priors.covariate_effects),
        FreeBlock("mean_contrasts", "core", mean_contrasts(structure), core_size, core_scale),
        FreeBlock("item_tilts", "item_loadings", item_axes[:, item_rank:], item_rank, priors.loadings),
        FreeBlock(
            "occasion_tilts",
            "occasion_loadings",
            occasion_axes[:, occasion_rank:],
            occasion_rank,
            priors.loadings,
        ),
        FreeBlock("occasion_log_sds", "occasion_log_sds", shared, scaled_occasions, priors.log_sds),
    ]
    if structure.intercept:
        blocks += _intercept_blocks(structure, priors.occasion_means)
    for way, scaled in (("item", scaled_items), ("occasion", scaled_occasions)):
        fisher, n_pairs = f"{way}_fisher", shapes[f"{way}_fisher"][1]
        blocks.append(FreeBlock(fisher, fisher, shared, n_pairs, priors.correlations))
        if structure.variances == "varying":
            blocks.append(
                FreeBlock(f"{way}_log_sd_contrasts", f"{way}_log_sds", between, scaled, priors.log_sds)
            )
        if structure.correlations == "varying":
            blocks.append(
                FreeBlock(f"{fisher}_contrasts", fisher, between, n_pairs, priors.deviation_scale(n_pairs))
            )
    blocks.append(FreeBlock("probits", "probits", np.ones((1, 1)), shapes["probits"][0], np.inf))
    return [block for block in blocks if prod(block.shape)]


def count_parameters(structure: Structure, n_covariates: int = 0) -> int:
    """Return the number of free parameters."""
    axes = np.eye(structure.n_items), np.eye(structure.n_occasions)
    return sum(prod(block.shape) for block in list_free_blocks(structure, Priors(), n_covariates, *axes))
