"""Whether fits that call themselves converged give the same classes with another seed.

python benchmarks/seed_agreement.py real FOLDER [--only NAME ...] [--seeds 3] [--families default zero]
python benchmarks/seed_agreement.py simulated [--replications 100]

`real` fits K=2..6 to each file and compares the seeds pair by pair. `simulated` counts how many fits to
well separated classes converge: K from 2 to 5, in the true family and in the default one.
"""

import argparse
import sys
from itertools import combinations, product

import pandas as pd
from harness import TWO_WAY, real_data, replicate, show

import bayes_ordmix as bo

FAMILIES = {
    "default": {},
    "varying": {"correlations": "varying"},
    "zero": {"correlations": "zero", "variances": "equal"},
}


def real(folder, name, size, family, seeds, method):
    covariates = ["RIAGENDR", "RIDAGEYR"] if name == "phq9_survey" else None
    try:
        model = bo.LatentGMM(real_data(folder, name), size, covariates=covariates, **FAMILIES[family])
    except bo.InputError:  # not identified
        return []
    fits = [model.fit(method, cores=1, random_seed=seed, progressbar=False) for seed in seeds]
    classes = [fit.predict()[lambda found: found >= 0] if fit.converged else None for fit in fits]
    pairs = [
        None if first is None or second is None else bo.simulate.adjusted_rand_index(first, second)
        for first, second in combinations(classes, 2)
    ]
    problems = [fit.diagnostics.problem_names for fit in fits]
    print(f"{name}, K={size}, {family}: {problems}, {pairs}", file=sys.stderr)
    return [{"family": family, "K": size, "ari": ari} for ari in pairs]


def simulated(family, method, seed):
    size = 2 + seed % 4
    shares = [3 + place for place in range(size)]
    data = bo.simulate.ordinal_mixture(
        1000, 8, 5, size, 8.0, weights=shares, design_seed=seed, random_seed=seed
    ).data
    return (
        bo.LatentGMM(data, size, **FAMILIES[family])
        .fit(method, cores=1, random_seed=seed, progressbar=False)
        .converged
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["real", "simulated"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", nargs="+", default=list(TWO_WAY))
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=3, help="for each real file and model")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--method", default="laplace")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    for family in given.families:
        if given.check == "simulated":
            tasks = [(family, given.method, given.seed + n) for n in range(given.replications)]
            show(family=family, converged=sum(replicate(simulated, tasks, given.workers)), of=len(tasks))
            continue
        seeds = range(given.seed, given.seed + given.seeds)
        tasks = [
            (given.folder, *cell, family, seeds, given.method) for cell in product(given.only, range(2, 7))
        ]
        pairs = pd.DataFrame([pair for found in replicate(real, tasks, given.workers) for pair in found])
        both = pairs["ari"].dropna()
        show(family=family, pairs=len(pairs), both_converged=len(both), agree=int((both >= 0.9).sum()))
