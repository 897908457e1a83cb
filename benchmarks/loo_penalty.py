"""The penalty (in-sample score less elpd) of `loo` and `waic`, over that of ten-fold cross-validation.

NUTS fits are judged by the folds of the Laplace fit of the same model, as ten more NUTS runs are dear.
"""

import argparse

import pandas as pd
from harness import replicate

import bayes_ordmix as bo


def penalties(n_items, seed):
    options = {"weights": [0.6, 0.4], "correlation": 0.3, "random_classes": True, "random_seed": seed}
    data = bo.simulate.ordinal_mixture(500, n_items, 5, 2, 8.0, **options).data
    quiet = {"cores": 1, "random_seed": seed, "progressbar": False}
    baseline = bo.EMBaseline(data, 2).fit(**quiet)
    fits = {"baseline": (baseline, baseline.kfold(10).p)}
    for likelihood in ("full", "pairwise"):
        model = bo.LatentGMM(data, 2, correlations="equal", variances="equal", likelihood=likelihood)
        by_folds = model.fit("laplace", draws=50, starts=2, **quiet).kfold(10).p
        fits[f"{likelihood}, Laplace"] = model.fit("laplace", starts=2, **quiet), by_folds
        fits[f"{likelihood}, NUTS"] = model.fit(draws=300, chains=2, starts=2, **quiet), by_folds
    return [
        {"items": n_items, "fit": name, "loo": fit.loo().p, "waic": fit.waic().p, "folds": folds}
        for name, (fit, folds) in fits.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=20)
    given = parser.parse_args()
    runs = replicate(penalties, [(items, seed) for items in (4, 10) for seed in range(given.data_sets)], -1)
    means = pd.DataFrame([row for run in runs for row in run]).groupby(["items", "fit"]).mean()
    print(means.assign(loo=means["loo"] / means["folds"], waic=means["waic"] / means["folds"]).round(2))
