"""The three-way mixture in plain PyMC: Tucker2 means, and each class's own Kronecker covariance."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bayes_ordmix as bo
from bayes_ordmix import blocks

SHAPE = {"n_components": 2, "item_rank": 1, "occasion_rank": 1}


def loadings(name: str, size: int, rank: int):
    """Return loadings whose first rows are the identity. Put rows that load clearly first."""
    return pt.concatenate([np.eye(rank), pm.Normal(name, 0.0, 2.0, shape=(size - rank, rank))])


def covariances(name: str, size: int, log_sds):
    """Return a matrix for each class, given its log SDs as a row."""
    sds = pt.exp(log_sds)
    return blocks.correlation_matrix(name, size, dims="component") * sds[:, :, None] * sds[:, None]


def build(
    data: bo.OrdinalData,
    n_components: int,
    item_rank: int,
    occasion_rank: int,
    potential=blocks.pairwise_potential,
) -> pm.Model:
    """Return the model of persons × items × occasions. `blocks.full_potential` takes the same arguments."""
    coords = {"component": range(n_components), "item": data.items, "occasion": data.occasions}
    coords |= {"item_factor": range(item_rank), "occasion_factor": range(occasion_rank)}
    with pm.Model(coords=coords) as model:
        weights = pm.Dirichlet("weights", [2.0] * n_components, dims="component")

        # The core sums to zero over classes, and the time course over occasions: this fixes the locations.
        by_item = loadings("free_item_loadings", data.n_items, item_rank)
        by_occasion = loadings("free_occasion_loadings", data.n_occasions, occasion_rank)
        core = pm.ZeroSumNormal("core", 1.5, dims=("item_factor", "occasion_factor", "component"))
        course = pm.ZeroSumNormal("course", 1.0, dims=("item", "occasion"))
        means = course + by_item @ core.transpose(2, 0, 1) @ by_occasion.T

        # Log SDs that sum to zero fix each item's scale, and its division between the two factors.
        item_log_sds = pm.ZeroSumNormal("item_log_sds", 0.4, dims=("item", "component"))
        occasion_log_sds = pm.ZeroSumNormal("occasion_log_sds", 0.4, dims=("component", "occasion"))
        items = covariances("item_roots", data.n_items, item_log_sds.T)
        occasions = covariances("occasion_roots", data.n_occasions, occasion_log_sds)
        kronecker = occasions[:, :, None, :, None] * items[:, None, :, None]
        thresholds = blocks.ordered_thresholds("cuts", data, sigma=2.0)

        flat = (n_components, len(data.variables))  # occasion after occasion
        potential(
            "likelihood", data, weights, means.mT.reshape(flat), kronecker.reshape((*flat, -1)), thresholds
        )
    return model


def main(**fit_options):
    """Fit the model and the baseline to simulated data, and rank them by LOO and by WAIC."""
    data = bo.simulate.three_way_mixture(
        3000, n_items=4, n_occasions=3, weights=[7, 3], random_seed=1, **SHAPE
    ).data
    fits = {
        "three-way mixture": bo.from_pymc(build(data, **SHAPE)).fit(random_seed=1, **fit_options),
        "EM + BIC": bo.EMBaseline(data).fit(random_seed=1),
    }
    print(fits["three-way mixture"])
    for criterion in ("loo", "waic"):
        print(criterion, bo.compare(fits, criterion)[["elpd", "se", "elpd_diff", "dse"]].round(1), sep="\n")
    return fits


if __name__ == "__main__":
    main()
