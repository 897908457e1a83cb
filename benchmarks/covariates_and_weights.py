"""Are covariate effects, distal differences and weighted estimates unbiased, and do 90% intervals cover?

Two overlapping classes, independent within a class, answer five-point items. Modal assignment and the
unweighted fit are shown beside the package's estimates.
"""

import argparse
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, ndtri

import bayes_ordmix as bo

N_PERSONS, N_VARIABLES = 800, 6
SHIFT = np.array([1.3, 1.1, 0.9, 1.1, 0.9, 1.2])  # of class 1, in within-class SDs
CUTS = np.array([-0.8, 0.0, 0.8, 1.6])
INTERCEPT, EFFECTS = -1.0, {"age": 0.8, "group[b]": 0.6}
SHARE = 0.3  # of class 1 in the surveys' population
OUTCOME_GAP, EVENT_RATES = 1.0, np.array([0.2, 0.5])
N_STRATA, CLUSTERS_PER_STRATUM, CLUSTER_CONCENTRATION = 10, 6, 8
LIKELIHOODS = ("full", "pairwise")
TARGET = (0.85, 0.95)
Z = ndtri(0.95)

# Scenario, estimator and quantity; then truth, estimate, lower, upper and whether the fit passed its checks.
type Row = tuple[str, str, str, float, float, float, float, bool]


def answers(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    latent = classes[:, None] * SHIFT + rng.standard_normal((len(classes), N_VARIABLES))
    return np.searchsorted(CUTS, latent)


def fitted(model: type, data: bo.OrdinalData, method: str, rng: np.random.Generator, **options: object):
    """Return the fit, and which of its components is class 1."""
    built = model(data, 2, correlations="zero", variances="equal", **options)
    draws = 100 if method == "laplace" else None
    fit = built.fit(method, draws=draws, starts=2, cores=1, random_seed=rng, progressbar=False)
    return fit, int(fit.mixtures.means.mean(axis=(0, 2)).argmax())


def distal_gap(fit, high: int, outcome: np.ndarray) -> np.ndarray:
    """Return class 1's mean, or share of True, less class 0's, with its interval."""
    estimate, lower, upper = fit.distal(outcome).iloc[-1][["mean", "lower", "upper"]]
    return np.array([estimate, lower, upper]) if high else -np.array([estimate, upper, lower])


def logistic_regression(design: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Return the slopes with their Wald intervals, by Newton's method."""
    design = np.column_stack([np.ones(len(design)), design])
    slopes = np.zeros(design.shape[1])
    for _ in range(10):
        chances = expit(design @ slopes)
        covariance = np.linalg.inv((design.T * chances * (1 - chances)) @ design)
        slopes += covariance @ design.T @ (events - chances)
    return (slopes[:, None] + Z * np.sqrt(covariance.diagonal())[:, None] * [0, -1, 1])[1:]


def covariates_and_outcomes(method: str, rng: np.random.Generator) -> Iterator[Row]:
    design = np.column_stack([rng.standard_normal(N_PERSONS), rng.random(N_PERSONS) < 0.5])
    covariates = pd.DataFrame({"age": design[:, 0], "group": np.where(design[:, 1], "b", "a")})
    classes = (rng.random(N_PERSONS) < expit(INTERCEPT + design @ list(EFFECTS.values()))).astype(int)
    codes = answers(classes, rng)
    outcomes = {
        "distal mean": (OUTCOME_GAP, OUTCOME_GAP * classes + rng.standard_normal(N_PERSONS)),
        "distal proportion": (np.ptp(EVENT_RATES), rng.random(N_PERSONS) < EVENT_RATES[classes]),
    }
    for scenario, model, table in (
        ("two-way", bo.LatentGMM, codes),
        ("three-way", bo.ThreeWayGMM, codes.reshape(N_PERSONS, -1, 2)),
    ):
        data = bo.OrdinalData(table, categories=list(range(len(CUTS) + 1)))
        for likelihood in LIKELIHOODS:
            fit, high = fitted(model, data, method, rng, likelihood=likelihood, covariates=covariates)
            ratios = fit.odds_ratios(1 - high).loc[high, ["odds_ratio", "lower", "upper"]]
            for name, truth in EFFECTS.items():
                yield (
                    scenario,
                    likelihood,
                    f"log odds, {name}",
                    truth,
                    *np.log(ratios.loc[name]),
                    fit.converged,
                )
            for name, (truth, outcome) in outcomes.items():
                yield scenario, likelihood, name, truth, *distal_gap(fit, high, outcome), fit.converged

        fit, high = fitted(model, data, method, rng, likelihood="full")
        assigned = fit.predict().to_numpy() == high
        for (name, truth), found in zip(EFFECTS.items(), logistic_regression(design, assigned), strict=True):
            yield scenario, "modal", f"log odds, {name}", truth, *found, fit.converged
        for name, (truth, outcome) in outcomes.items():
            groups = outcome[assigned], outcome[~assigned]
            gap = groups[0].mean() - groups[1].mean()
            margin = Z * np.sqrt(sum(own.var(ddof=1) / len(own) for own in groups))
            yield scenario, "modal", name, truth, gap, gap - margin, gap + margin, fit.converged


def survey(clustered: bool, method: str, rng: np.random.Generator) -> Iterator[Row]:
    """Sample persons with a chance that depends on their class, first answer, outcome and stratum."""
    size = round((4.3 if clustered else 3) * N_PERSONS)
    cluster = np.arange(size) % (N_STRATA * CLUSTERS_PER_STRATUM)
    stratum = cluster // CLUSTERS_PER_STRATUM
    shares, rates = np.full(size, SHARE), np.ones(size)
    if clustered:
        means = np.linspace(SHARE - 0.15, SHARE + 0.15, N_STRATA).repeat(CLUSTERS_PER_STRATUM)
        shares = rng.beta(CLUSTER_CONCENTRATION * means, CLUSTER_CONCENTRATION * (1 - means))[cluster]
        rates = np.linspace(0.4, 1, N_STRATA)[stratum]
    classes = (rng.random(size) < shares).astype(int)
    codes, outcome = answers(classes, rng), OUTCOME_GAP * classes + rng.standard_normal(size)
    chances = rates * (0.15 + 0.15 * (codes[:, 0] >= 3) + classes * (0.2 + 0.4 * (outcome > OUTCOME_GAP)))
    kept = rng.random(size) < chances
    design = {"weights": 1 / chances[kept]}
    if clustered:
        design |= {"cluster": cluster[kept], "strata": stratum[kept]}

    scenario = "clusters and strata" if clustered else "weights"
    latent_mean = SHIFT[0] * (1 - SHARE) / np.sqrt(1 + SHARE * (1 - SHARE) * SHIFT[0] ** 2)
    for estimator in (*LIKELIHOODS, "unweighted"):
        weighted = estimator in LIKELIHOODS
        data = bo.OrdinalData(
            codes[kept], categories=list(range(len(CUTS) + 1)), **design if weighted else {}
        )
        fit, high = fitted(bo.LatentGMM, data, method, rng, likelihood=estimator if weighted else "full")
        for name, truth, draws in (
            ("class share", SHARE, fit.posterior["weights"].to_numpy()[..., high]),
            ("latent mean", latent_mean, fit.mixtures.means[:, high, 0]),
        ):
            yield (
                scenario,
                estimator,
                name,
                truth,
                draws.mean(),
                *np.quantile(draws, (0.05, 0.95)),
                fit.converged,
            )
        gap = distal_gap(fit, high, outcome[kept])
        yield scenario, estimator, "distal mean", OUTCOME_GAP, *gap, fit.converged


def replicate(number: int, method: str) -> list[Row]:
    rng = np.random.default_rng(number)
    with warnings.catch_warnings(action="ignore", category=bo.ConvergenceWarning):  # counted instead
        return [
            *covariates_and_outcomes(method, rng),
            *survey(False, method, rng),
            *survey(True, method, rng),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--method", choices=("laplace", "nuts"), default="laplace")
    args = parser.parse_args()

    runs = Parallel(args.workers)(
        delayed(replicate)(number, args.method) for number in range(args.replications)
    )
    columns = ["scenario", "estimator", "quantity", "truth", "estimate", "lower", "upper", "converged"]
    rows = pd.DataFrame([row for run in runs for row in run], columns=columns)
    rows["error"] = rows["estimate"] - rows["truth"]
    rows["covered"] = rows["truth"].between(rows["lower"], rows["upper"])
    table = rows.groupby(columns[:3], sort=False).agg(
        truth=("truth", "first"),
        bias=("error", "mean"),
        bias_se=("error", "sem"),
        sd=("error", "std"),
        coverage=("covered", "mean"),
        converged=("converged", "mean"),
    )
    print(table.round(3).to_string())
    ours = table.query("estimator in @LIKELIHOODS")["coverage"]
    print(
        f"\nCoverage is within {TARGET} for {ours.between(*TARGET).sum()} of {len(ours)} estimates, "
        f"with mean {ours.mean():.3f}. "
        f"Monte Carlo error of each: {np.sqrt(0.09 / args.replications):.3f}."
    )


if __name__ == "__main__":
    main()
