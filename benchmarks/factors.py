"""Loadings beside lavaan's, and the coverage of 90% intervals for loadings and for a response style.

python benchmarks/factors.py lavaan FOLDER [--rscript PATH]
python benchmarks/factors.py coverage [--replications 200] [--normal]

lavaan fits the complete cases by pairwise maximum likelihood and by its default, weighted least squares.
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from harness import real_data, replicate, show

import bayes_ordmix as bo
from bayes_ordmix.kernels.style import NODES, SHARES
from bayes_ordmix.simulate.sampling import as_styled, cut

LAVAAN = """
given <- commandArgs(TRUE); answers <- read.csv(given[1])
fit <- lavaan::cfa(given[2], answers, ordered = TRUE, std.lv = TRUE, estimator = given[3],
                   se = "none", test = "none")
cat(t(lavaan::lavInspect(fit, "std")$lambda))
"""
QUICK = {"method": "laplace", "cores": 1, "progressbar": False}
DESIGNS = {
    "one class, two scales": (1, 2, True),
    "one class, rotated": (1, 2, False),
    "two classes": (2, 1, False),
}


def lavaan(given):
    for name in ("phq9", "bfi"):
        data = real_data(given.folder, name, complete=True)
        scales = {
            first: [item for item in data.items if item[0] == first]
            for first in dict.fromkeys(item[0] for item in data.items)
        }
        syntax = "\n".join(f"{scale} =~ {' + '.join(items)}" for scale, items in scales.items())
        for likelihood, estimator in (("pairwise", "PML"), ("full", "PML"), ("full", "WLSMV")):
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                pd.DataFrame(data.codes, columns=data.items).to_csv(file.name, index=False)
                theirs = subprocess.check_output(
                    [given.rscript, "-e", LAVAAN, file.name, syntax, estimator], text=True
                )
            model = bo.LatentGMM(data, 1, factors=scales, response_style=False, likelihood=likelihood)
            ours = model.fit(**QUICK, random_seed=0).factor_loadings()["mean"].to_numpy()
            gap = np.abs(np.abs(ours) - np.abs(np.array(theirs.split(), float))).max()
            show(data=name, likelihood=likelihood, lavaan=estimator, largest_difference=gap)


def with_three_levels(simulation, latent, seed):
    """Return the answers with the model's own styles in place of normal ones."""
    styles = np.random.default_rng([seed, 1]).choice(NODES, len(latent), p=SHARES)
    values = as_styled(latent, simulation.truth, simulation.classes, 0.4 * styles, 0.1 * styles)
    return replace(
        simulation,
        table=pd.DataFrame(cut(values, simulation.truth.thresholds), columns=simulation.table.columns),
    )


def covered(design, normal, seed):
    n_components, factors, named = DESIGNS[design]
    options = {"factors": factors, "correlation": 0.3, "response_style": 0.4, "style_shift": 0.1}
    sampling = {"random_classes": True, "fixed_thresholds": True, "design_seed": seed, "random_seed": seed}
    simulation = bo.simulate.ordinal_mixture(1000, 8, 5, n_components, 6.0, **options, **sampling)
    if not normal:
        values = bo.simulate.ordinal_mixture(
            1000, 8, None, n_components, 6.0, factors=factors, correlation=0.3, **sampling
        )
        simulation = with_three_levels(simulation, values.table.to_numpy(), seed)
    scales = {"a": simulation.data.items[:4], "b": simulation.data.items[4:]}
    model = bo.LatentGMM(
        simulation.data, n_components, factors=scales if named else factors, response_style=True
    )
    fit, truth = model.fit(**QUICK, random_seed=seed), simulation.truth.standardized().factor_loadings
    table, style = fit.factor_loadings(), fit.response_style()
    orders = (truth[:, order].ravel() for order in map(list, permutations(range(factors))))
    true = min(orders, key=lambda each: np.abs(each - table["mean"]).sum())
    inside = ((table["lower"] <= true) & (true <= table["upper"]))[table["sd"] > 0]
    effects = {
        name: style.loc[name, "lower"] <= value <= style.loc[name, "upper"]
        for name, value in (("stretch", 0.4), ("shift", 0.1))
    }
    return {"loadings": inside.mean(), "converged": fit.converged} | effects


def coverage(given):
    for design in DESIGNS:
        runs = replicate(
            covered,
            [(design, given.normal, given.seed + n) for n in range(given.replications)],
            given.workers,
        )
        show(design=design, **pd.DataFrame(runs).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["lavaan", "coverage"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument(
        "--normal", action="store_true", help="draw normal styles, not the model's three levels"
    )
    parser.add_argument("--seed", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=-1)
    parsed = parser.parse_args()
    {"lavaan": lavaan, "coverage": coverage}[parsed.check](parsed)
