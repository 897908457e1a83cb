"""The penalty (in-sample score less elpd) of `loo` and `waic`, over that of cross-validation.

NUTS fits are judged by the folds of the Laplace fit of the same model, as so many NUTS runs are dear.
Few folds overstate the penalty, since each refit lacks a whole fold. Only converged fits count.
"""

import argparse

import pandas as pd
from harness import replicate

import bayes_ordmix as bo


def penalties(n_items, n_folds, seed):
    options = {"weights": [0.6, 0.4], "correlation": 0.3, "random_classes": True, "random_seed": seed}
    data = bo.simulate.ordinal_mixture(500, n_items, 5, 2, 8.0, **options).data
    quiet = {"cores": 1, "random_seed": seed, "progressbar": False}
    baseline = bo.EMBaseline(data, 2).fit(**quiet)
    fits = {"baseline": (baseline, baseline.kfold(n_folds).p)}
    for likelihood in ("full", "pairwise"):
        model = bo.LatentGMM(data, 2, correlations="equal", variances="equal", likelihood=likelihood)
        by_folds = model.fit("laplace", draws=50, starts=3, **quiet).kfold(n_folds).p
        fits[f"{likelihood}, Laplace"] = model.fit("laplace", **quiet), by_folds
        fits[f"{likelihood}, NUTS"] = model.fit(**quiet), by_folds
    return [
        {"items": n_items, "fit": name, "loo": fit.loo().p, "waic": fit.waic().p, "folds": folds}
        for name, (fit, folds) in fits.items()
        if fit.converged
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=24)
    parser.add_argument("--folds", type=int, default=40)
    given = parser.parse_args()
    tasks = [(items, given.folds, seed) for items in (4, 10) for seed in range(given.data_sets)]
    rows = [row for run in replicate(penalties, tasks, -1) for row in run]
    groups = pd.DataFrame(rows).groupby(["items", "fit"])
    means = groups.mean()
    ratios = {name: means[name] / means["folds"] for name in ("loo", "waic")}
    print(means.assign(**ratios, data_sets=groups.size()).round(2))
