"""Continuous and nominal items: maxima beside mclust's and StepMix's, Byar's groups, and coverage.

python benchmarks/mixed_items.py maxima|byar FOLDER [--rscript PATH]
python benchmarks/mixed_items.py coverage [--replications 200]

maxima and byar need StepMix: uv sync --group peers.
"""

import argparse
import subprocess
import tempfile

import numpy as np
import pandas as pd
from harness import BYAR_MEASURES, real_data, replicate, show
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import bayes_ordmix as bo

QUICK = {"method": "laplace", "cores": 1, "progressbar": False}
FAMILIES = {
    "EEI": ("zero", "equal"),
    "VVI": ("zero", "varying"),
    "EEE": ("equal", "equal"),
    "VVV": ("varying", "varying"),
}
MCLUST = """
suppressMessages(library(mclust)); given <- commandArgs(TRUE); x <- read.csv(given[1]); set.seed(1)
one <- function(z) me(x, given[2], z, control = emControl(tol = 1e-10))$loglik
found <- sapply(1:30, function(n) one(unmap(kmeans(scale(x), 2, iter.max = n)$cluster)))
cat(sprintf("%.4f", max(found, na.rm = TRUE)))
"""
SHARES = np.array([[0.6, 0.1, 0.3], [0.1, 0.7, 0.2]])


def stepmix(table, n_components):
    """Fit Byar's measurements, and its other items as categories, all independent within classes."""
    from stepmix import StepMix

    coded = table.drop(columns=BYAR_MEASURES).apply(lambda column: pd.factorize(column)[0])
    blocks = {
        "measured": {"model": "gaussian_diag", "n_columns": 8, "reg_covar": 1e-12},
        "coded": {"model": "categorical", "n_columns": 4},
    }
    values = np.hstack([table[BYAR_MEASURES], coded])
    model = StepMix(
        n_components, measurement=blocks, n_init=20, abs_tol=1e-12, random_state=0, progress_bar=0
    ).fit(values)
    return len(table) * model.score(values), model.predict(values)


def maxima(given):
    iris = load_iris(as_frame=True).data
    for name, (correlations, variances) in FAMILIES.items():
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            iris.to_csv(file.name, index=False)
            theirs = float(subprocess.check_output([given.rscript, "-e", MCLUST, file.name, name]))
        model = bo.LatentGMM(
            bo.OrdinalData(iris, continuous=list(iris)), 2, correlations=correlations, variances=variances
        )
        show(
            data="iris",
            family=name,
            ours=f"{model.maximum_log_likelihood(random_seed=0):.3f}",
            mclust=f"{theirs:.3f}",
        )
    table = pd.read_csv(f"{given.folder}/groups/byar.csv").drop(columns="label")
    data = bo.OrdinalData(table, continuous=BYAR_MEASURES, nominal=["performance", "ekg"])
    ours = bo.LatentGMM(data, 2, correlations="zero").maximum_log_likelihood(random_seed=0)
    show(data="byar", ours=f"{ours:.3f}", stepmix=f"{stepmix(table, 2)[0]:.3f}")


def byar(given):
    table, data = pd.read_csv(f"{given.folder}/groups/byar.csv"), real_data(given.folder, "byar")
    truth = table.pop("label")
    found = {
        "k-means, K=2": KMeans(2, n_init=20, random_state=0).fit_predict(
            (table - table.mean()) / table.std()
        ),
        "StepMix, K=2": stepmix(table, 2)[1],
        "LatentGMM, K=2": bo.LatentGMM(data, 2).fit(**QUICK, random_seed=0).predict(),
        "select, by group": bo.select(data, **QUICK, random_seed=0).best.by_group().predict(),
    }
    for name, classes in found.items():
        show(method=name, ari=bo.simulate.adjusted_rand_index(classes, truth))


def covered(seed):
    """Two measurements, three ordinal items and a nominal one, with 5% gaps."""
    options = {
        "weights": [3, 2],
        "correlation": 0.3,
        "random_classes": True,
        "design_seed": seed,
        "random_seed": seed,
    }
    simulation, rng = (
        bo.simulate.ordinal_mixture(600, 5, None, 2, 4.0, **options),
        np.random.default_rng([seed, 1]),
    )
    table, truth = simulation.table.copy(), simulation.truth
    for item, centre in zip(table.columns[2:], truth.item_moments()[0][2:], strict=True):
        table[item] = np.digitize(table[item], centre + np.array([-0.5, 0, 0.6]))
    table["kind"] = (rng.random((600, 1)) > SHARES.cumsum(axis=1)[simulation.classes]).sum(axis=1)
    data = bo.OrdinalData(
        table.mask(rng.random(table.shape) < 0.05), continuous=["item1", "item2"], nominal=["kind"]
    )
    fit = bo.LatentGMM(data, 2, correlations="equal", variances="equal", response_style=False).fit(
        **QUICK, random_seed=seed
    )
    checks = {
        "weights": (fit.class_sizes(), truth.weights),
        "means": (fit.expected_scores().query("item in ['item1', 'item2']"), truth.means[:, :2].ravel()),
        "SDs": (fit.measurement_sds(), 0.5),
        "correlations": (fit.correlations().query("item_2 != 'kind'"), 0.3),
        "nominal": (fit.response_probabilities().xs("kind", level="item"), SHARES.ravel()),
    }
    return {
        name: ((found["lower"] <= true) & (true <= found["upper"])).mean()
        for name, (found, true) in checks.items()
    }


def coverage(given):
    show(
        **pd.DataFrame(
            replicate(covered, [(10_000 + n,) for n in range(given.replications)], given.workers)
        ).mean()
    )


if __name__ == "__main__":
    checks = {"maxima": maxima, "byar": byar, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--workers", type=int, default=-1)
    parsed = parser.parse_args()
    checks[parsed.check](parsed)
