"""Bias and coverage of three-step effects, adjusted outcomes and covariates with gaps; the test's level.

python benchmarks/three_steps.py [--replications 200] [--persons 1500]

Three classes on eight items of three categories, with entropy near 0.6. Class depends on a skewed covariate
and a binary one, of which a quarter is missing, the more so the higher a person's answers.
"""

import argparse

import numpy as np
import pandas as pd
from harness import replicate
from scipy.special import expit, softmax

import bayes_ordmix as bo

INTERCEPTS, EFFECTS = np.array([0.0, -0.7, -0.6]), np.array([[0.0, 0.0], [0.7, 0.5], [-0.5, -0.6]])
OUTCOME_MEANS = np.array([0.0, 1.0, -0.5])
MIXTURE = bo.simulate.equal_kl_mixture(8, 3, 4.2)


def simulate(n_persons, rng):
    covariates = np.column_stack(
        [(rng.gamma(6, size=n_persons) - 6) / np.sqrt(6), rng.random(n_persons) < 0.5]
    )
    classes = (
        rng.random((n_persons, 1)) > softmax(INTERCEPTS + covariates @ EFFECTS.T, axis=1).cumsum(axis=1)
    ).sum(axis=1)
    latent = MIXTURE.means[classes] - MIXTURE.means.mean(axis=0) + rng.normal(0, 0.5, (n_persons, 8))
    table = pd.DataFrame(np.digitize(latent, [-0.3, 0.3])).add_prefix("q")
    lean = (table - 1) @ np.sign(MIXTURE.means[1] - MIXTURE.means[0])
    lacking = rng.random((n_persons, 2)) < expit(-1.3 + (lean - lean.mean()) / lean.std()).to_numpy()[:, None]
    outcome = OUTCOME_MEANS[classes] + covariates @ [0.8, 0.5] + rng.normal(size=n_persons)
    others = np.column_stack(
        [covariates, np.where(lacking, np.nan, covariates), outcome, rng.normal(size=n_persons)]
    )
    return table.join(pd.DataFrame(others, columns=["x", "z", "x_gaps", "z_gaps", "outcome", "noise"]))


def one(n_persons, seed):
    table = simulate(n_persons, np.random.default_rng(seed))
    data = bo.OrdinalData(table, list(table)[:8])

    def fitted(covariates):
        model = bo.LatentGMM(
            data, 3, correlations="zero", variances="equal", response_style=False, covariates=covariates
        )
        fit = model.fit("laplace", draws=100, starts=3, cores=1, random_seed=seed, progressbar=False)
        means = fit.mean_mixture.means
        return fit.relabelled(
            bo.simulate.match_components(
                means - means.mean(axis=0), MIXTURE.means - MIXTURE.means.mean(axis=0)
            ).tolist()
        )

    def of_odds(found):
        return found["log_odds"], np.log(found["lower"]), np.log(found["upper"]), EFFECTS[1:].ravel()

    fit = fitted(None)
    adjusted = fit.distal("outcome", adjust=["x", "z"]).iloc[3:5]
    found = {
        "three-step": of_odds(fit.predictors(["x", "z"])),
        "three-step, gaps": of_odds(fit.predictors(["x_gaps", "z_gaps"])),
        "joint, gaps": of_odds(fitted(["x_gaps", "z_gaps"]).odds_ratios()),
        "adjusted outcome": (adjusted["mean"], adjusted["lower"], adjusted["upper"], OUTCOME_MEANS[1:]),
    }
    rows = [
        {"analysis": name, "truth": true, "error": estimate - true, "covered": lower <= true <= upper}
        for name, columns in found.items()
        for estimate, lower, upper, true in zip(*columns, strict=True)
    ]
    return rows, {
        "entropy": fit.entropy(),
        "missing": table["x_gaps"].isna().mean(),
        "rejected at 0.05": fit.distal("noise")["omnibus_p"].iloc[0] < 0.05,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--persons", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    runs = replicate(one, [(given.persons, given.seed + n) for n in range(given.replications)], given.workers)
    effects = pd.DataFrame([row for rows, _ in runs for row in rows])
    print(
        effects.groupby(["analysis", "truth"])
        .agg(bias=("error", "mean"), se=("error", "sem"), coverage=("covered", "mean"))
        .round(3)
    )
    print(
        effects.groupby("analysis")["covered"].mean().round(3),
        pd.DataFrame([rest for _, rest in runs]).mean().round(3),
        sep="\n",
    )
