"""The forms that the classes' correlations take. Draws and rows of slopes have one more axis in front."""

from functools import cache
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from ..kernels.correlation import from_kronecker, pull_kronecker


def count_pairs(size: int) -> int:
    return size * (size - 1) // 2


@cache
def pair_numbers(size: int) -> np.ndarray:
    """Return each entry's place in the strict lower triangle, row after row; 0 on the diagonal."""
    places = np.zeros((size, size), int)
    places[np.tril_indices(size, -1)] = np.arange(count_pairs(size))
    return places + places.T


def as_matrices(pairs: Any, size: int) -> Any:
    """Return the matrices with these lower triangles, which may be arrays or PyTensor's tensors."""
    if isinstance(pairs, np.ndarray) and not pairs.shape[-1]:
        return np.broadcast_to(np.eye(size), (*pairs.shape[:-1], size, size))
    # One index a dimension: PyTensor's Numba backend fails on the gradient of a matrix of them.
    entries = pairs[..., pair_numbers(size).ravel()].reshape((*pairs.shape[:-1], size, size))
    return entries * (1 - np.eye(size)) + np.eye(size)


def as_pairs(covariances: np.ndarray) -> np.ndarray:
    """Return the correlations of covariance matrices, as lower triangles."""
    sds = np.sqrt(covariances.diagonal(axis1=-2, axis2=-1))
    rows, columns = np.tril_indices(sds.shape[-1], -1)
    return np.ascontiguousarray(covariances[..., rows, columns] / (sds[..., rows] * sds[..., columns]))


def least_eigenvalue(pairs: np.ndarray) -> float:
    return float(np.linalg.eigvalsh(as_matrices(pairs, (1 + isqrt(1 + 8 * pairs.shape[-1])) // 2)).min())


def leading_axes(products: np.ndarray, n_factors: int, least: float = 0.0) -> np.ndarray:
    """Return the loadings on independent factors that come closest to these covariance matrices."""
    values, vectors = np.linalg.eigh(products)
    return vectors[..., -n_factors:] * np.sqrt(values[..., None, -n_factors:].clip(least))


class Dense(NamedTuple):
    """The strict lower triangles, as (K, pairs). With no columns, all correlations are zero."""

    pairs: np.ndarray

    def flat(self) -> np.ndarray:
        """Return the correlations of all pairs of variables."""
        return self.pairs

    def pull(self, by_pair: np.ndarray) -> Dense:
        """Turn rows of slopes by `flat` into slopes by the fields."""
        return Dense(by_pair if self.pairs.size else by_pair[..., :0])

    @property
    def items(self) -> np.ndarray:
        return self.pairs

    def least_eigenvalue(self) -> float:
        return least_eigenvalue(self.pairs)

    def factors(self, n_items: int, n_occasions: int) -> Kronecker:
        """Return the first occasion's and the first item's correlations: the factors, if there are such."""
        places = pair_numbers(n_items * n_occasions)
        parts = places[:n_items, :n_items], places[::n_items, ::n_items]
        return Kronecker(*(self.pairs.take(part[np.tril_indices(len(part), -1)], axis=-1) for part in parts))


class Kronecker(NamedTuple):
    """The lower triangles of two factors. Variable ``occasion * n_items + item`` is that item then."""

    items: np.ndarray
    occasions: np.ndarray

    def flat(self) -> np.ndarray:
        return from_kronecker(*self)

    def pull(self, by_pair: np.ndarray) -> Kronecker:
        return Kronecker(*pull_kronecker(by_pair, *self))

    def least_eigenvalue(self) -> float:
        """Of either factor."""
        return min(map(least_eigenvalue, self))


class Factored(NamedTuple):
    """Items that correlate through a few factors and, as in `Kronecker`, over any occasions.

    Attributes
    ----------
    loadings : ndarray of shape (K, items, factors)
        Standardised, on independent factors.
    occasions : ndarray of shape (K, pairs)
    roots : ndarray of shape (K, factors, factors)
        Of the covariances of the factors that the classes share. No likelihood reads them.
    """

    loadings: np.ndarray
    occasions: np.ndarray
    roots: np.ndarray

    @property
    def items(self) -> np.ndarray:
        rows, columns = np.tril_indices(self.loadings.shape[-2], -1)
        return (self.loadings @ self.loadings.mT)[..., rows, columns]

    def flat(self) -> np.ndarray:
        return from_kronecker(np.ascontiguousarray(self.items), self.occasions)

    def pull(self, by_pair: np.ndarray) -> Factored:
        by_item, by_occasion = pull_kronecker(by_pair, np.ascontiguousarray(self.items), self.occasions)
        size = self.loadings.shape[1]
        by_loading = (as_matrices(by_item, size) - np.eye(size)) @ self.loadings
        return Factored(by_loading, by_occasion, np.zeros(0))

    def least_eigenvalue(self) -> float:
        """Or the least unique variance, which bounds that of the items."""
        return min(1 - float((self.loadings**2).sum(axis=-1).max()), least_eigenvalue(self.occasions))


type Correlations = Dense | Kronecker | Factored
