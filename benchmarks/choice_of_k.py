"""How often default `select` finds the true number of components, beside EM with BIC.

python benchmarks/choice_of_k.py paper|harder|one-class [--persons N] [--replications R] [--folder REAL_DATA]

Designs are visited in random order. The winner is fitted by Laplace, which
does not change the choice.
"""

import argparse
import sys
from itertools import count, islice, product

import numpy as np
import pandas as pd
from harness import real_data, replicate, timed

import bayes_ordmix as bo
from bayes_ordmix.core.responses import draw_codes

CELLS = [
    cell
    for cell in product((4, 6, 10), (2, 3, 4, 5, 7), (2, 3, 4), (2.0, 3.5, 5.0))
    if cell[:2] != (4, 2) or cell[2] == 2
]
HARDER = ("unequal weights", "skewed thresholds", "within-class correlation")


def judge(name, data, truth, seed):
    quiet = {"cores": 1, "random_seed": seed, "progressbar": False}
    with timed() as spent:
        found = bo.select(data, method="laplace", **quiet).best.n_components
    baseline = bo.EMBaseline(data).fit(**quiet).n_components
    size = f"{data.n_items} items of {data.n_categories.max()} categories"
    print(
        f"{name}, {size}: K {truth}, select {found}, EM {baseline}, {spent['cpu_s']:.1f} s", file=sys.stderr
    )
    return {"design": name, "select": found == truth, "EM + BIC": baseline == truth}


def simulated(name, persons, cell, seed):
    shares = np.arange(cell[2], 0, -1.0)
    departures = dict(
        zip(HARDER, ({"weights": shares / shares.sum()}, {"skew": 0.7}, {"correlation": 0.3}), strict=True)
    )
    simulation = bo.simulate.ordinal_mixture(
        persons, *cell, **departures.get(name, {}), design_seed=seed, random_seed=seed
    )
    return judge(name, simulation.data, cell[2], seed)


def one_class(name, persons, fit, seed):
    data, at = fit
    codes = draw_codes(at, np.zeros((persons, data.n_items)), np.random.default_rng(seed))
    return judge(name, bo.OrdinalData.from_codes(codes, data), 1, seed)


def tasks(given):
    if given.designs == "one-class":
        fits = {
            name: bo.LatentGMM(real_data(given.folder, name), 1).fit(
                "laplace", random_seed=0, progressbar=False
            )
            for name in ("bfi", "phq9")
        }
        truths = [(name, (fit.data, fit.mean_mixture)) for name, fit in fits.items()]
        return ((truths[n % 2][0], given.persons, truths[n % 2][1], n) for n in count(given.seed))
    names = ("paper",) if given.designs == "paper" else HARDER
    order = np.random.default_rng(given.seed).permutation(len(CELLS))
    return (
        (names[n % len(names)], given.persons, CELLS[order[n // len(names) % len(CELLS)]], n)
        for n in count(given.seed)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", choices=["paper", "harder", "one-class"])
    parser.add_argument("--persons", type=int, default=1000)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first data set, and of the order of designs"
    )
    parser.add_argument("--workers", type=int, default=-1)
    parser.add_argument("--folder", help="the real data, for one-class")
    given = parser.parse_args()
    function = one_class if given.designs == "one-class" else simulated
    runs = pd.DataFrame(replicate(function, islice(tasks(given), given.replications), given.workers))
    print(runs.groupby("design").agg(["mean", "sem", "count"]).round(3).to_string())
