"""Run the package beside its peers on the same data and one core, and print the docs' table.

uv run --group peers python benchmarks/peers.py; it needs Rscript with mclust and lavaan.
The design has 10 items, 5 categories and 3 components. Imports and compilation are not counted.
"""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import peers_em
import plain_pymc
from harness import timed
from threadpoolctl import threadpool_limits

import bayes_ordmix as bo

QUIET = {"cores": 1, "random_seed": 0, "progressbar": False}
LAVAAN = """
suppressMessages(library(lavaan)); x <- read.csv(commandArgs(TRUE)[1])
model <- paste(combn(names(x), 2, paste, collapse = " ~~ "), collapse = "\n")
time <- system.time(fit <- sem(model, x, ordered = names(x), estimator = "PML", test = "none"))
r <- lavInspect(fit, "cor.ov")[names(x), names(x)]
cat(time[["user.self"]] + time[["sys.self"]], r)
"""


def row(task, peer, theirs, ours, quality, unit="s"):
    ratio = theirs / ours if unit == "s" else ours / theirs
    print(
        f"| {task} | {peer} | {theirs:.3g} {unit} | {ours:.3g} {unit} | {ratio:.0f}× | {quality} |",
        flush=True,
    )


def em(simulation):
    table = simulation.midpoint_table
    peers_em.time_baseline(table, "EEE", 0)
    ours = peers_em.time_baseline(table, "EEE", 0)
    for peer, function in (("mclust", peers_em.time_mclust), ("scikit-learn", peers_em.time_scikit_learn)):
        theirs = function(table, "EEE", 0)
        quality = f"K {ours[1]} and {theirs[1]}; our log-likelihood {ours[2] - theirs[2]:+.1f}"
        row("EM + BIC, K=1..7, N=10000", peer, theirs[0], ours[0], quality)


def polychoric(simulation):
    bo.LatentGMM(simulation.table.head(300), 1, likelihood="pairwise", response_style=False).fit(
        "laplace", **QUIET
    )
    with timed() as ours:
        fit = bo.LatentGMM(simulation.table, 1, likelihood="pairwise", response_style=False).fit(
            "laplace", **QUIET
        )
        correlations = fit.posterior["covariances"].quantile([0.05, 0.5, 0.95], ("chain", "draw"))[1, 0]
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data.csv"), Path(folder, "fit.R")
        simulation.table.to_csv(data, index=False)
        script.write_text(LAVAAN)
        seconds, *theirs = map(float, subprocess.check_output(["Rscript", script, data], text=True).split())
    gap = np.abs(correlations.to_numpy().ravel() - theirs).max()
    row(
        "One class, pairwise, with intervals, N=10000",
        "lavaan",
        seconds,
        ours["cpu_s"],
        f"correlations within {gap:.4f}",
    )


def nuts(data):
    model = bo.LatentGMM(data, 3, correlations="equal", variances="equal", response_style=False)
    model.fit(draws=20, tune=20, starts=1, **QUIET)
    with timed() as ours:
        fit = model.fit(**QUIET)
    rate = fit.diagnostics.ess_bulk / ours["cpu_s"]
    theirs = plain_pymc.least_ess_per_cpu_second(data)
    row(
        "NUTS, N=1000, least bulk ESS",
        "plain PyMC",
        theirs,
        rate,
        f"our R-hat {fit.diagnostics.r_hat:.3f}",
        "per s",
    )


if __name__ == "__main__":
    print("| Task | Peer | Peer's CPU time | Ours | Ratio | Fit |\n|---|---|---|---|---|---|")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        large = bo.simulate.ordinal_mixture(10_000, fixed_thresholds=True, random_seed=0)
        for comparison in (em, polychoric):
            comparison(large)
        nuts(bo.simulate.ordinal_mixture(random_seed=0).data)
