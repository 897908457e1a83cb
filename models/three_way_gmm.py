"""A three-way latent mixture in plain PyMC, with one covariance for all classes. Copy it and change it."""

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bayes_ordmix as bo
from bayes_ordmix import blocks


def loadings(name: str, size: int, rank: int):
    """Return loadings whose first rows are the identity. Put rows that load clearly first."""
    return pt.concatenate([np.eye(rank), pm.Normal(name, 0.0, 2.0, shape=(size - rank, rank))])


def build(data: bo.OrdinalData, n_components: int, item_rank: int, occasion_rank: int) -> pm.Model:
    """Return the calibrated pairwise model of persons × items × occasions."""
    coords = {"component": range(n_components), "item": data.items, "occasion": data.occasions}
    with pm.Model(coords=coords) as model:
        weights = pm.Dirichlet("weights", [2.0] * n_components, dims="component")

        # Scores sum to zero over components and the intercept over occasions: this fixes the locations.
        by_item = loadings("item_loadings", data.n_items, item_rank)
        by_occasion = loadings("occasion_loadings", data.n_occasions, occasion_rank)
        scores = pm.ZeroSumNormal("scores", 1.5, shape=(item_rank, occasion_rank, n_components))
        intercept = pm.ZeroSumNormal("intercept", 1.0, dims=("item", "occasion"))
        means = intercept + by_item @ scores.transpose(2, 0, 1) @ by_occasion.T
        pm.Deterministic("means", means, dims=("component", "item", "occasion"))

        # Two correlation matrices fix the scales.
        items = blocks.correlation_matrix("item_root", data.n_items)
        occasions = blocks.correlation_matrix("occasion_root", data.n_occasions)
        covariance = (occasions[:, None, :, None] * items[:, None]).reshape((len(data.variables), -1))  # ⊗
        thresholds = blocks.ordered_thresholds("thresholds", data, sigma=2.0)

        flat_means = means.mT.reshape((n_components, -1))  # occasion after occasion, like the covariance
        blocks.pairwise_potential("likelihood", data, weights, flat_means, covariance, thresholds)
        blocks.calibrate(random_seed=1)
    return model


def main(**sampler_options):
    """Fit the model to simulated data."""
    shape = {"n_components": 2, "item_rank": 1, "occasion_rank": 1}
    data = bo.simulate.three_way_mixture(
        3000, n_items=3, n_occasions=2, weights=[7, 3], random_seed=1, **shape
    ).data
    return pm.sample(model=build(data, **shape), random_seed=1, **sampler_options)


if __name__ == "__main__":
    print(az.summary(main(), var_names=["weights", "means"]))
