"""The correlations within classes, from C-vine partial correlations: of all items, or of two factors."""

from typing import Any

import numpy as np

from ..core.correlations import Dense, Factored, Kronecker, count_pairs
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from ..kernels.correlation import from_partials, pull_partials
from .part import Arrays, Block, Part, Symbols, chosen, contrasts
from .priors import Priors


class PartialCorrelations(Part):
    """Where the classes share their correlations, those are computed once."""

    marginal = False

    def __init__(self, structure: Structure, priors: Priors) -> None:
        self.structure, n_components = structure, structure.n_components
        self._form = Kronecker if structure.kronecker and structure.correlated else Dense
        self._varying = structure.correlations == "varying"
        self._first = int(structure.n_factors > 0)  # factors come before, and leave only the occasions
        sizes = {"item_fisher": structure.n_items, "occasion_fisher": structure.n_occasions}
        rows, self.shapes, self.blocks = n_components if self._varying else 1, {}, []
        for name, size in list(sizes.items())[self._first : len(self._form._fields)]:
            n_pairs = count_pairs(size) * structure.correlated
            self.shapes[name] = rows, n_pairs
            gaussian = structure.gaussian if name == "item_fisher" else np.ones(size, bool)
            free = chosen(np.outer(gaussian, gaussian)[np.tril_indices(size, -1)][:n_pairs])
            self.blocks += [
                Block(name, name, np.ones((rows, 1)), free, priors.correlations),
                Block(f"{name}_contrasts", name, contrasts(rows), free, priors.deviation_scale(n_pairs)),
            ]
        self.by_class = tuple(self.shapes) if self._varying else ()
        self._rows = np.arange(n_components) * self._varying
        self._zero = None if structure.correlated else Dense(np.zeros((n_components, 0)))

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> list[np.ndarray]:
        fields, factors, first = [], [], 0
        for rows, n_pairs in () if self._zero else self.shapes.values():
            pairs, factor = from_partials(values[first : first + rows * n_pairs].reshape(rows, n_pairs))
            fields.append(pairs if self._varying else pairs.take(self._rows, axis=0))
            factors.append(factor)
            first += rows * n_pairs
        self._set(mixture, fields)
        return factors

    def _set(self, mixture: Mixture, fields: list[Any]) -> None:
        if self._first:
            mixture.correlations = Factored(mixture.correlations[0], fields[0], mixture.correlations[-1])
        else:
            mixture.correlations = self._zero or self._form(*fields)

    def backward(self, state: list[np.ndarray], slopes: Slopes) -> np.ndarray:
        n_rows, by_value = len(slopes.means), []
        for by_pair, factor in zip(slopes.correlations[self._first :], state, strict=False):
            by_pair = by_pair if self._varying else np.add.reduce(by_pair, axis=1, keepdims=True)
            by_value.append(pull_partials(by_pair, factor).reshape(n_rows, -1))
        return (
            by_value[0] if len(by_value) == 1 else np.concatenate([np.zeros((n_rows, 0)), *by_value], axis=1)
        )

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        def pairs(name: str) -> Any:
            if not self.shapes[name][1]:
                return np.zeros((len(self._rows), 0))
            return symbols.pair(from_partials, pull_partials, arrays[name])[self._rows]

        self._set(mixture, list(map(pairs, self.shapes)))

    def start(self, moments: Moments) -> Arrays:
        if self._zero:
            return {}
        structure, arrays = self.structure, {}
        scatters = moments.scatters.reshape(-1, *(structure.n_occasions, structure.n_items) * 2)
        for name, pooling in zip(self.shapes, ("ktitj->kij", "ktiui->ktu")[self._first :], strict=False):
            products = np.einsum(pooling, scatters)
            fisher = _fisher_partials(products + 0.3 * products.mean(axis=0))
            arrays[name] = fisher if self._varying else fisher.mean(axis=0)
        return arrays


def _fisher_partials(products: np.ndarray) -> np.ndarray:
    """Return the C-vine partial correlations of scatter matrices, on Fisher's scale."""
    size = products.shape[1]
    factor = np.linalg.cholesky(products + np.eye(size) * (0.05 * products + 1.0))
    remaining = np.sqrt(np.cumsum(factor[..., ::-1] ** 2, axis=2)[..., ::-1])
    rows, columns = np.tril_indices(size, -1)
    return np.arctanh(factor[:, rows, columns] / remaining[:, rows, columns])
