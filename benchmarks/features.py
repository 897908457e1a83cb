"""Time every public feature on a small and a large sample, through Python and the command line.

python benchmarks/features.py [--persons N ...] [--occasions T]

The data have 12 variables, 5 categories, 3 classes, 2 factors, a style, 3% gaps and a covariate. Times are
wall seconds, after a run that compiles; each command's includes its imports.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import timed

import bayes_ordmix as bo

QUIET = {"random_seed": 0, "progressbar": False}
FAMILY = {"correlations": "equal", "variances": "equal", "factors": 2}
OF_A_FIT = (
    *("predict_proba", "summary", "loo", "waic", "class_sizes", "response_probabilities", "expected_scores"),
    *("latent_means", "correlations", "entropy", "separation", "odds_ratios", "item_checks"),
    *("bivariate_residuals", "sample_posterior_predictive", "class_pairs", "by_group", "factor_loadings"),
    *("person_styles", "other_variables"),
)
PLOTS = ("profiles", "response_probabilities", "correlations", "separation", "certainty", "item_checks")


def write_file(path, persons, occasions):
    """Write the answers as a user would have them, and return the options that read them."""
    common = {"missing": 0.03, "random_seed": 0}
    if occasions == 1:
        table = bo.simulate.ordinal_mixture(
            persons, 12, 5, 3, 6.0, factors=2, response_style=0.3, **common
        ).table
        options = {"items": list(table)}
    else:
        wide = bo.simulate.three_way_mixture(persons, 12 // occasions, occasions, **common).table
        table = wide.rename_axis("id").stack("occasion")
        options = {"items": list(table), "id": "id", "occasion": "occasion"}
        table = table.reset_index()
    ages = np.random.default_rng(0).normal(45, 12, persons).round()
    table.assign(age=ages.repeat(occasions)).to_csv(path, index=False)
    return options


def time_features(folder, persons, occasions, commands):
    seconds = {}

    def measure(name, function, *arguments, **keywords):
        with timed() as spent:
            result = function(*arguments, **keywords)
        seconds[name] = spent["wall_s"]
        return result

    path = folder / "answers.csv"
    options = write_file(path, persons, occasions)
    data = measure("read", bo.read, path, **options)
    baseline = measure("baseline", bo.EMBaseline(data).fit, **QUIET)
    measure("baseline's loo", baseline.loo)
    kind = bo.LatentGMM if occasions == 1 else bo.ThreeWayGMM
    fit = measure(
        "fit (Laplace)",
        kind(data, 3, covariates="age", response_style=True, **FAMILY).fit,
        "laplace",
        **QUIET,
    )
    for name in OF_A_FIT + ("loadings", "group_scores", "positions") * (occasions > 1):
        measure(name, getattr(fit, name))
    measure("distal", fit.distal, pd.Series(np.random.default_rng(1).normal(size=persons), data.index))
    measure("predictors", fit.predictors, ["age"])
    measure("stability(10)", fit.stability, 10)
    measure("compare", bo.compare, {"latent": fit, "baseline": baseline})
    for name in PLOTS + ("trajectories", "loadings", "persons") * (occasions > 1):
        measure(f"plots.{name}", lambda plot: plot(fit).figure.canvas.draw(), getattr(bo.plots, name))
        plt.close()
    measure("report", fit.report, folder / "report.html", baseline=baseline)
    measure("export", fit.export, folder / "tables")
    measure("save", fit.save, folder / "fit.nc")
    measure("load", bo.load, folder / "fit.nc")

    options |= FAMILY | {"items": ",".join(options["items"]), "components": "3", "method": "laplace"}
    flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
    for arguments in (
        ["--help"],
        ["fit", path, *flags, "--out", folder / "out"],
        ["predict", folder / "out" / "fit.nc", path],
    )[: 3 * commands]:
        command = [sys.executable, "-m", "bayes_ordmix", *arguments]
        measure(f"bayes-ordmix {arguments[0]}", subprocess.run, command, check=True, capture_output=True)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--occasions", type=int, default=1, choices=[1, 2, 3, 4])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    columns = []
    for persons in (300, *given.persons):
        with tempfile.TemporaryDirectory() as folder:
            columns.append(time_features(Path(folder), persons, given.occasions, commands=bool(columns)))
    print(pd.DataFrame(columns[1:], given.persons).T.round(2).to_string())
