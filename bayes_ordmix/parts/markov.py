"""The first class, the moves between classes, and a stable trait."""

from math import prod
from typing import Any

import numpy as np

from ..core.markov import Markov
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.patterns import NO_COVARIATES
from ..core.structure import Structure
from ..core.vectors import slices
from ..kernels.membership import logit_weights, pull_logits
from .part import Arrays, Block, Part, Symbols, chosen, contrasts
from .priors import Priors

TYPICAL_TRAIT = 0.4  # zero is a stationary point, as the trait's sign does not matter


class MarkovMembership(Part):
    by_class = ("logits", "effects", "moves", "move_effects")

    def __init__(self, structure: Structure, n_covariates: int, priors: Priors) -> None:
        self.structure, size, between = structure, structure.n_components, contrasts(structure.n_components)
        self.shapes = structure.markov_shapes(n_covariates)
        self._places = slices(map(prod, self.shapes.values()))
        entered = np.kron(np.eye(size), between)
        self.blocks = [
            Block("weight_contrasts", "logits", between, 1, priors.weights),
            Block("effect_contrasts", "effects", between, n_covariates, priors.covariate_effects),
            Block("transition_contrasts", "moves", entered, self.shapes["moves"][2], priors.transitions),
            Block(
                "transition_effect_contrasts", "move_effects", entered, n_covariates, priors.covariate_effects
            ),
        ]
        self._no_flows = np.zeros((size, size, 0))

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> np.ndarray:
        fields = (
            values[place].reshape(shape)
            for place, shape in zip(self._places, self.shapes.values(), strict=True)
        )
        mixture.membership = Markov._make([*fields, self._no_flows])
        mixture.weights, mixture.log_weights = logit_weights(values[self._places[0]], NO_COVARIATES)
        return mixture.log_weights

    def backward(self, state: np.ndarray, slopes: Slopes) -> np.ndarray:
        by_value = (
            np.zeros((len(slopes.means), self._places[-1].stop)) if slopes.markov is None else slopes.markov
        )
        by_value[:, self._places[0]] += pull_logits(slopes.log_weights, slopes.logits, state, NO_COVARIATES)
        return by_value

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.weights = symbols.softmax(arrays["logits"])
        mixture.membership = Markov._make([*(arrays[name] for name in self.shapes), self._no_flows])

    def permuted(self, arrays: Arrays, order: np.ndarray) -> Arrays:
        arrays = super().permuted(arrays, order)
        return arrays | {name: arrays[name][:, order] for name in ("moves", "move_effects")}

    def start(self, moments: Moments) -> Arrays:
        members = moments.members.reshape(-1, self.structure.n_waves, self.structure.n_components)
        shares = members / (members.sum(axis=2, keepdims=True) + 1e-300)
        counts = np.einsum("ntj,ntk->jkt", members[:, :-1], shares[:, 1:])
        counts = counts.sum(axis=2, keepdims=True) if self.structure.stationary else counts
        sizes = members[:, 0].sum(axis=0)
        return {"logits": np.log(sizes + 0.02 * sizes.mean() + 1e-3), "moves": np.log(counts + 1.0)}


class StableTrait(Part):
    """Muthén and Asparouhov's random intercept: a person's level on every occasion, whatever their class."""

    marginal = False

    def __init__(self, structure: Structure, priors: Priors) -> None:
        self.shapes = {"trait": (structure.n_items,)}
        self.blocks = [
            Block(
                "signed_trait_loadings",
                "trait",
                np.ones((1, 1)),
                chosen(structure.gaussian),
                priors.factor_loadings,
            )
        ]

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> None:
        mixture.trait = values

    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        return slopes.trait

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.trait = arrays["trait"]

    def start(self, moments: Moments) -> Arrays:
        """Along the classes' main difference, which is what a trait would pass for."""
        axis = np.linalg.svd(moments.means - moments.means.mean(axis=0) + 1e-6)[2][0]
        return {"trait": TYPICAL_TRAIT * axis * np.sqrt(len(axis))}

    def adopted(self, arrays: Arrays) -> Arrays:
        return arrays | {"trait": np.copysign(1.0, arrays["trait"].sum()) * arrays["trait"]}
