"""What a part of a model owns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg import helmert

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments

type Arrays = dict[str, Any]


class Block(NamedTuple):
    """Free parameters X with independent normal priors, which add ``left @ X @ right.T`` to an array."""

    name: str
    target: str
    left: np.ndarray
    right: np.ndarray | int  # a number stands for the identity matrix of that size
    scale: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[1], self.right if isinstance(self.right, int) else self.right.shape[1]

    @property
    def size(self) -> int:
        return prod(self.shape)

    def links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the same map as sparse entries: places in the flat array, in the flat block, and factors."""
        left, right = _entries(self.left), _entries(self.right)
        targets, sources = left[0][:, None] * right[3] + right[0], left[1][:, None] * self.shape[1] + right[1]
        return targets.ravel(), sources.ravel(), np.outer(left[2], right[2]).ravel()


def _entries(matrix: np.ndarray | int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The rows, columns and values of a matrix's non-zero entries, and its number of rows."""
    if isinstance(matrix, int):
        return np.arange(matrix), np.arange(matrix), np.ones(matrix), matrix
    rows, columns = np.nonzero(matrix)
    return rows, columns, matrix[rows, columns], len(matrix)


def contrasts(size: int) -> np.ndarray:
    """Return orthonormal columns that each sum to zero."""
    return helmert(size).T


def chosen(mask: np.ndarray) -> np.ndarray | int:
    """Return the columns of the identity matrix that a mask picks, as a block's `right`."""
    return len(mask) if mask.all() else np.eye(len(mask), dtype=bool)[:, mask]


class Symbols(Protocol):
    """What a part needs to write itself into a PyTensor graph, beyond the tensors' own operators."""

    covariates: np.ndarray

    def softmax(self, logits: Any) -> Any:
        """Return the shares along the last axis."""

    def pair(self, forward: Callable[..., tuple], backward: Callable[..., np.ndarray], values: Any) -> Any:
        """Apply a kernel that returns an array of the same shape and a state, with its backward pass."""


class Part(ABC):
    """Some of a mixture's fields, as functions of a few named arrays, which are linear in the `blocks`.

    No block is redundant: whatever could drift is a contrast. Their columns are orthogonal to each other.

    Attributes
    ----------
    shapes : dict
        Of the arrays. `forward` takes them end to end, and `backward` returns their slopes likewise.
    by_class : tuple of str
        The arrays whose first axis runs over the classes.
    marginal : bool
        Whether the part bears on the distributions of single items, and so on the thresholds.
    charted : bool
        Whether `recentred` can change its coordinates.
    """

    blocks: list[Block]
    shapes: dict[str, tuple[int, ...]]
    by_class: tuple[str, ...] = ()
    marginal = True
    charted = False

    @property
    def offsets(self) -> Arrays:
        """The arrays' values where the free parameters are zero, unless those are zero too."""
        return {}

    @abstractmethod
    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> Any:
        """Set this part's fields of the mixture, and return what `backward` needs."""

    @abstractmethod
    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        """Return the rows of slopes by the values."""

    @abstractmethod
    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        """Do what `forward` does, for tensors."""

    @abstractmethod
    def start(self, moments: Moments) -> Arrays:
        """Return arrays that about match the moments. They need not obey the part's constraints."""

    def permuted(self, arrays: Arrays, order: np.ndarray) -> Arrays:
        """Return the arrays with this part's classes in this order."""
        return arrays | {name: arrays[name][order] for name in self.by_class}

    def warmed(self, arrays: Arrays, known: Arrays) -> Arrays:
        """Return a start with this part's arrays taken from a related model's mode, where it has them."""
        usable = {
            name: known[name] for name, shape in self.shapes.items() if np.shape(known.get(name, 0)) == shape
        }
        return arrays | usable

    def recentred(self, arrays: Arrays) -> tuple[Self, Arrays]:
        """Return the part in a chart that is centred on these arrays, and their values there."""
        return self, arrays

    def adopted(self, arrays: Arrays) -> Arrays:
        """Return arrays that come from another chart as they are in this one."""
        return arrays
