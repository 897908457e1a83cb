"""The latent Gaussian mixture in plain PyMC, with each class's own covariance. Copy it and change it."""

import pymc as pm

import bayes_ordmix as bo
from bayes_ordmix import blocks


def build(data: bo.OrdinalData, n_components: int, potential=blocks.pairwise_potential) -> pm.Model:
    """Return the model of two-way data. `blocks.full_potential` takes the same arguments."""
    with pm.Model(coords={"component": range(n_components), "item": data.items}) as model:
        weights = pm.Dirichlet("weights", [2.0] * n_components, dims="component")

        # Sums of zero over the classes fix each item's location and scale.
        offsets = pm.ZeroSumNormal("offsets", 1.5, dims=("item", "component"))
        sds = pm.math.exp(pm.ZeroSumNormal("log_sds", 0.4, dims=("item", "component"))).T
        correlations = blocks.correlation_matrix("roots", data.n_items, dims="component")
        covariances = correlations * sds[:, :, None] * sds[:, None]
        thresholds = blocks.ordered_thresholds("cuts", data, sigma=2.0)

        potential("likelihood", data, weights, offsets.T, covariances, thresholds)
    return model


def example_data() -> bo.OrdinalData:
    return bo.simulate.ordinal_mixture(
        20_000, n_items=5, n_components=2, kl=8, weights=[7, 3], correlation=0.3, skew=0.3, random_seed=1
    ).data


def main(**fit_options):
    """Fit the model and the baseline to simulated data, and rank them by LOO and by WAIC."""
    data = example_data()
    fits = {
        "latent mixture": bo.from_pymc(build(data, n_components=2)).fit(random_seed=1, **fit_options),
        "EM + BIC": bo.EMBaseline(data).fit(random_seed=1),
    }
    print(fits["latent mixture"])
    for criterion in ("loo", "waic"):
        print(criterion, bo.compare(fits, criterion)[["elpd", "se", "elpd_diff", "dse"]].round(1), sep="\n")
    return fits


if __name__ == "__main__":
    main()
