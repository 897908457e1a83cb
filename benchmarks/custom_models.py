"""`from_pymc`: how fast it is, and whether it gives a built-in model's own fit.

python benchmarks/custom_models.py start-up|rate|agreement

`start-up` times the fit of models/latent_gmm.py in fresh processes, beyond imports: with an empty PyTensor
cache, and then with what that left. `rate` sets its least bulk ESS per CPU second beside that of the same
model in plain PyMC. `agreement` fits built-in models, and their `pymc_model`, by NUTS.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import plain_pymc
import pymc as pm
from harness import show, timed

import bayes_ordmix as bo

SCRIPT = Path(__file__).parents[1] / "models" / "latent_gmm.py"
FIT = f"""
import runpy, time, nutpie, bayes_ordmix as bo
script = runpy.run_path({str(SCRIPT)!r}); data = script["example_data"](); start = time.perf_counter()
fit = bo.from_pymc(script["build"](data, 2)).fit(random_seed=1, progressbar=False)
print(f"{{time.perf_counter() - start:.1f}} s, converged {{fit.converged}}")
"""
QUIET = {"random_seed": 1, "progressbar": False}
OVER = ("chain", "draw")


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first", "later"):
            environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
            show(
                fit=name,
                took=subprocess.check_output([sys.executable, "-c", FIT], env=environment, text=True).strip(),
            )


def rate():
    script = runpy.run_path(str(SCRIPT))
    data = script["example_data"]()
    model = bo.from_pymc(script["build"](data, 2))
    fit = model.fit("laplace", starts=1, **QUIET)
    with timed() as spent:
        fit = model.fit(cores=1, **QUIET)
    ours = fit.diagnostics.ess_bulk / spent["cpu_s"]

    def plain(name, data, weights, means, covariances, thresholds):
        pm.Potential(name, plain_pymc.pairwise_log_likelihood(data, weights, means, covariances, thresholds))

    start = {
        name: fit.posterior[name].values[0, 0] for name in ("weights", "offsets", "log_sds", "roots", "cuts")
    }
    theirs = plain_pymc.ess_per_cpu_second(script["build"](data, 2, plain), start)
    show(from_pymc=ours, plain_pymc=theirs, ratio=ours / theirs)


def agreement():
    for ways, likelihood in product((2, 3), ("full", "pairwise")):
        options = {"correlations": "equal", "variances": "equal", "likelihood": likelihood}
        if ways == 2:
            data = bo.simulate.ordinal_mixture(
                1000, 6, 4, 2, 8.0, weights=[7, 3], correlation=0.3, random_seed=2
            ).data
            model = bo.LatentGMM(data, 2, **options)
        else:
            data = bo.simulate.three_way_mixture(1000, 3, 2, 4, 2, 1, 1, weights=[7, 3], random_seed=2).data
            model = bo.ThreeWayGMM(data, 2, item_rank=1, occasion_rank=1, **options)
        ours, theirs = model.fit(**QUIET), bo.from_pymc(model.pymc_model).fit(**QUIET)
        gaps, ratios = [], []
        for name, draws in ours.posterior.items():
            sds = draws.std(OVER).where(draws.std(OVER) > 1e-9)
            gaps.append(float((abs(theirs.posterior[name].mean(OVER) - draws.mean(OVER)) / sds).max()))
            ratios.append(float(abs(theirs.posterior[name].std(OVER) / sds - 1).max()))
        error = (1 / ours.diagnostics.ess_bulk + 1 / theirs.diagnostics.ess_bulk) ** 0.5
        found = {
            "largest_gap_in_sds": max(gaps),
            "monte_carlo_error": error,
            "largest_change_of_sd": max(ratios),
        }
        show(ways=ways, likelihood=likelihood, converged=ours.converged and theirs.converged, **found)


if __name__ == "__main__":
    checks = {"start-up": start_up, "rate": rate, "agreement": agreement}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    checks[parser.parse_args().check]()
