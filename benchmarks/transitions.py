"""The transition model: Mplus's example, coverage, the contest with ThreeWayGMM, and scale.

python benchmarks/transitions.py mplus|real FOLDER
python benchmarks/transitions.py coverage|contest|scale [--replications R]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import real_data, replicate, show, timed

import bayes_ordmix as bo

QUIET = {"random_seed": 0, "progressbar": False}
QUICK = {"method": "laplace", "cores": 1, "progressbar": False}


def mplus(given):
    data = bo.read(
        f"{given.folder}/transitions/lsay_science_long.csv",
        [f"q{n}" for n in range(1, 6)],
        id="id",
        occasion="grade",
    )
    model = bo.TransitionGMM(data, 4)
    show(parameters=model.n_parameters, log_likelihood=f"{model.maximum_log_likelihood(random_seed=0):.3f}")
    for method in ("laplace", "nuts"):
        with timed() as spent:
            fit = bo.TransitionGMM(data, 4).fit(method, **QUIET)
        show(
            method=method,
            converged=fit.converged,
            staying=fit.transitions()["mean"].to_numpy()[::5].round(3),
            **spent,
        )


def real(given):
    """Each model is chosen by `select`, on the persons with every answer."""
    for name in ("two_waves", "gss_panel"):
        data, fits = real_data(given.folder, name, complete=True), {}
        for moving in (False, True):
            fit = bo.select(data, transitions=moving, method="laplace", **QUIET).best
            fits[fit.model.describe()] = fit
        print(name, bo.compare(fits)[["elpd", "elpd_diff", "dse"]].round(1).to_string(), sep="\n", flush=True)


def covered(dropout, seed):
    simulation = bo.simulate.transition_panel(1000, dropout=dropout, design_seed=seed, random_seed=seed)
    fit = bo.TransitionGMM(simulation.data, 3, response_style=False).fit(
        **QUICK, draws=100, starts=3, random_seed=seed
    )
    centre, deviation = simulation.truth.item_moments()
    order = bo.simulate.match_components(
        fit.mean_mixture.means, (simulation.truth.means - centre) / deviation
    )
    found, true = fit.relabelled(order.tolist()).transitions(), simulation.transitions.ravel()
    return {
        "covered": ((found["lower"] <= true) & (true <= found["upper"])).mean(),
        "converged": fit.converged,
    }


def coverage(given):
    for dropout in (0.0, 0.25):
        runs = replicate(
            covered, [(dropout, 10_000 + n) for n in range(given.replications or 100)], given.workers
        )
        show(dropout=dropout, **pd.DataFrame(runs).mean())


def true_one_wins(moving, seed):
    simulate = bo.simulate.transition_panel if moving else bo.simulate.three_way_mixture
    data = simulate(500, 4, 3, 4, 2, *[1, 1] * (not moving), design_seed=seed, random_seed=seed).data
    models = {
        True: bo.TransitionGMM(data, 2, correlations="equal", response_style=False),
        False: bo.ThreeWayGMM(data, 2, correlations="varying", response_style=False),
    }
    return (
        bo.compare(
            {name: model.fit(**QUICK, draws=50, starts=3, random_seed=seed) for name, model in models.items()}
        ).index[0]
        == moving
    )


def contest(given):
    for moving in (True, False):
        wins = replicate(
            true_one_wins, [(moving, 10_000 + n) for n in range(given.replications or 40)], given.workers
        )
        show(truth="moving" if moving else "staying", preferred=float(np.mean(wins)))


def scale(_):
    for method, n_occasions in (("laplace", 3), ("laplace", 6), ("laplace", 12), ("nuts", 6)):
        data = bo.simulate.transition_panel(5000, 10, n_occasions, 5, 4, random_seed=0).data
        with timed() as spent:
            fit = bo.TransitionGMM(data, 4).fit(method, **QUIET)
        show(occasions=n_occasions, method=fit.settings.method, converged=fit.converged, **spent)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (mplus, real, coverage, contest, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--replications", type=int)
    parser.add_argument("--workers", type=int, default=-1)
    warnings.simplefilter("ignore", bo.ConvergenceWarning)
    parsed = parser.parse_args()
    checks[parsed.check](parsed)
