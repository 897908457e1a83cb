"""An extension: pupils within schools, where each school has its own shares of the classes."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import bayes_ordmix as bo
from bayes_ordmix import blocks


def build(data: bo.OrdinalData, n_components: int, pooled: bool = False) -> pm.Model:
    """Return latent classes whose logits vary over the schools in ``data.other``, unless `pooled`."""
    school_of_row, schools = pd.factorize(data.other["school"], sort=True)
    with pm.Model(coords={"component": range(n_components), "item": data.items, "school": schools}) as model:
        logits = pm.ZeroSumNormal("logits", 1.0, dims="component")
        if pooled:
            weights = pt.special.softmax(logits, axis=-1)
        else:
            # Standard effects times their spread can be sampled however little the schools differ.
            spread = pm.HalfNormal("spread", 1.0)
            effects = spread * pm.ZeroSumNormal("standard_effects", dims=("school", "component"))
            pm.Deterministic("school_effects", effects, dims=("school", "component"))
            weights = pt.special.softmax(logits + effects, axis=-1)[school_of_row]

        offsets = pm.ZeroSumNormal("offsets", 1.5, dims=("item", "component"))
        thresholds = blocks.ordered_thresholds("cuts", data, sigma=2.0)
        identity = np.eye(data.n_items)
        blocks.full_potential("likelihood", data, weights, offsets.T, identity, thresholds, correlated=False)
    return model


def example_data(n_schools: int = 30, pupils: int = 40, sd: float = 1.0, seed: int = 1) -> bo.OrdinalData:
    """Simulate two classes, whose log odds vary over schools with this SD: `spread` times √2."""
    rng = np.random.default_rng(seed)
    school = np.arange(n_schools).repeat(pupils)
    second = rng.logistic(size=len(school)) < rng.normal(-0.8, sd, n_schools)[school]
    answers = np.digitize(rng.normal(size=(len(school), 6)) + 1.5 * second[:, None], [-0.5, 0.5, 1.5])
    table = pd.DataFrame(answers, columns=[f"item{number}" for number in range(1, 7)])
    return bo.OrdinalData(table.assign(school=school), list(table))


def main(**fit_options):
    """Fit the model with and without the schools, and rank the two and the baseline by LOO."""
    data = example_data()
    fits = {
        name: bo.from_pymc(build(data, 2, pooled)).fit(random_seed=1, **fit_options)
        for name, pooled in (("by school", False), ("pooled", True))
    }
    print(fits["by school"], fits["by school"].summary(["spread", "weights"]), sep="\n")
    fits["EM + BIC"] = bo.EMBaseline(data).fit(random_seed=1)
    print(bo.compare(fits)[["elpd", "se", "elpd_diff", "dse"]].round(1))
    return fits


if __name__ == "__main__":
    main()
