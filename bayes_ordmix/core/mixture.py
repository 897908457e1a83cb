"""The one record of a latent mixture, and the slopes of a log density by its fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .correlations import Correlations, as_matrices
from .markov import Markov
from .membership import Membership
from .patterns import NO_COVARIATES

_UNSET: Any = None  # until its part has set it
N_TRAIT_NODES = 9


class Kinds(NamedTuple):
    """What sets continuous and nominal items apart."""

    styled_cuts: np.ndarray  # each item's thresholds that a style moves
    nominal: np.ndarray  # those variables, as (occasions, items)
    linked: np.ndarray | None  # the pairs that may correlate, if a Kronecker product would link others


@dataclass(slots=True)
class Mixture:
    """Gaussian classes seen through thresholds. Draws are one record, with a leading axis on every array.

    Attributes
    ----------
    n_cuts : ndarray
        The number of thresholds of each item. Items recur on each occasion.
    weights : ndarray of shape (K,)
    means, sds : ndarray of shape (K, variables)
    correlations : Dense, Kronecker or Factored
    thresholds : ndarray
        Item after item.
    membership : Logit, Cells, Markov or None
        How the weights differ between persons, if they do.
    log_weights : ndarray of shape (1 or patterns, K)
        Those of the persons at hand. Draws have none until `at` gives them.
    style : ndarray of shape (2,), or None
        The stretch and the shift of a response style, as `kernels.style` defines them.
    tilts : ndarray of shape (K, nominal items, categories), or None
        As `core.nominal` defines them.
    trait : ndarray of shape (variables,), or None
        The loadings on a stable trait, in SDs within classes.
    kinds : Kinds or None
    """

    n_cuts: np.ndarray
    weights: np.ndarray = _UNSET
    means: np.ndarray = _UNSET
    sds: np.ndarray = _UNSET
    correlations: Correlations = _UNSET
    thresholds: np.ndarray = _UNSET
    membership: Membership | None = None
    log_weights: np.ndarray = _UNSET
    style: np.ndarray | None = None
    tilts: np.ndarray | None = None
    trait: np.ndarray | None = None
    kinds: Kinds | None = None

    @staticmethod
    def stack(mixtures: Sequence[Mixture]) -> Mixture:
        """Return mixtures as draws."""
        return _combined(mixtures, lambda *arrays: np.array(arrays))

    def __len__(self) -> int:
        """The number of draws."""
        return len(self.weights)

    def at(self, draw: int, covariates: np.ndarray = NO_COVARIATES) -> Mixture:
        """Return one draw, for persons with these rows of the design."""
        mixture = _combined([self], lambda draws: draws[draw])
        if mixture.membership and covariates.size:
            mixture.log_weights = mixture.membership.log_weights(covariates)
        else:
            mixture.log_weights = np.log(mixture.weights)[None]
        return mixture

    def as_draw(self) -> Mixture:
        """Return one mixture, of arrays or tensors, as a single draw."""
        return _combined([self], lambda field: field[None])

    def permuted(self, order: np.ndarray) -> Mixture:
        """Return one mixture with its classes in this order."""
        mixture = _combined([self], lambda by_class: by_class[order], by_class=True)
        mixture.log_weights = np.ascontiguousarray(self.log_weights[:, order])
        return mixture

    def by_weight(self) -> tuple[Mixture, np.ndarray]:
        """Return the draws with their classes in order of falling mean weight, and that order."""
        order = np.argsort(-self.weights.mean(axis=0), kind="stable")
        return _combined([self], lambda draws: draws.take(order, axis=1), by_class=True), order

    def covariances(self) -> np.ndarray:
        """Return one mixture's covariances, as (K, variables, variables)."""
        correlations = as_matrices(self.correlations.flat(), self.sds.shape[1])
        return correlations * self.sds[:, None] * self.sds[..., None]

    def standardised(self, occasion_shares: np.ndarray) -> tuple[Mixture, Any]:
        """Give each item mean 0 and variance 1 over classes and occasions; also return the means' shift.

        The arrays may be draws, and may be PyTensor's tensors.
        """
        n_occasions, n_items = occasion_shares.shape
        items = np.arange(n_items)
        of_variable, of_threshold = np.tile(items, n_occasions), items.repeat(self.n_cuts)
        pooling = np.eye(n_items)[of_variable] * occasion_shares.reshape(-1, 1)
        centres = (self.weights[..., None] * self.means).sum(axis=-2) @ pooling
        means = self.means - centres[..., None, of_variable]
        scales = ((self.weights[..., None] * (means**2 + self.sds**2)).sum(axis=-2) @ pooling) ** 0.5
        thresholds = (self.thresholds - centres[..., of_threshold]) / scales[..., of_threshold]
        shift, scales = (centres / scales)[..., None, of_variable], scales[..., None, of_variable]
        return replace(self, means=means / scales, sds=self.sds / scales, thresholds=thresholds), shift


def _combined(
    mixtures: Sequence[Mixture], combine: Callable[..., np.ndarray], by_class: bool = False
) -> Mixture:
    """Combine the mixtures' arrays field by field: all, or those `by_class`, keeping the first's others."""

    def field(name: str) -> Any:
        values = [getattr(mixture, name) for mixture in mixtures]
        if isinstance(values[0], tuple):
            return type(values[0])(*map(combine, *values, strict=True))
        return None if values[0] is None else combine(*values)

    names = "weights", "means", "sds", "correlations", "membership", "tilts"
    fields = {name: field(name) for name in (names if by_class else (*names, "thresholds", "style", "trait"))}
    if by_class and isinstance(markov := fields["membership"], Markov):
        entered = (combine(each.swapaxes(-3, -2)).swapaxes(-3, -2) for each in markov[2:])
        fields["membership"] = Markov._make([*markov[:2], *entered])
    return replace(mixtures[0], **fields, log_weights=_UNSET)


@dataclass(slots=True)
class Slopes:
    """Rows of derivatives by a mixture's fields: one row for a total, or one for each pattern's term.

    A total has a row of `log_weights` for each of the mixture's. A backward pass may overwrite any array.
    """

    log_weights: np.ndarray
    means: np.ndarray
    log_sds: np.ndarray
    thresholds: np.ndarray
    correlations: Correlations
    style: np.ndarray = _UNSET
    tilts: np.ndarray = _UNSET
    trait: np.ndarray = _UNSET
    markov: np.ndarray | None = None  # by the fields of such a membership, end to end
    logits: np.ndarray = _UNSET  # by the logarithms of `weights`, on which thresholds may depend

    @classmethod
    def zeros(cls, mixture: Mixture) -> Slopes:
        """Return one row of zeros."""
        fields, cuts = np.zeros((2, 1, *mixture.means.shape)), np.zeros((1, len(mixture.thresholds)))
        if (pairs := mixture.correlations) is not _UNSET:
            pairs = type(pairs)(*(np.zeros((1, *field.shape)) for field in pairs))
        optional = (
            _UNSET if each is None else np.zeros((1, *each.shape))
            for each in (mixture.style, mixture.tilts, mixture.trait)
        )
        return cls(np.zeros(mixture.log_weights.shape), fields[0], fields[1], cuts, pairs, *optional)
