"""Recovery of a simulated panel by both likelihoods, and bias under dropout that depends on earlier answers.

python benchmarks/three_way.py recovery|dropout
"""

import argparse

import numpy as np
from harness import replicate, show
from scipy.linalg import subspace_angles

import bayes_ordmix as bo

RANKS = {"correlations": "varying", "item_rank": 2, "occasion_rank": 2}
QUIET = {"random_seed": 0, "progressbar": False}


def recovery(given):
    simulation = bo.simulate.three_way_mixture(separation=given.separation, random_seed=given.seed)
    truth, data = simulation.truth.standardized(), simulation.data
    fits = {
        name: bo.ThreeWayGMM(data, 3, **RANKS, likelihood=name).fit(**QUIET) for name in ("full", "pairwise")
    }
    ceiling = bo.simulate.adjusted_rand_index(
        simulation.class_probabilities().argmax(axis=1), simulation.classes
    )
    for name, fit in fits.items():
        angles = {
            way: np.degrees(
                subspace_angles(fit.posterior[way].mean(("chain", "draw")), getattr(truth, way))
            ).max()
            for way in ("item_loadings", "occasion_loadings")
        }
        agreement = bo.simulate.adjusted_rand_index(fit.predict(), simulation.classes)
        show(likelihood=name, converged=fit.converged, **angles, ari=agreement, ari_of_truth=ceiling)
    fits["flattened"] = bo.LatentGMM(data, 3, correlations="equal", variances="equal").fit("laplace", **QUIET)
    fits["EM + BIC"] = bo.EMBaseline(data).fit(**QUIET)
    print(bo.compare(fits)[["elpd", "elpd_diff", "dse"]].round(1))


def errors(seed):
    simulation = bo.simulate.three_way_mixture(
        1000, 4, 3, weights=[0.5, 0.3, 0.2], dropout=0.3, random_seed=seed
    )
    truth, found = simulation.truth.standardized(), []
    for likelihood in ("auto", "pairwise"):
        model = bo.ThreeWayGMM(simulation.data, 3, **RANKS, likelihood=likelihood)
        means = model.fit("laplace", cores=1, starts=4, draws=50, **QUIET).mixtures.means.mean(axis=0)
        found.append(means[bo.simulate.match_components(means, truth.variable_means)] - truth.variable_means)
    return found


def dropout(given):
    runs = np.array(replicate(errors, [(seed,) for seed in range(given.replications)], -1))[..., -4:]
    for name, own in zip(("default", "pairwise"), runs.swapaxes(0, 1), strict=True):
        average = own.mean(axis=(1, 2))
        error = average.std(ddof=1) / np.sqrt(len(average))
        show(
            fit=name,
            bias_at_last_occasion=average.mean(),
            monte_carlo_error=error,
            worst_mean=np.abs(own.mean(axis=0)).max(),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["recovery", "dropout"])
    parser.add_argument("--replications", type=int, default=40, help="dropout")
    parser.add_argument("--separation", type=float, default=6.0, help="recovery: of the closest two classes")
    parser.add_argument("--seed", type=int, default=0, help="recovery: of the data")
    parsed = parser.parse_args()
    {"recovery": recovery, "dropout": dropout}[parsed.check](parsed)
