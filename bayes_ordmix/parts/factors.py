"""Items that correlate through factors, whose loadings the classes share.

Class k has the loadings Λ T_k. Each T_k is symmetric: the identity, plus a contrast over the classes and,
for named scales, a shared part that correlates the factors. Such a T_k turns with Λ, so neither the
likelihood nor the prior depends on how exploratory factors are rotated.
"""

from typing import Self

import numpy as np
from scipy.linalg import qr, sqrtm

from ..core.correlations import Factored, leading_axes
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from ..kernels.loadings import from_loadings, pull_loadings
from .part import Arrays, Block, Part, Symbols, contrasts
from .priors import Priors

_ANCHOR_QUALITY = 0.5  # anchors stay while the volume of their loadings is this share of the best items'
_AXIS_STEPS = 5


def _symmetric_basis(size: int, diagonal: bool) -> np.ndarray:
    """Return orthonormal columns that span the flattened symmetric matrices, or their other entries."""
    rows, columns = np.tril_indices(size, 0 if diagonal else -1)
    basis = np.zeros((size, size, len(rows)))
    basis[rows, columns, range(len(rows))] = basis[columns, rows, range(len(rows))] = 1.0
    return (basis / np.linalg.norm(basis, axis=(0, 1))).reshape(size * size, -1)


class Factors(Part):
    """It takes the SDs that it finds as the unique ones. Anchor j has no loading on factors after j."""

    by_class = ("factor_roots",)

    def __init__(self, structure: Structure, priors: Priors, anchors: np.ndarray | None = None) -> None:
        self.structure, self.priors = structure, priors
        n_classes, n_items, n_factors = structure.n_components, structure.n_items, structure.n_factors
        self.anchors = np.flatnonzero(structure.gaussian)[:n_factors] if anchors is None else anchors
        self.charted = n_factors > 1 and not structure.scales
        self._free = structure.free_loadings
        if not structure.scales:
            self._free[self.anchors] = np.tri(n_factors, dtype=bool)
        self.shapes = {"loadings": (n_items, n_factors), "factor_roots": (n_classes, n_factors, n_factors)}
        places = np.eye(self._free.size, dtype=bool)[:, self._free.ravel()]
        self.blocks = [Block("unrotated_loadings", "loadings", places, 1, priors.factor_loadings)]
        if structure.scales:
            shared = np.ones((n_classes, 1)), _symmetric_basis(n_factors, diagonal=False)
            self.blocks.append(Block("factor_links", "factor_roots", *shared, priors.correlations))
        if structure.correlations == "varying":
            own = contrasts(n_classes), _symmetric_basis(n_factors, diagonal=True)
            self.blocks.append(Block("factor_contrasts", "factor_roots", *own, priors.factor_deviations))
        self._no_occasions = np.zeros((n_classes, 0))

    @property
    def offsets(self) -> Arrays:
        return {
            "factor_roots": np.broadcast_to(np.eye(self.structure.n_factors), self.shapes["factor_roots"])
        }

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> tuple:
        shared = values[: self._free.size].reshape(self._free.shape)
        roots = values[self._free.size :].reshape(self.shapes["factor_roots"])
        mixture.sds, loadings, inverses = from_loadings(shared, roots, mixture.sds)
        mixture.correlations = Factored(loadings, self._no_occasions, roots)
        return shared, roots, loadings, inverses

    def backward(self, state: tuple, slopes: Slopes) -> np.ndarray:
        shared, roots, *standardised = state
        by_product = pull_loadings(slopes.correlations[0], slopes.log_sds, *standardised)
        n_rows, n_items, n_classes, n_factors = by_product.shape
        by_shared = by_product.reshape(n_rows * n_items, -1) @ roots.mT.reshape(-1, n_factors)
        by_roots = (shared.T @ by_product.reshape(n_rows, n_items, -1)).reshape(
            n_rows, -1, n_classes, n_factors
        )
        return np.hstack([by_shared.reshape(n_rows, -1), by_roots.swapaxes(1, 2).reshape(n_rows, -1)])

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        sds = mixture.sds.reshape((self.structure.n_components, -1, self.structure.n_items))
        unique = np.exp(np.log(sds).mean(axis=1))
        loadings = (arrays["loadings"][:, :, None] * arrays["factor_roots"][:, None]).sum(axis=2)
        whole = (unique**2 + (loadings**2).sum(axis=2)) ** 0.5
        mixture.sds = (sds * (whole / unique)[:, None]).reshape((self.structure.n_components, -1))
        mixture.correlations = Factored(
            loadings / whole[..., None], self._no_occasions, arrays["factor_roots"]
        )

    def start(self, moments: Moments) -> Arrays:
        """Principal axes of the correlations within classes: of all items, or of each scale's."""
        structure = self.structure
        cells = moments.scatters.sum(axis=0).reshape((structure.n_occasions, structure.n_items) * 2)
        scatter = np.einsum("titj->ij", cells) + np.eye(structure.n_items)
        correlations = scatter / np.sqrt(np.outer(scatter.diagonal(), scatter.diagonal()))
        root = np.eye(structure.n_factors)
        if structure.scales:
            loadings = np.zeros(self._free.shape)
            for factor, items in enumerate(structure.scales):
                axis = _principal_axes(correlations[np.ix_(items, items)], 1)[:, 0]
                loadings[list(items), factor] = axis * np.copysign(1.0, axis.sum())
            loadings /= np.maximum(self._free.sum(axis=1, keepdims=True), 1)
            scores = loadings.T @ correlations @ loadings
            root = np.real(sqrtm(scores / np.sqrt(np.outer(scores.diagonal(), scores.diagonal()))))
        else:
            loadings = _principal_axes(correlations, structure.n_factors)
        unique = np.maximum(1 - (loadings**2).sum(axis=1, keepdims=True), 0.15)
        roots = np.broadcast_to(root, self.shapes["factor_roots"])
        return {"loadings": loadings / np.sqrt(unique), "factor_roots": roots}

    def warmed(self, arrays: Arrays, known: Arrays) -> Arrays:
        """Keep known factors, dropping the weakest or adding what they miss; means change to unique SDs."""
        loadings, had = arrays["loadings"], known.get("loadings", np.zeros((self.structure.n_items, 0)))
        if had.shape == loadings.shape:
            arrays = super().warmed(arrays, known)
        elif had.size and not self.structure.scales:
            spare = loadings - had @ np.linalg.lstsq(had, loadings)[0]
            both = np.hstack([had, spare * (had.shape[1] < loadings.shape[1])])
            arrays = arrays | {"loadings": leading_axes(both @ both.T, loadings.shape[1])}
        if "means" not in arrays:
            return arrays
        before = 1 + (had**2).sum(axis=1) * ("means" in known)
        return arrays | {
            "means": arrays["means"] * np.sqrt((1 + (arrays["loadings"] ** 2).sum(axis=1)) / before)
        }

    def recentred(self, arrays: Arrays) -> tuple[Self, Arrays]:
        part, loadings = self, arrays["loadings"]
        if self.charted:
            best = qr(loadings.T, pivoting=True)[2][: loadings.shape[1]]
            ours, theirs = (abs(np.linalg.det(loadings[rows])) for rows in (self.anchors, best))
            if ours < _ANCHOR_QUALITY * theirs:
                part = type(self)(self.structure, self.priors, best)
        return part, part.adopted(arrays)

    def adopted(self, arrays: Arrays) -> Arrays:
        if self.structure.scales:
            return arrays
        turn, triangle = np.linalg.qr(arrays["loadings"][self.anchors].T)
        turn = turn * np.copysign(1.0, triangle.diagonal())
        return arrays | {
            "loadings": arrays["loadings"] @ turn,
            "factor_roots": turn.T @ arrays["factor_roots"] @ turn,
        }


def _principal_axes(correlations: np.ndarray, n_factors: int) -> np.ndarray:
    reduced = correlations.copy()
    for _ in range(_AXIS_STEPS):
        loadings = leading_axes(reduced, n_factors, least=0.05)
        np.fill_diagonal(reduced, np.minimum((loadings**2).sum(axis=1), 0.9))
    return loadings[:, ::-1]
