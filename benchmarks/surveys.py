"""Whether `select` and `loo` follow a survey's design.

python benchmarks/surveys.py FOLDER choice|folds [--designs NAME ...] [--persons N ...] [--replications 100]

Six five-point items, from one class of independent items, one whose items correlate 0.3, or two classes
(shares 0.6 and 0.4, KL divergence 5). `gss` and `nhanes` draw each person's weight from that survey's,
independently of the answers; `none` is a simple random sample. `clusters` has 12 clusters, which hold a
fifth of each item's variance within classes: independently for each item or, in every other data set, as
one trait. They also differ in their class shares.

`choice` counts how often `select` finds the true number of classes. `folds` fits one class more than
the truth, and sets the gain in `loo` against that in ten-fold `kfold`; a second set of folds shows
how well folds agree with each other.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import replicate
from scipy import special

import bayes_ordmix as bo

ITEMS, CLUSTERS, BETWEEN_CLUSTERS = 6, 12, 0.2
TRUTHS = {"one": (1, 0.0), "one-correlated": (1, 0.3), "two": (2, 0.0)}  # classes, correlation


def real_weights(folder):
    gss = bo.data.read_table(Path(folder, "gss2018_confidence.dta"))["wtssall"]
    nhanes = pd.read_csv(Path(folder, "nhanes_phq9_2017.csv"))["WTMEC2YR"]
    return {"gss": gss.to_numpy(float), "nhanes": nhanes.to_numpy(), "clusters": None, "none": np.ones(1)}


def survey(pool, persons, n_classes, correlation, seed):
    rng = np.random.default_rng([seed, persons, n_classes])
    latent = rng.multivariate_normal(
        np.zeros(ITEMS), correlation + (1 - correlation) * np.eye(ITEMS), persons
    )
    log_odds = np.full(persons, special.logit(0.4))
    if pool is None:
        design = {"cluster": rng.integers(CLUSTERS, size=persons)}
        effects = rng.normal(size=(CLUSTERS, 1 if seed % 2 else ITEMS))[design["cluster"]]
        latent = np.sqrt(1 - BETWEEN_CLUSTERS) * latent + np.sqrt(BETWEEN_CLUSTERS) * effects
        log_odds += rng.normal(0, 0.7, CLUSTERS)[design["cluster"]]
    else:
        design = {"weights": rng.choice(pool, persons)} if len(pool) > 1 else {}
    if n_classes == 2:
        direction = rng.normal(size=ITEMS)
        second = rng.random(persons) < special.expit(log_odds)
        latent += np.outer(second - 0.4, np.sqrt(10) * direction / np.linalg.norm(direction))
    codes = np.digitize(latent / latent.std(axis=0), [-1.2, -0.4, 0.4, 1.2])
    return bo.OrdinalData(codes, categories=list(range(5)), **design)


def choice(pool, persons, n_classes, correlation, seed):
    data = survey(pool, persons, n_classes, correlation, seed)
    best = bo.select(data, method="laplace", cores=1, random_seed=seed, progressbar=False).best
    return {"right": best.n_components == n_classes, "too many": best.n_components > n_classes}


def folds(pool, persons, n_classes, correlation, seed):
    data = survey(pool, persons, n_classes, correlation, seed)
    fits = {
        size: bo.LatentGMM(data, size, correlations="zero", variances="equal").fit(
            "laplace", draws=50, cores=1, random_seed=seed, progressbar=False
        )
        for size in (n_classes, n_classes + 1)
    }
    by_loo = fits[n_classes + 1].loo().elpd - fits[n_classes].loo().elpd
    by_folds = fits[n_classes + 1].kfold().elpd - fits[n_classes].kfold().elpd
    error = bo.compare(fits)["dse"].max()
    again = fits[n_classes + 1].kfold(random_seed=1).elpd - fits[n_classes].kfold(random_seed=1).elpd
    return {
        "loo less folds": by_loo - by_folds,
        "SE": error,
        "within one SE": abs(by_loo - by_folds) <= error,
        "other folds within one SE": abs(again - by_folds) <= error,
    }


if __name__ == "__main__":
    checks = {"choice": choice, "folds": folds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("check", choices=checks)
    parser.add_argument("--designs", nargs="+", default=["gss", "nhanes", "clusters"])
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    parser.add_argument("--persons", type=int, nargs="+", default=[500, 3000])
    parser.add_argument("--replications", type=int, default=100, help="of each design, size and truth")
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    pools = real_weights(given.folder)
    for design, persons, truth in product(given.designs, given.persons, given.truths):
        tasks = [(pools[design], persons, *TRUTHS[truth], given.seed + n) for n in range(given.replications)]
        means = pd.DataFrame(replicate(checks[given.check], tasks, given.workers)).mean()
        shown = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        print(f"{design}, N={persons}, {truth}: {shown}", flush=True)
