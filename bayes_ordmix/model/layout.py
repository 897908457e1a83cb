"""The map from a model's free parameters to its mixture, and their prior."""

import copy
from collections.abc import Mapping
from math import prod

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from ..kernels import parameter_map
from ..kernels.likelihoods import Components
from ..kernels.parameter_map import BLOCKS, State, Wiring
from .free_blocks import block_shapes, list_free_blocks
from .priors import Priors
from .structure import Structure
from .tucker import class_means

NO_COVARIATES = np.zeros((1, 0))
_BY_COMPONENT = (
    "logits",
    "effects",
    "core",
    "item_log_sds",
    "occasion_log_sds",
    "item_fisher",
    "occasion_fisher",
)


def unconstrained(probits: np.ndarray) -> np.ndarray:
    """Return an item's ordered probits as the first and the logarithms of the gaps."""
    return np.r_[probits[0], np.log(np.diff(probits))]


def _mixed_probits(edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the probits of a mixture's distribution function, given each part's standardised edges."""
    below, above = (logsumexp(log_ndtr(side * edges), axis=1, b=shares) for side in (1, -1))
    return np.sign(above - below) * ndtri_exp(np.minimum(below, above))


def _entries(matrix: np.ndarray | int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The rows, columns and values of a matrix's non-zero entries, and its number of rows."""
    if isinstance(matrix, int):
        return np.arange(matrix), np.arange(matrix), np.ones(matrix), matrix
    rows, columns = np.nonzero(matrix)
    return rows, columns, matrix[rows, columns], len(matrix)


class Layout:
    """The map from one vector of free parameters to a mixture, and the prior on that vector.

    The three-way subspaces are charted around the leading columns of two orthogonal matrices, `axes`.
    The marginal probits come last, and the thresholds that they imply have the prior of sorted normal
    draws; all else has normal priors.
    """

    def __init__(
        self,
        structure: Structure,
        priors: Priors,
        n_covariates: int = 0,
        axes: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.structure, self.priors, self.n_covariates = structure, priors, n_covariates
        self.axes = axes or (np.eye(structure.n_items), np.eye(structure.n_occasions))
        self.shapes = block_shapes(structure, n_covariates)
        self.free_blocks = list_free_blocks(structure, priors, n_covariates, *self.axes)
        sizes = [prod(block.shape) for block in self.free_blocks]
        self.size, self.n_thresholds = sum(sizes), sizes[-1]
        self.precision = np.repeat([block.scale**-2.0 for block in self.free_blocks], sizes)
        self.moves_thresholds = np.repeat(["fisher" not in block.name for block in self.free_blocks], sizes)
        self.flat = False

        starts = np.cumsum([0, *map(prod, self.shapes.values())])
        self._slices = {name: slice(*starts[n : n + 2]) for n, name in enumerate(BLOCKS)}
        offset = np.zeros(starts[-1])
        for name, basis in zip(("item_loadings", "occasion_loadings"), self._bases, strict=True):
            offset[self._slices[name]] = basis.ravel()
        links = []
        for block, first in zip(self.free_blocks, np.cumsum(sizes) - sizes, strict=True):
            left, right = _entries(block.left), _entries(block.right)
            targets = self._slices[block.target].start + left[0][:, None] * right[3] + right[0]
            sources = first + left[1][:, None] * block.shape[1] + right[1]
            links.append((targets.ravel(), sources.ravel(), np.outer(left[2], right[2]).ravel()))
        targets, sources, factors = map(np.concatenate, zip(*links, strict=True))
        asked = structure.asked | ~structure.asked.any(axis=0)
        n_cuts, occasion_shares = np.array(structure.n_categories) - 1, asked / asked.sum(axis=0)
        self.wiring = Wiring(targets, sources, factors, offset, starts, n_cuts, occasion_shares)

    @property
    def _bases(self) -> list[np.ndarray]:
        """The two loadings where their tilts are zero."""
        return [own[:, :rank] for own, rank in zip(self.axes, self.structure.sampled_ranks, strict=True)]

    def without_priors(self) -> "Layout":
        """Return the same map with a flat prior, for maximum likelihood."""
        layout = copy.copy(self)
        layout.flat = True
        return layout

    def log_prior(self, free: np.ndarray, sampled: bool = False) -> tuple[float, np.ndarray]:
        """Return the log prior density, up to a constant, and its gradient; `sampled` is as in `Target`."""
        at, state = self.forward(free, np.zeros((1, self.n_covariates)))
        slopes = Components(0 * at.log_weights, 0 * at.edges[None], 0 * at.correlations[None])
        return self.add_prior(free, np.zeros((1, self.n_covariates)), at, state, slopes, sampled)

    def add_prior(
        self,
        free: np.ndarray,
        covariates: np.ndarray,
        at: Components,
        state: State,
        slopes: Components,
        sampled: bool = False,
    ) -> tuple[float, np.ndarray]:
        """Return the log prior, and the gradient of its sum with a log-likelihood that has these slopes."""
        if self.flat:
            gradient = np.zeros((1, self.size))
            self.backward(gradient, covariates, at, state, slopes)
            return 0.0, gradient[0]
        gradient = -self.precision * free
        value, prior = 0.5 * (free @ gradient), (float(self.priors.thresholds), sampled)
        value += parameter_map.backward(
            gradient[None], covariates, at.log_weights, tuple(slopes), tuple(state), *prior, *self.wiring
        )
        return value, gradient

    def standard_thresholds(self, free: np.ndarray) -> np.ndarray:
        """Return the thresholds (items, most cuts) on the scale where their prior is standard normal."""
        state = self.forward(free, np.zeros((1, self.n_covariates)))[1]
        centres, scales = self._threshold_prior(state)
        return (state.thresholds - centres[:, None]) / scales[:, None]

    def _threshold_prior(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        variances = state.means.var(axis=0) + (state.sds**2).mean(axis=0)
        return state.means.mean(axis=0), self.priors.thresholds * np.sqrt(variances)

    def draw_prior(self, rng: np.random.Generator) -> np.ndarray:
        """Draw free parameters from the prior."""
        normal = rng.standard_normal(self.size - self.n_thresholds) / np.sqrt(
            self.precision[: -self.n_thresholds]
        )
        state = self.forward(np.r_[normal, np.zeros(self.n_thresholds)], np.zeros((1, self.n_covariates)))[1]
        probits = []
        for item, (centre, scale) in enumerate(zip(*self._threshold_prior(state), strict=True)):
            thresholds = np.sort(rng.normal(centre, scale, self.wiring.n_cuts[item]))
            edges = (thresholds[:, None] - state.means[:, item]) / state.sds[:, item]
            probits.append(
                _mixed_probits(edges, np.kron(state.weights, self.wiring.occasion_shares[:, item]))
            )
        return np.concatenate([normal, *map(unconstrained, probits)])

    def forward(self, free: np.ndarray, covariates: np.ndarray = NO_COVARIATES) -> tuple[Components, State]:
        """Return the mixture that the free parameters stand for."""
        components, state = parameter_map.forward(free, covariates, *self.wiring)
        return Components(*components), State(*state)

    def backward(
        self, by_free: np.ndarray, covariates: np.ndarray, at: Components, state: State, slopes: Components
    ) -> None:
        """Add to the rows of `by_free` the gradient that a likelihood's slopes imply."""
        parameter_map.backward(
            by_free, covariates, at.log_weights, tuple(slopes), tuple(state), 0.0, False, *self.wiring
        )

    def expand(self, free: np.ndarray) -> dict[str, np.ndarray]:
        """Return the kernel's blocks by name."""
        wiring = self.wiring
        spread = np.bincount(wiring.targets, wiring.factors * free[wiring.sources], len(wiring.offset))
        return self.split(wiring.offset + spread)

    def split(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """Name the blocks that lie along the last axis."""
        lead = flat.shape[:-1]
        return {
            name: flat[..., self._slices[name]].reshape(*lead, *shape) for name, shape in self.shapes.items()
        }

    def project(self, blocks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the free parameters that come closest to these blocks; absent blocks count as zero."""
        wiring, flat = self.wiring, np.zeros(len(self.wiring.offset))
        for name, values in blocks.items():
            flat[self._slices[name]] = values.ravel()
        # The map's columns are orthogonal to each other and to the offset.
        along = np.bincount(wiring.sources, wiring.factors * flat[wiring.targets])
        return along / np.bincount(wiring.sources, wiring.factors**2)

    def permute(self, free: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Return the free parameters of the same mixture with its components in another order."""
        blocks = self.expand(free)
        return self.project(blocks | {name: blocks[name][order] for name in _BY_COMPONENT})

    def adopted(self, other: "Layout", free: np.ndarray) -> np.ndarray:
        """Return the free parameters, in this chart, of a mixture that is given in another."""
        blocks = other.expand(free)
        names = "item_loadings", "occasion_loadings"
        turns = [basis.T @ blocks[name] for name, basis in zip(names, self._bases, strict=True)]
        loadings = {
            name: blocks[name] @ np.linalg.pinv(turn) for name, turn in zip(names, turns, strict=True)
        }
        return self.project(blocks | loadings | {"core": turns[0] @ blocks["core"] @ turns[1].T})

    def centred_on(self, means: np.ndarray, blocks: Mapping[str, np.ndarray]) -> tuple["Layout", np.ndarray]:
        """Chart the subspaces around class means (K, occasions, items); project those and the blocks."""
        layout, structure = self, self.structure
        if self.reduces:
            by_item, by_occasion = (
                np.einsum("kti,ktj->ij", means, means),
                np.einsum("kti,kui->tu", means, means),
            )
            axes = np.linalg.eigh(by_item)[1][:, ::-1], np.linalg.eigh(by_occasion)[1][:, ::-1]
            layout = Layout(structure, self.priors, self.n_covariates, axes)
            layout.flat = self.flat
        items, occasions = layout._bases
        core = items.T @ means.transpose(0, 2, 1) @ occasions
        return layout, layout.project(
            {**blocks, "core": core, "item_loadings": items, "occasion_loadings": occasions}
        )

    def recentred(self, free: np.ndarray) -> tuple["Layout", np.ndarray]:
        """Return the same mixture in a chart whose tilts are zero."""
        if not self.reduces:
            return self, free
        blocks = self.expand(free)
        return self.centred_on(class_means(blocks), blocks)

    @property
    def reduces(self) -> bool:
        """Whether the class means lie in proper subspaces, which need a chart."""
        return any(block.name.endswith("_tilts") for block in self.free_blocks)
