"""Nominal items, as variables that correlate with no others and whose edges differ between classes.

A class multiplies the probabilities that the item's thresholds give by exp(tilts). The order of the
categories then has no bearing on anything.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from ..kernels.normal import FAR

_TINY = 1e-15


def _density(edges: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * edges**2) / np.sqrt(2 * np.pi)


def tilted_shares(edges: np.ndarray, tilts: np.ndarray) -> np.ndarray:
    """Return the probabilities (..., C), given edges (..., C + 1) and tilts (..., C)."""
    shares = np.diff(ndtr(edges)) * np.exp(tilts - tilts.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def tilted_edges(edges: np.ndarray, tilts: np.ndarray) -> np.ndarray:
    below = np.cumsum(tilted_shares(edges, tilts), axis=-1).clip(_TINY, 1 - _TINY)
    return np.concatenate([edges[..., :1], np.where(edges[..., 1:] < FAR, ndtri(below), FAR)], axis=-1)


def pull_tilted(by_tilted: np.ndarray, edges: np.ndarray, tilts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of slopes by the edges and by the tilts."""
    shares, inner = tilted_shares(edges, tilts), edges[..., 1:] < FAR
    by_below = by_tilted[..., 1:] * inner / _density(tilted_edges(edges, tilts)[..., 1:] * inner)
    by_share = np.cumsum(by_below[..., ::-1], axis=-1)[..., ::-1]
    by_tilt = shares * (by_share - (shares * by_share).sum(axis=-1, keepdims=True))
    by_plain = by_tilt / np.maximum(np.diff(ndtr(edges)), _TINY)
    return -np.diff(by_plain, prepend=0, append=0) * _density(edges), by_tilt
