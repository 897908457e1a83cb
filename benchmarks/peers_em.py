"""Time EM with BIC over K = 1..7 beside mclust and scikit-learn, on the same data and one core.

Run ``python benchmarks/peers_em.py``. It needs ``Rscript`` with mclust.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import bayes_ordmix as bo

COMPONENTS = range(1, 8)
TOLERANCE = 1e-5  # per person and item: the baseline's default
SCIKIT_LEARN_FAMILIES = {"VII": "spherical", "VVI": "diag", "EEE": "tied", "VVV": "full"}
MCLUST = """
suppressMessages(library(mclust))
given <- commandArgs(TRUE); x <- read.csv(given[1]); set.seed(as.integer(given[3]))
time <- system.time(fit <- Mclust(x, G = 1:7, modelNames = given[2], verbose = FALSE))
cat(sprintf("%.6f", c(time[["user.self"]] + time[["sys.self"]], fit$G, fit$loglik, -fit$bic)))
"""

Result = tuple[float, int, float, float]  # CPU seconds, the chosen K, its log-likelihood, its BIC


def time_baseline(table: pd.DataFrame, covariance: str, seed: int) -> Result:
    start = time.process_time()
    model = bo.EMBaseline(table, COMPONENTS, covariance, tolerance=TOLERANCE)
    fit = model.fit(random_seed=seed, progressbar=False, cores=1)
    return time.process_time() - start, fit.n_components, fit.log_likelihood, fit.bic


def time_mclust(table: pd.DataFrame, covariance: str, seed: int) -> Result:
    """With its defaults. Starting R and reading the file are not counted."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data.csv"), Path(folder, "fit.R")
        table.to_csv(data, index=False)
        script.write_text(MCLUST)
        output = subprocess.check_output(["Rscript", script, data, covariance, str(seed)], text=True)
    seconds, n_components, log_likelihood, bic = map(float, output.split())
    return seconds, int(n_components), log_likelihood, bic


def time_scikit_learn(table: pd.DataFrame, covariance: str, seed: int) -> Result:
    """With its default single start, at the baseline's tolerance."""
    values = table.to_numpy(float)
    options = {"covariance_type": SCIKIT_LEARN_FAMILIES[covariance], "tol": TOLERANCE * values.shape[1]}
    start = time.process_time()
    fits = [GaussianMixture(k, max_iter=3000, random_state=seed, **options).fit(values) for k in COMPONENTS]
    bics = [fit.bic(values) for fit in fits]
    seconds = time.process_time() - start
    best = fits[int(np.argmin(bics))]
    return seconds, best.n_components, best.score(values) * len(values), min(bics)


TOOLS: dict[str, Callable[[pd.DataFrame, str, int], Result]] = {
    "bayes_ordmix": time_baseline,
    "mclust": time_mclust,
    "scikit-learn": time_scikit_learn,
}


def rows(n_persons: int = 10_000, covariance: str = "EEE", repeats: int = 3) -> list[dict]:
    """A row per tool: medians over ``repeats`` data sets (p=10, c=5, K=3).

    The gaps are the tool's value less the baseline's on the same data; a lower BIC is better.
    """
    tables = [bo.simulate.ordinal_mixture(n_persons, 10, 5, 3, random_seed=s).table for s in range(repeats)]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", bo.DataWarning)
        time_baseline(tables[0].head(200), covariance, 0)  # loads the compiled kernel
        results = {
            tool: np.array([timer(table, covariance, seed) for seed, table in enumerate(tables)])
            for tool, timer in TOOLS.items()
        }
    ours = results["bayes_ordmix"]
    return [
        {
            "task": f"EM+BIC, {covariance}, K=1..7, N={n_persons}",
            "tool": tool,
            "cpu_seconds": statistics.median(result[:, 0]),
            "times_ours": statistics.median(result[:, 0] / ours[:, 0]),
            "n_components": " ".join(f"{k:.0f}" for k in result[:, 1]),
            "log_likelihood": statistics.median(result[:, 2]),
            "log_likelihood_gap": statistics.median(result[:, 2] - ours[:, 2]),
            "bic_gap": statistics.median(result[:, 3] - ours[:, 3]),
        }
        for tool, result in results.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, default=10_000)
    parser.add_argument("--covariance", choices=list(SCIKIT_LEARN_FAMILIES), default="EEE")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    table = pd.DataFrame(rows(arguments.persons, arguments.covariance, arguments.repeats))
    print(table.to_string(index=False))
