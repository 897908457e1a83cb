"""Bias and coverage of a small class's share, as the scale grows longer.

python benchmarks/class_shares.py [--items 10 40 150] [--replications 100] [--method laplace|nuts]

One person in ten, at random, is of a class that lies 1 to 2 SDs higher on each five-point item.
Items are independent within classes. All fits count, and the number that converged is given.
"""

import argparse

import numpy as np
import pandas as pd
from harness import replicate, show

import bayes_ordmix as bo

SHARE = 0.1


def small_class(persons, items, method, seed):
    rng = np.random.default_rng([items, seed])
    latent = rng.normal(size=(persons, items)) + np.outer(
        rng.random(persons) < SHARE, rng.uniform(1, 2, items)
    )
    data = bo.OrdinalData(np.digitize(latent, [-0.8, 0.0, 0.8, 1.6]), categories=list(range(5)))
    model = bo.LatentGMM(data, 2, correlations="zero", variances="equal")
    draws = 100 if method == "laplace" else None
    fit = model.fit(method, draws=draws, cores=1, random_seed=seed, progressbar=False)
    shares = fit.posterior["weights"].isel(component=1)
    lower, upper = np.quantile(shares, [0.05, 0.95])
    return {"share": float(shares.mean()), "covered": lower <= SHARE <= upper, "converged": fit.converged}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10, 40, 150])
    parser.add_argument("--persons", type=int, default=300)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    parser.add_argument("--method", default="laplace")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    for items in given.items:
        tasks = [(given.persons, items, given.method, given.seed + n) for n in range(given.replications)]
        show(items=items, **pd.DataFrame(replicate(small_class, tasks, given.workers)).mean())
