"""The Tucker2 factors of the class means, from the kernel's blocks."""

from collections.abc import Mapping

import numpy as np

from .free_blocks import mean_contrasts
from .structure import Structure


def tucker_factors(structure: Structure, blocks: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Return draws of the item loadings, the core and the occasion loadings, at the structure's own ranks."""
    items, core, occasions = (blocks[name] for name in ("item_loadings", "core", "occasion_loadings"))
    if items.shape[-1] > structure.item_rank:
        items, core = _absorb_core(structure, items, core)
    elif occasions.shape[-1] > structure.occasion_rank:
        occasions, core = _absorb_core(structure, occasions, core.swapaxes(2, 3))
        core = core.swapaxes(2, 3)
    return [items, core, occasions]


def _absorb_core(
    structure: Structure, loadings: np.ndarray, core: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take the free class means as the loadings, which leaves a constant core."""
    scored = mean_contrasts(structure)
    absorbed = np.einsum("diq,dkqs,ka->dias", loadings, core, scored, optimize=True)
    constant = np.kron(scored[:, :, None], np.eye(core.shape[3]))
    return absorbed.reshape(*loadings.shape[:2], -1), np.tile(constant, (len(core), 1, 1, 1))


def class_means(blocks: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the Tucker2 part of the means, as (K, occasions, items)."""
    return blocks["occasion_loadings"] @ blocks["core"].transpose(0, 2, 1) @ blocks["item_loadings"].T
