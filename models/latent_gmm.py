"""A latent Gaussian mixture in plain PyMC, with equal correlations and variances. Copy it and change it."""

import arviz as az
import pymc as pm

import bayes_ordmix as bo
from bayes_ordmix import blocks


def build(data: bo.OrdinalData, n_components: int) -> pm.Model:
    """Return the calibrated pairwise model of two-way data."""
    with pm.Model(coords={"component": range(n_components), "item": data.items}) as model:
        weights = pm.Dirichlet("weights", [2.0] * n_components, dims="component")

        # Means that sum to zero over components fix each item's location, and unit variances its scale.
        offsets = pm.ZeroSumNormal("offsets", 1.5, dims=("item", "component"))
        means = pm.Deterministic("means", offsets.T, dims=("component", "item"))
        correlations = blocks.correlation_matrix("correlation_root", data.n_items)
        thresholds = blocks.ordered_thresholds("thresholds", data, sigma=2.0)

        # blocks.full_potential takes the same arguments, and needs calibration only with survey weights.
        blocks.pairwise_potential("likelihood", data, weights, means, correlations, thresholds)
        blocks.calibrate(random_seed=1)
    return model


def main(**sampler_options):
    """Fit the model to simulated data."""
    data = bo.simulate.ordinal_mixture(
        5000, n_items=4, n_components=2, kl=5, weights=[7, 3], random_seed=1
    ).data
    return pm.sample(model=build(data, n_components=2), random_seed=1, **sampler_options)


if __name__ == "__main__":
    print(az.summary(main(), var_names=["weights", "means"]))
