"""How often default `select` finds the true number of groups in simulated data.

python benchmarks/groups.py one-population|paper|correlated|styles [--replications R] [--seed S]

Each data set draws its design at random from the row's. The winner is fitted by Laplace.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from choice_of_k import CELLS
from harness import replicate, timed

import bayes_ordmix as bo

ROWS = ("one-population", "paper", "correlated", "styles")


def design(row, seed):
    """Return the arguments of `ordinal_mixture`."""
    rng = np.random.default_rng([seed, ROWS.index(row)])
    if row == "one-population":
        factors = int(rng.integers(1, 4))
        return {
            "n_persons": int(rng.choice([500, 1000, 2000, 5000, 10_000])),
            "n_items": factors * int(rng.integers(*{1: (6, 11), 2: (4, 7), 3: (4, 6)}[factors])),
            "n_categories": int(rng.choice([4, 5, 7])),
            "n_components": 1,
            "factors": factors,
            "correlation": float(rng.choice([0.0, 0.3, 0.5])),
            "trait": str(rng.choice(["normal", "skewed", "floor"])),
            "skew": float(rng.choice([0.0, 0.7])),
            "response_style": float(rng.choice([0.0, 0.4])),
        }
    cells = [cell for cell in CELLS if row != "styles" or cell[1] > 2]  # binary items show no style
    cell = dict(
        zip(("n_items", "n_categories", "n_components", "kl"), cells[rng.integers(len(cells))], strict=True)
    )
    return cell | {"correlated": {"correlation": 0.3}, "styles": {"response_style": 0.4}}.get(row, {})


def judge(row, seed):
    options = design(row, seed)
    data = bo.simulate.ordinal_mixture(**options, design_seed=seed, random_seed=seed).data
    with timed() as spent:
        fit = bo.select(data, method="laplace", cores=1, random_seed=seed, progressbar=False).best
    print(
        seed, options, fit.model.describe(), f"{fit.n_groups} groups, {spent['cpu_s']:.1f} s", file=sys.stderr
    )
    return {
        "right classes": fit.n_components == options["n_components"],
        "right groups": fit.n_groups == options["n_components"],
        "right style": fit.model.structure.styled == bool(options.get("response_style")),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=ROWS)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=10_000, help="of the first data set")
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    tasks = [(given.row, given.seed + number) for number in range(given.replications)]
    print(
        pd.DataFrame(replicate(judge, tasks, given.workers))
        .agg(["mean", "sem", "count"])
        .round(3)
        .to_string()
    )
