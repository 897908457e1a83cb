"""Why does the baseline differ from the published accuracy at few categories? Ask mclust, on the same data.

For a few of the paper's cells, each K is fitted by the baseline and by mclust (needs Rscript), both EEE.
"""

import argparse
import subprocess
import tempfile
import warnings
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from study_published import CELL, published_cells, published_mixtures

from bayes_ordmix import EMBaseline, simulate

CELLS = [  # K, KL, p, c, N
    (2, 5.0, 6, 2, 1000),
    (3, 5.0, 9, 2, 1000),
    (2, 2.0, 8, 3, 2500),
    (2, 5.0, 4, 3, 2500),
    (3, 3.5, 3, 3, 1000),
    (3, 5.0, 8, 3, 1000),
    (2, 3.5, 4, 4, 1000),
    (3, 5.0, 8, 4, 1000),
]
MCLUST = """
suppressMessages(library(mclust)); set.seed(1)
for (path in commandArgs(TRUE)) cat(-mclustBIC(read.csv(path), 1:7, "EEE", verbose = FALSE)[, 1], "\\n")
"""
SAME_BIC = 2.0


def mclust_bics(tables: list[pd.DataFrame]) -> np.ndarray:
    """(data set, K), lower is better; NaN where mclust met a singular covariance."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{index}.csv" for index in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        output = subprocess.run(["Rscript", "-e", MCLUST, *paths], check=True, capture_output=True, text=True)
    return np.genfromtxt(StringIO(output.stdout), ndmin=2)


def baseline_bics(tables: list[pd.DataFrame]) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        fits = [EMBaseline(table).fit(seed, progressbar=False, cores=1) for seed, table in enumerate(tables)]
    return np.array([fit.bic_table["bic"] for fit in fits])


def compare(tables: list[pd.DataFrame], true: int) -> dict[str, float]:
    bics = {"mclust": mclust_bics(tables), "ours": baseline_bics(tables)}
    row = {}
    for name, bic in bics.items():
        chosen = np.nanargmin(bic, axis=1) + 1
        row |= {name: np.mean(chosen == true), f"{name}_k": chosen.mean()}
        row[f"{name}_collapsed_at_true_k"] = np.isnan(bic[:, true - 1]).mean()
        row[f"{name}_collapsed_above"] = np.isnan(bic[:, true:]).mean()
    gain = np.nanmin(bics["mclust"], axis=1) - np.nanmin(bics["ours"], axis=1)
    return row | {"our_bic_better": np.mean(gain > SAME_BIC), "our_bic_worse": np.mean(gain < -SAME_BIC)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path, help="folder of true_models.csv and cells_EEE.csv")
    parser.add_argument("--repetitions", type=int, default=20)
    args = parser.parse_args()

    mixtures = published_mixtures(args.published)
    published = published_cells(args.published, "EEE").set_index(CELL).to_dict("index")
    rows = {}
    for cell in CELLS:
        size, kl, n_items, n_categories, n_persons = cell
        mixture = simulate.Mixture(**mixtures[f"K{size}_KL{kl}_p{n_items}"])
        tables = [
            simulate.from_mixture(mixture, n_persons, n_categories, random_seed=seed).midpoint_table
            for seed in range(args.repetitions)
        ]
        rows[cell] = published[cell] | compare(tables, size)
    print(pd.DataFrame(rows).rename_axis(columns=["K", "KL", "p", "c", "N"]).round(2).to_string())


if __name__ == "__main__":
    main()
