"""Whether `select` and `loo` follow a survey's design.

python benchmarks/surveys.py FOLDER choice|folds [--designs NAME ...] [--persons N ...] [--replications 100]

Six five-point items, from one class or from two (shares 0.6 and 0.4, KL divergence 5). In every other
data set of one class, the items correlate 0.3. `gss` and `nhanes` draw each person's weight from that
survey's, independently of the answers. `clusters` has 12 clusters, which hold a fifth of each item's
variance within classes: independently for each item or, in every other pair of data sets, as one
trait. They also differ in their class shares.

`choice` counts how often `select` finds the true number of classes. `folds` fits one class more than
the truth, and sets the gain in `loo` against that in ten-fold `kfold`.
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


def real_weights(folder):
    gss = bo.data.read_table(Path(folder, "gss2018_confidence.dta"))["wtssall"]
    nhanes = pd.read_csv(Path(folder, "nhanes_phq9_2017.csv"))["WTMEC2YR"]
    return {"gss": gss.to_numpy(float), "nhanes": nhanes.to_numpy(), "clusters": None}


def survey(pool, persons, n_classes, seed):
    rng = np.random.default_rng([seed, persons, n_classes])
    correlation = 0.3 * (seed % 2) * (n_classes == 1)
    latent = rng.multivariate_normal(
        np.zeros(ITEMS), correlation + (1 - correlation) * np.eye(ITEMS), persons
    )
    log_odds = np.full(persons, special.logit(0.4))
    if pool is None:
        design = {"cluster": rng.integers(CLUSTERS, size=persons)}
        effects = rng.normal(size=(CLUSTERS, 1 if seed // 2 % 2 else ITEMS))[design["cluster"]]
        latent = np.sqrt(1 - BETWEEN_CLUSTERS) * latent + np.sqrt(BETWEEN_CLUSTERS) * effects
        log_odds += rng.normal(0, 0.7, CLUSTERS)[design["cluster"]]
    else:
        design = {"weights": rng.choice(pool, persons)}
    if n_classes == 2:
        direction = rng.normal(size=ITEMS)
        second = rng.random(persons) < special.expit(log_odds)
        latent += np.outer(second - 0.4, np.sqrt(10) * direction / np.linalg.norm(direction))
    codes = np.digitize(latent / latent.std(axis=0), [-1.2, -0.4, 0.4, 1.2])
    return bo.OrdinalData(codes, categories=list(range(5)), **design)


def choice(pool, persons, n_classes, seed):
    data = survey(pool, persons, n_classes, seed)
    best = bo.select(data, method="laplace", cores=1, random_seed=seed, progressbar=False).best
    return {"right": best.n_components == n_classes, "too many": best.n_components > n_classes}


def folds(pool, persons, n_classes, seed):
    data = survey(pool, persons, n_classes, seed)
    fits = {
        size: bo.LatentGMM(data, size, correlations="zero", variances="equal").fit(
            "laplace", draws=50, cores=1, random_seed=seed, progressbar=False
        )
        for size in (n_classes, n_classes + 1)
    }
    by_loo = fits[n_classes + 1].loo().elpd - fits[n_classes].loo().elpd
    by_folds = fits[n_classes + 1].kfold().elpd - fits[n_classes].kfold().elpd
    error = bo.compare(fits)["dse"].max()
    excess = (by_loo - by_folds) / error
    return {"within one SE": abs(excess) <= 1, "loo less folds, in SEs": excess}


if __name__ == "__main__":
    checks = {"choice": choice, "folds": folds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("check", choices=checks)
    parser.add_argument("--designs", nargs="+", default=["gss", "nhanes", "clusters"])
    parser.add_argument("--persons", type=int, nargs="+", default=[500, 3000])
    parser.add_argument("--replications", type=int, default=100, help="of each design, size and truth")
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    pools = real_weights(given.folder)
    for design, persons, n_classes in product(given.designs, given.persons, (1, 2)):
        tasks = [(pools[design], persons, n_classes, given.seed + n) for n in range(given.replications)]
        means = pd.DataFrame(replicate(checks[given.check], tasks, given.workers)).mean()
        shown = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        print(f"{design}, N={persons}, K={n_classes}: {shown}", flush=True)
