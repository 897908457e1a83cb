"""How often the check of category order refuses rightly coded data, and how often it finds faulty codes.

uv run python benchmarks/category_order.py [--repetitions 100] [--data FOLDER]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import show

import bayes_ordmix as bo
from bayes_ordmix.data import read_table

SIZES = (100, 200, 500, 2000, 10_000)


def cut(latent, rng, n_categories):
    """Answers from 1, with uneven and skewed shares of the categories."""
    shares = rng.dirichlet(np.full(n_categories, 6.0) * np.linspace(1, rng.uniform(0.3, 1), n_categories))
    edges = np.quantile(latent, shares[:: rng.choice([1, -1])].cumsum()[:-1])
    return pd.DataFrame(np.digitize(latent, edges) + 1).add_prefix("q")


def shape(rng):
    return int(rng.choice(SIZES)), int(rng.choice([3, 4, 6, 10, 20])), int(rng.choice([3, 4, 5, 7, 10]))


def packaged(rng):
    persons, items, categories = shape(rng)
    options = {
        "correlation": rng.choice([0, 0.3]),
        "skew": rng.choice([0, 1]),
        "missing": rng.choice([0, 0.2]),
    }
    classes, kl = int(rng.integers(2, min(items, 5) + 1)), rng.choice([2, 3.5, 5, 10])
    return bo.simulate.ordinal_mixture(
        persons,
        items,
        categories,
        classes,
        kl,
        **options,
        design_seed=int(rng.integers(1000)),
        random_seed=rng,
    ).table


def panel(rng):
    persons, items, categories = shape(rng)
    return bo.simulate.three_way_mixture(
        persons, min(items, 6), 3, categories, design_seed=int(rng.integers(1000)), random_seed=rng
    ).table


def scattered_classes(rng):
    """Three to six classes anywhere, so that an item's relation to the others takes any shape."""
    persons, items, categories = shape(rng)
    means = rng.normal(size=(rng.integers(3, 7), items)) * rng.choice([1, 2, 3])
    return cut(
        means[rng.integers(len(means), size=persons)] + rng.normal(size=(persons, items)), rng, categories
    )


def unequal_spreads(rng):
    """Classes that differ in level and in spread, alike on all items."""
    persons, items, categories = shape(rng)
    classes = rng.integers(size := rng.integers(2, 4), size=(persons, 1))
    within = rng.choice([0, 0.6]) * rng.normal(size=(persons, 1)) + rng.normal(size=(persons, items))
    return cut(
        rng.normal(size=size)[classes] + rng.lognormal(0, 0.5, size)[classes] * within, rng, categories
    )


def curved(rng):
    """One trait, to which some items are related by a peak or a trough."""
    persons, items, categories = shape(rng)
    trait, peaks = rng.normal(size=(persons, 1)), rng.uniform(-1.5, 1.5, items)
    signal = np.where(rng.random(items) < 0.5, 1.5 * trait, 1.5 - 2 * np.abs(trait - peaks))
    return cut(signal + rng.normal(size=(persons, items)), rng, categories)


def styles(rng):
    """One trait with reversed items, extreme responders, and a tenth who answer at random."""
    persons, items, categories = shape(rng)
    latent = rng.uniform(0.4, 1.2) * rng.normal(size=(persons, 1)) * rng.choice([1, -1], items)
    table = cut(
        (latent + rng.normal(size=latent.shape)) * rng.lognormal(0, 0.6, (persons, 1)), rng, categories
    )
    table.iloc[: persons // 10] = rng.integers(1, categories + 1, (persons // 10, items))
    return table


def refuses_order(table, *items, **options):
    try:
        with warnings.catch_warnings(action="ignore"):
            bo.OrdinalData(table, *items, **options)
    except bo.InputError as error:
        return "on the other items" in str(error)
    return False


def with_design(table, rng, kind):
    if kind == 1:
        return refuses_order(table, weights=rng.lognormal(0, 1, len(table)))
    if kind == 2:
        patterns = table.value_counts(dropna=False)
        rows = pd.DataFrame(patterns.index.tolist(), columns=table.columns)
        return refuses_order(rows, counts=patterns.to_numpy())
    return refuses_order(table)


def questionnaire(rng, persons):
    """Six items coded 1-5 that correlate by about 0.45, through one trait or two classes."""
    trait = rng.normal(size=(persons, 1)) if rng.random() < 0.5 else 2.1 * (rng.random((persons, 1)) < 0.35)
    return cut(trait + rng.normal(size=(persons, 6)), rng, 5)


FAULTS = {
    "6 in all items": lambda table, rng: table.mask(rng.random(table.shape) < 0.1, 6),
    "6 in all items, by the same persons": lambda table, rng: table.mask(
        rng.random(table.shape) < rng.beta(0.4, 3.6, (len(table), 1)), 6
    ),
    "6 in one item": lambda table, rng: table.assign(q0=table["q0"].mask(rng.random(len(table)) < 0.1, 6)),
    "0 in all items": lambda table, rng: table.mask(rng.random(table.shape) < 0.1, 0),
    "midpoint last in all items": lambda table, _: table.replace({3: 5, 4: 3, 5: 4}),
    "midpoint last in one item": lambda table, _: table.replace({"q0": {3: 5, 4: 3, 5: 4}}),
    "alphabetical codes": lambda table, _: table.replace({1: 5, 4: 1, 5: 4}),
}


def real_tables(folder):
    """The public files' columns with few values, which are all rightly ordered."""
    others = r"label|class|count|id|wave|time|grade|ekg|VOTE3|PARTY|e15relat|SDMV.*|study|\w+_age"
    for path in sorted(path for path in folder.rglob("*.*") if path.suffix != ".md"):
        table = read_table(path)
        items = [name for name in table if 1 < table[name].nunique() <= 10]
        items = table[items].columns[~table[items].columns.str.fullmatch(others)].tolist()
        options = {"missing": [7, 9]} if "nhanes" in path.name else {}
        yield path.name, table, items, options | ({"counts": "count"} if "count" in table else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="a folder of the public data sets")
    args = parser.parse_args()
    rng, rounds = np.random.default_rng(args.seed), range(args.repetitions)
    for name, table, items, options in real_tables(args.data) if args.data else []:
        show(file=name, items=len(items), refused=refuses_order(table, items, **options))
    for design in (packaged, panel, scattered_classes, unequal_spreads, curved, styles):
        refused = sum(with_design(design(rng), rng, number % 3) for number in rounds)
        show(right=design.__name__, refused=f"{refused} of {len(rounds)}")
    for name, fault in FAULTS.items():
        found = {
            f"N={persons}": np.mean([refuses_order(fault(questionnaire(rng, persons), rng)) for _ in rounds])
            for persons in SIZES[1:4]
        }
        show(fault=name, **found)


if __name__ == "__main__":
    main()
