"""The latent transition model in plain PyMC, with a prior that favours staying. Copy it and change it."""

import numpy as np
import pymc as pm

import bayes_ordmix as bo
from bayes_ordmix import blocks


def build(data: bo.OrdinalData, n_components: int) -> pm.Model:
    """Return the model of a panel, with one transition matrix for all steps."""
    classes = range(n_components)
    with pm.Model(coords={"component": classes, "component_2": classes, "item": data.items}) as model:
        weights = pm.Dirichlet("first", [2.0] * n_components, dims="component")
        moves = pm.Dirichlet("moves", 2.0 + 2.0 * np.eye(n_components), dims=("component", "component_2"))

        # Sums of zero over the classes fix each item's location; its SD within classes is 1.
        offsets = pm.ZeroSumNormal("offsets", 1.5, dims=("item", "component"))
        thresholds = blocks.ordered_thresholds("cuts", data, sigma=2.0)

        covariances = np.eye(data.n_items)
        blocks.transition_potential(
            "likelihood", data, weights, moves, offsets.T, covariances, thresholds, correlated=False
        )
    return model


def example_data() -> bo.OrdinalData:
    return bo.simulate.transition_panel(1000, 5, 3, n_components=2, stationary=True, random_seed=1).data


def main(**fit_options):
    """Fit the model and the baseline to simulated data, and rank them by LOO and by WAIC."""
    data = example_data()
    fits = {
        "latent transitions": bo.from_pymc(build(data, n_components=2)).fit(random_seed=1, **fit_options),
        "EM + BIC": bo.EMBaseline(data).fit(random_seed=1),
    }
    print(fits["latent transitions"], fits["latent transitions"].transitions().round(2), sep="\n")
    for criterion in ("loo", "waic"):
        print(criterion, bo.compare(fits, criterion)[["elpd", "se", "elpd_diff", "dse"]].round(1), sep="\n")
    return fits


if __name__ == "__main__":
    main()
