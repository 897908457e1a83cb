"""Time factor models by Laplace, with intervals, beside mirt's estimates without standard errors.

python benchmarks/peers_mirt.py FOLDER [--rscript PATH]

mirt's link is the logit and ours the probit, so the log-likelihoods are close and not equal.
"""

import argparse
import subprocess
import tempfile

import pandas as pd
from harness import real_data, show, timed

import bayes_ordmix as bo

MIRT = """
suppressMessages(library(mirt)); set.seed(1); x <- read.csv(commandArgs(TRUE)[1])
time <- system.time(fit <- suppressMessages({call}))
cat(time[["user.self"]] + time[["sys.self"]], extract.mirt(fit, "logLik"))
"""
TASKS = (  # data, classes, factors, mirt's call
    ("phq9", 1, 1, "mirt(x, 1, verbose = FALSE)"),
    ("bfi", 1, 2, "mirt(x, 2, verbose = FALSE)"),
    ("phq9", 2, 1, "multipleGroup(x, 1, dentype = 'mixture-2', verbose = FALSE)"),
    ("bfi_all", 1, 5, "mirt(x, 5, method = 'MHRM', verbose = FALSE)"),
)


def ours(data, n_components, factors):
    model = bo.LatentGMM(data, n_components, factors=factors, response_style=False)
    fit = model.fit("laplace", random_seed=0, progressbar=False)
    fit.factor_loadings()
    return fit


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--rscript", default="Rscript")
given = parser.parse_args()
for name, n_components, factors, call in TASKS:
    data = real_data(given.folder, name)
    data = data.take(data.codes.max(axis=1) >= 0)
    ours(data, n_components, factors)  # loads the kernels
    with timed() as spent:
        fit = ours(data, n_components, factors)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        pd.DataFrame(data.values(), columns=data.items).to_csv(file.name, index=False)
        printed = subprocess.check_output([given.rscript, "-e", MIRT.format(call=call), file.name], text=True)
    seconds, log_likelihood = map(float, printed.split()[-2:])
    show(
        data=name,
        classes=n_components,
        factors=factors,
        **spent,
        mirt_s=seconds,
        ratio=seconds / spent["wall_s"],
        log_likelihood_less_mirts=fit.diagnostics.log_likelihood - log_likelihood,
        converged=fit.converged,
    )
