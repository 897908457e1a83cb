"""How often 90% intervals cover the truth, for each group of parameters and its worst member.

python benchmarks/interval_coverage.py [--designs NAME ...] [--replications 100] [--method laplace|nuts]

Classes are drawn at random with weights 0.5, 0.3, 0.2; thresholds are fixed; correlations are not zero.
Only fits that call themselves converged count, and their share is given.
"""

import argparse

import numpy as np
import pandas as pd
from harness import replicate

import bayes_ordmix as bo
from bayes_ordmix.core.draws import spread_out

WEIGHTS = [0.5, 0.3, 0.2]
TWO_WAY = {"two-way": (6, 8.0), "weak": (10, 3.5)}  # items, KL divergence; the pairs struggle with the second
DESIGNS = [
    f"{ways}/{likelihood}/{missing}"
    for ways in ("two-way", "three-way")
    for likelihood in ("full", "pairwise")
    for missing in (0, 20)
]


def simulate(design, seed):
    ways, likelihood, missing = design.split("/")
    common = {"weights": WEIGHTS, "missing": int(missing) / 100, "random_seed": seed}
    if ways == "three-way":
        simulation = bo.simulate.three_way_mixture(1000, 4, 3, separation=5.0, **common)
        return simulation, bo.ThreeWayGMM(
            simulation.data, 3, item_rank=2, occasion_rank=2, correlations="varying", likelihood=likelihood
        )
    items, kl = TWO_WAY[ways]
    simulation = bo.simulate.ordinal_mixture(
        1000, items, 5, 3, kl, correlation=0.3, random_classes=True, fixed_thresholds=True, **common
    )
    return simulation, bo.LatentGMM(
        simulation.data, 3, correlations="equal", variances="equal", likelihood=likelihood
    )


def covered(design, method, seed):
    simulation, model = simulate(design, seed)
    fit = model.fit(method, cores=1, starts=6, random_seed=seed, progressbar=False)
    if not fit.converged:
        return None
    truth, draws = simulation.truth.standardized(), fit.mixtures
    order = bo.simulate.match_components(draws.means.mean(axis=0), truth.variable_means)
    covariances = np.array([draws.at(draw).covariances() for draw in spread_out(len(draws), 1000)])[:, order]
    sds = np.sqrt(np.diagonal(covariances, axis1=2, axis2=3))
    rows, columns = np.tril_indices(sds.shape[2], -1)
    groups = {
        "weights": (draws.weights[:, order], truth.weights),
        "means": (draws.means[:, order], truth.variable_means),
        "thresholds": (draws.thresholds, truth.thresholds.ravel()),
        "correlations": (
            covariances[..., rows, columns] / (sds[..., rows] * sds[..., columns]),
            truth.correlations[:, rows, columns],
        ),
    }
    return {
        name: (np.abs((values < true).mean(axis=0) - 0.5) <= 0.45).ravel()
        for name, (values, true) in groups.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--designs", nargs="+", default=DESIGNS, help="two-way|three-way|weak / likelihood / percent missing"
    )
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--method", default="laplace")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    for design in given.designs:
        runs = replicate(
            covered, [(design, given.method, seed) for seed in range(given.replications)], given.workers
        )
        kept = pd.DataFrame([run for run in runs if run])
        rates = {name: np.mean(list(kept[name]), axis=0) for name in kept}
        cells = [
            f"{name} {own.mean():.3f} (worst {own[np.abs(own - 0.9).argmax()]:.2f})"
            for name, own in rates.items()
        ]
        print(f"{design}: {len(kept)} of {len(runs)} converged;", ", ".join(cells), flush=True)
