"""Draws of the free parameters, which become mixtures when asked."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from .markov import Markov, occasion_weights
from .mixture import Mixture
from .parameterization import Parameterization
from .patterns import Patterns

_MOST_FOR_FLOWS = 2000  # patterns over whose covariates the moves are averaged


class Draws(Protocol):
    """Mixtures, a row per draw: `FreeDraws`, or a `Mixture` of draws."""

    def __len__(self) -> int: ...

    def at(self, draw: int, covariates: np.ndarray) -> Mixture: ...


def spread_out(n_draws: int, most: int) -> np.ndarray:
    """Return the numbers of at most this many draws, evenly spaced."""
    return np.linspace(0, n_draws, min(most, n_draws), endpoint=False).astype(int)


@dataclass(frozen=True)
class FreeDraws:
    """Rows of free parameters. `orders` has, by row, the order that undoes a switch of labels."""

    parameterization: Parameterization
    free: np.ndarray
    orders: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.free)

    def at(self, draw: int, covariates: np.ndarray) -> Mixture:
        mixture = self.parameterization.forward(self.free[draw], covariates)[0]
        return mixture.permuted(self.orders[draw]) if draw in self.orders else mixture

    def centre(self) -> FreeDraws:
        """Return their mean, as a single draw."""
        alike = self.unswitched()
        return replace(alike.take(np.zeros(1, int)), free=alike.free.mean(axis=0, keepdims=True))

    def take(self, rows: np.ndarray) -> FreeDraws:
        orders = {new: self.orders[old] for new, old in enumerate(rows.tolist()) if old in self.orders}
        return FreeDraws(self.parameterization, self.free[rows], orders)

    def unswitched(self) -> FreeDraws:
        """Return the draws that share the commonest labels, so that they can be averaged or moved."""
        if not self.orders:
            return self
        labels = np.tile(np.arange(self.parameterization.structure.n_components), (len(self), 1))
        labels[list(self.orders)] = list(self.orders.values())
        kinds = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        return self.take(np.flatnonzero(kinds == np.bincount(kinds).argmax()))

    def mixtures(self, patterns: Patterns) -> Mixture:
        """Return the draws as one record, whose weights are the averages over these persons."""

        n_waves = self.parameterization.structure.n_waves
        some = patterns.thinned(_MOST_FOR_FLOWS, np.random.default_rng(0)) if n_waves > 1 else patterns

        def averaged(draw: int) -> Mixture:
            mixture = self.at(draw, some.covariates)
            if isinstance(markov := mixture.membership, Markov):
                each = markov.mean_flows(
                    some.covariates, some.frequencies / some.n_persons, n_waves, markov.effects.shape[1]
                )
                flows = np.stack(each, axis=2)
                return replace(
                    mixture,
                    weights=occasion_weights(flows, n_waves - 1).mean(axis=1),
                    membership=markov._replace(flows=flows),
                )
            if patterns.covariates.size:
                shares = patterns.frequencies @ np.exp(mixture.log_weights) / patterns.n_persons
                return replace(mixture, weights=shares, log_weights=np.log(shares)[None])
            return mixture

        return Mixture.stack([averaged(draw) for draw in range(len(self))])
