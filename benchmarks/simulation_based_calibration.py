"""Simulation-based calibration of NUTS on a small full-likelihood model (Talts et al., 2018).

Parameters come from the prior and answers from them. If the posterior is right, the truth's rank among
the draws is uniform. The quantities do not depend on the order of the components.
"""

import argparse

import numpy as np
import pandas as pd
from harness import replicate
from scipy import stats

import bayes_ordmix as bo

PRIORS, RANKS = {"means": 0.6, "correlations": 0.3}, 50


def model_of(table):
    return bo.LatentGMM(
        bo.OrdinalData(table, categories=[0, 1, 2]), 2, correlations="equal", variances="equal", priors=PRIORS
    )


def quantities(draws):
    draws = draws.stack(sample=("chain", "draw"))
    weights, means, covariances = (draws[name].to_numpy() for name in ("weights", "means", "covariances"))
    return {
        "larger weight": weights.max(axis=0),
        "gap between means": np.abs(means[0, 0] - means[1, 0]),
        "threshold": draws["thresholds"].to_numpy()[3],
        "correlation": covariances[0, 0, 1] / np.sqrt(covariances[0, 0, 0] * covariances[0, 1, 1]),
        "variance": covariances[0, 2, 2],
    }


def ranks(seed):
    template = pd.DataFrame(np.random.default_rng(0).integers(3, size=(100, 4)))
    prior = model_of(template).sample_prior_predictive(1, random_seed=seed)
    answers = pd.DataFrame(prior["prior_predictive"]["responses"].to_numpy()[0, 0])
    if answers.nunique().min() == 1:  # refused as input; leaving out by the data alone keeps ranks uniform
        return None
    fit = model_of(answers).fit(draws=500, chains=2, cores=1, starts=2, random_seed=seed, progressbar=False)
    truth, step = quantities(prior["prior"].to_dataset()), 1000 // RANKS
    return {
        name: int((values[::step][: RANKS - 1] < truth[name]).sum())
        for name, values in quantities(fit.posterior).items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    given = parser.parse_args()
    table = pd.DataFrame(
        [run for run in replicate(ranks, [(seed,) for seed in range(given.replications)], -1) if run]
    )
    for name, own in table.items():
        counts = np.bincount(own * 5 // RANKS, minlength=5)
        print(f"{name}: ranks by fifths {counts}, chi-squared p = {stats.chisquare(counts).pvalue:.3f}")
