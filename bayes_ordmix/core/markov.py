"""How persons move between classes: a first-order Markov chain whose logits may depend on covariates.

A row of the design is (occasions, completions, columns), flattened. Each move takes the covariates of the
occasion that it leads to.
"""

from typing import Any, NamedTuple

import numpy as np


def _softmax(logits: Any) -> Any:
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


class Markov(NamedTuple):
    """Arrays or tensors. The last three are by the class left, and then by the class entered.

    Attributes
    ----------
    intercepts, effects : of shapes (K,) and (K, columns)
        Of the first class.
    moves, move_effects : of shapes (K, K, 1 or occasions - 1) and (K, K, columns)
    flows : of shape (K, K, occasions - 1)
        The share of the population that makes each move, once it has been worked out.
    """

    intercepts: Any
    effects: Any
    moves: Any
    move_effects: Any
    flows: Any

    def log_weights(self, covariates: np.ndarray) -> np.ndarray:
        """Return those of the first occasion, for a typical person."""
        return np.log(_softmax(self.intercepts))[None]

    def chances(self, covariates: np.ndarray, n_occasions: int, n_columns: int) -> tuple[Any, Any]:
        """Return the first weights (rows, completions, K) and the steps (rows, completions, steps, K, K)."""
        first = self.intercepts[None, None]
        steps = self.moves.transpose(2, 0, 1)[None, None] + np.zeros((n_occasions - 1, 1, 1))
        design = by_occasion(covariates, n_occasions, n_columns)
        for column in range(design.shape[3]):
            first = first + design[:, :, 0, column, None] * self.effects[:, column]
            steps = steps + design[:, :, 1:, column, None, None] * self.move_effects[:, :, column]
        return _softmax(first), _softmax(steps)

    def mean_flows(
        self, covariates: np.ndarray, shares: np.ndarray, n_occasions: int, n_columns: int
    ) -> list[Any]:
        """Return the population's flows (K, K) at each step, given each row's share in it."""
        (weights, steps), flows = self.chances(covariates, n_occasions, n_columns), []
        for step in range(n_occasions - 1):
            joint = weights[..., None] * steps[:, :, step]
            weights, by_row = joint.sum(axis=2), joint.mean(axis=1)
            flows.append((by_row * shares[:, None, None]).sum(axis=0) if covariates.size else by_row[0])
        return flows

    def pull(
        self, design: np.ndarray, chances: tuple[Any, Any], counts: tuple[Any, Any], summed: bool
    ) -> np.ndarray:
        """Return the rows of slopes by the first four fields, end to end, given the expected counts."""
        first, steps = (
            count - chance * count.sum(-1, keepdims=True)
            for count, chance in zip(counts, chances, strict=True)
        )
        n_rows, n_states = 1 if summed else len(first), first.shape[2]
        by_move = steps.reshape(n_rows, -1, *steps.shape[2:]).sum(axis=1).transpose(0, 2, 3, 1)
        by_effect, by_move_effect = (
            np.zeros((n_rows, self.effects.size)),
            np.zeros((n_rows, self.move_effects.size)),
        )
        if design.size:
            by_effect = first.reshape(n_rows, -1, n_states).mT @ design[:, :, 0].reshape(
                n_rows, -1, design.shape[3]
            )
            by_move_effect = steps.reshape(n_rows, -1, n_states**2).mT @ design[:, :, 1:].reshape(
                n_rows, -1, design.shape[3]
            )
        parts = (
            first.reshape(n_rows, -1, n_states).sum(axis=1),
            by_effect,
            by_move if self.moves.shape[2] > 1 else by_move.sum(axis=3),
            by_move_effect,
        )
        return np.hstack([part.reshape(n_rows, -1) for part in parts])


def by_occasion(covariates: np.ndarray, n_occasions: int, n_columns: int) -> np.ndarray:
    """Return the design as (rows, completions, occasions, columns); an empty one has no columns."""
    if not covariates.size:
        return np.zeros((1, 1, n_occasions, 0))
    return covariates.reshape(len(covariates), n_occasions, -1, n_columns).swapaxes(1, 2)


def occasion_weights(flows: Any, n_steps: int) -> Any:
    """Return the classes' shares (..., K, occasions), given flows (..., K, K, steps)."""
    left, entered = np.split(np.eye(n_steps + 1), [1])
    return flows[..., :1].sum(axis=-2) * left + (flows.sum(axis=-3)[..., None] * entered).sum(axis=-2)
