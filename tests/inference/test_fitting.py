import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import bayes_ordmix as bo
from bayes_ordmix.core.draws import FreeDraws
from bayes_ordmix.inference.relabel import switched_labels
from bayes_ordmix.kernels import correlation, edges, ep, linear, membership, pairwise, thresholds

SIMPLE = {"correlations": "equal", "variances": "equal"}


def moments(fit, name):
    draws = fit.posterior[name]
    return draws.mean(("chain", "draw")).to_numpy(), draws.std(("chain", "draw")).to_numpy()


def assert_recovers(fit, truth):
    truth = truth.standardized()
    for name in ("weights", "means", "thresholds"):
        mean, sd = moments(fit, name)
        assert np.abs((mean - getattr(truth, name).reshape(mean.shape)) / sd).max() < 4


def test_nuts_recovers_the_truth_and_passes_arviz_checks(nuts_fit, two_classes):
    assert_recovers(nuts_fit, two_classes.truth)
    summary = az.summary(nuts_fit.idata, round_to="none")
    assert nuts_fit.converged
    assert summary["r_hat"].max() == pytest.approx(nuts_fit.diagnostics.r_hat)
    assert summary["r_hat"].max() <= 1.01
    assert summary["ess_bulk"].min() >= 400


def test_draws_are_on_the_reported_scale(nuts_fit):
    draws = nuts_fit.posterior
    variances = np.einsum("cdkii->cdki", draws["covariances"])
    np.testing.assert_allclose((draws["weights"] * draws["means"]).sum("component"), 0, atol=1e-12)
    np.testing.assert_allclose((draws["weights"] * (draws["means"] ** 2 + variances)).sum("component"), 1)
    assert (np.diff(moments(nuts_fit, "weights")[0]) < 0).all()


def test_laplace_agrees_with_nuts(nuts_fit, quick):
    laplace = nuts_fit.model.fit(**quick)
    for name in ("weights", "means", "covariances"):
        (mean, sd), (other_mean, other_sd) = moments(nuts_fit, name), moments(laplace, name)
        assert np.abs((mean - other_mean) / sd).max() < 0.4
        np.testing.assert_allclose(other_sd, sd, rtol=0.2)


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_a_seed_gives_the_same_draws_on_one_core_or_two(two_classes, likelihood):
    model = bo.LatentGMM(two_classes.data, 2, **SIMPLE, likelihood=likelihood)
    with pytest.warns(bo.ConvergenceWarning, match="Do not trust"):
        one, two = (model.fit(draws=30, tune=50, cores=n, random_seed=5, progressbar=False) for n in (1, 2))
    assert not one.converged
    assert one.posterior.identical(two.posterior)
    assert one.posterior.sizes["draw"] == 30


def test_calibrated_pairwise_intervals_are_as_wide_as_the_sampling_error(quick):
    """Raw pairwise SDs of thresholds would be about 1/√5 of this."""
    fits = []
    for seed in range(40):
        data = bo.simulate.ordinal_mixture(
            500,
            6,
            4,
            2,
            6.0,
            weights=[0.7, 0.3],
            random_classes=True,
            fixed_thresholds=True,
            random_seed=seed,
        ).data
        fits.append(
            bo.LatentGMM(data, 2, correlations="zero", variances="equal", likelihood="pairwise").fit(
                **quick, draws=50
            )
        )
    for name in ("thresholds", "means"):
        means, sds = np.array([moments(fit, name) for fit in fits]).swapaxes(0, 1)
        assert np.mean(sds.mean(axis=0) / means.std(axis=0, ddof=1)) == pytest.approx(1, abs=0.12)


def test_auto_takes_pairs_for_many_persons_unless_answers_are_missing(quick):
    for missing, expected in ((0.0, "pairwise"), (0.05, "full")):
        data = bo.simulate.ordinal_mixture(40_000, 14, 5, 2, 6.0, missing=missing, random_seed=0).data
        assert bo.LatentGMM(data, 2, **SIMPLE).fit(**quick, draws=10).likelihood == expected


def test_switched_labels_are_put_back(nuts_fit):
    mode = nuts_fit._outcome.location.mode
    parameters = mode.target.parameterization
    switched = parameters.adopted(parameters, mode.free, np.array([1, 0]), mode.target.patterns)
    orders = switched_labels(mode.target, mode.free, np.array([mode.free, switched]))
    assert list(orders) == [1]
    restored = FreeDraws(parameters, np.array([mode.free, switched]), orders).mixtures(mode.target.patterns)
    np.testing.assert_allclose(restored.means[1], restored.means[0], atol=1e-12)
    assert not np.allclose(switched, mode.free)


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_counts_blank_rows_and_scaled_weights_change_nothing(two_classes, quick, likelihood):
    def fit(table, **keywords):
        return bo.LatentGMM(bo.OrdinalData(table, **keywords), 2, **SIMPLE, likelihood=likelihood).fit(
            **quick
        )

    table = two_classes.table
    plain = fit(table)
    counted = fit(table.value_counts().reset_index(), counts="count")
    blank = fit(table.reindex(range(650)))
    for other in (counted, blank):
        np.testing.assert_allclose(other.posterior["means"], plain.posterior["means"], atol=1e-8)
        assert other.loo().elpd == pytest.approx(plain.loo().elpd, abs=1e-4)
    assert counted.waic().se == pytest.approx(plain.waic().se)
    np.testing.assert_allclose(blank.predict_proba().iloc[-1], moments(blank, "weights")[0])
    weights = np.random.default_rng(0).uniform(1, 3, 600)
    scaled = [fit(table, weights=factor * weights).posterior["means"] for factor in (1, 1000)]
    np.testing.assert_allclose(scaled[0].std("draw"), scaled[1].std("draw"), rtol=1e-3)


def test_copies_of_a_person_in_one_cluster_add_no_precision(two_classes, quick):
    def sds(table, **keywords):
        return moments(bo.LatentGMM(bo.OrdinalData(table, **keywords), 1).fit(**quick), "thresholds")[1]

    copies = pd.concat([two_classes.table] * 4).rename_axis("home").reset_index()
    np.testing.assert_allclose(sds(copies, cluster="home"), sds(two_classes.table), rtol=0.15)


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_covariate_effects_are_recovered(quick, likelihood):
    rng = np.random.default_rng(0)
    covariates = pd.DataFrame({"age": rng.normal(50, 10, 3000), "arm": rng.choice(["a", "b"], 3000)})
    second = rng.random(3000) < stats.logistic.cdf(
        -1.3 + 0.08 * (covariates["age"] - 50) + 0.8 * (covariates["arm"] == "b")
    )
    answers = pd.DataFrame(np.digitize(rng.normal(size=(3000, 5)) + 1.5 * second[:, None], [0, 0.7, 1.4]))
    options = {"correlations": "zero", "variances": "equal", "likelihood": likelihood}
    fit = bo.LatentGMM(answers, 2, **options, covariates=covariates.sample(frac=1, random_state=0)).fit(
        **quick
    )
    mean, sd = moments(fit, "covariate_effects")
    assert list(fit.posterior["covariate"]) == ["age", "arm[b]"]
    assert np.abs((mean - [0.08, 0.8]) / sd).max() < 3
    np.testing.assert_allclose(fit.predict_proba(answers.join(covariates).head()), fit.predict_proba().head())
    with pytest.raises(ValueError, match="'age'"):
        fit.predict(answers)


@pytest.mark.parametrize(("likelihood", "intercept"), [("full", True), ("pairwise", True), ("full", False)])
def test_three_way_fits_recover_the_subspaces(quick, likelihood, intercept):
    simulation = bo.simulate.three_way_mixture(
        2000, 5, 3, weights=[0.5, 0.3, 0.2], intercept=intercept, random_seed=0
    )
    options = {"item_rank": 2, "occasion_rank": 2, "intercept": intercept, "likelihood": likelihood}
    fit = bo.ThreeWayGMM(simulation.data, 3, **options).fit(**quick)
    assert_recovers(fit, simulation.truth)
    for name in ("item_loadings", "occasion_loadings"):
        angles = linalg.subspace_angles(moments(fit, name)[0], getattr(simulation.truth.standardized(), name))
        assert np.degrees(angles).max() < 10
    draw = fit.full_posterior.isel(chain=0, draw=0)
    tucker = (
        draw["item_loadings"].to_numpy() @ draw["scores"].to_numpy() @ draw["occasion_loadings"].to_numpy().T
    )
    np.testing.assert_allclose(draw["intercept"].to_numpy() + tucker, draw["means"], atol=1e-10)
    by_variable = draw["covariances"].transpose("component", "occasion", "item", "occasion_2", "item_2")
    np.testing.assert_allclose(by_variable.to_numpy().reshape(3, 15, 15), fit.mixtures.at(0).covariances())


@pytest.mark.parametrize(("size", "ranks"), [(2, (1, 1)), (2, (2, 2)), (3, (2, 1)), (3, (1, 2))])
def test_ranks_that_restrict_one_way_only_are_reported_as_asked(quick, size, ranks):
    simulation = bo.simulate.three_way_mixture(1500, 4, 3, 5, size, *ranks, separation=5.0, random_seed=0)
    fit = bo.ThreeWayGMM(simulation.data, size, item_rank=ranks[0], occasion_rank=ranks[1]).fit(**quick)
    draw = {name: values.to_numpy() for name, values in fit.posterior.isel(chain=0, draw=0).items()}
    assert draw["scores"].shape == (size, *ranks)
    tucker = draw["item_loadings"] @ draw["scores"] @ draw["occasion_loadings"].T
    np.testing.assert_allclose(draw["intercept"] + tucker, draw["means"], atol=1e-10)
    for name in ("item_loadings", "occasion_loadings"):
        angles = linalg.subspace_angles(moments(fit, name)[0], getattr(simulation.truth.standardized(), name))
        assert np.degrees(angles).max() < 10


@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
def test_awkward_answers_give_finite_fits(quick):
    table = bo.simulate.ordinal_mixture(400, 5, 4, 2, 6.0, correlation=0.3, random_seed=2).table.astype(float)
    table.iloc[:200, 0] = table.iloc[200:, 1] = np.nan  # no complete row, and a pair never answered together
    table["twin"] = table.iloc[:, 4]
    with pytest.warns(bo.DataWarning, match="twin"):
        data = bo.OrdinalData(table, categories=[1, 2, 3, 4, 5])
    for likelihood in ("full", "pairwise"):
        fit = bo.LatentGMM(data, 1, likelihood=likelihood).fit(**quick)
        assert np.isfinite(fit.loo().elpd_i).all()
        assert np.isfinite(fit.score_samples(pd.DataFrame([[5, 1, 1, 1, 1, 4]], columns=table.columns))).all()


def test_other_sizes_and_families_compile_nothing(nuts_fit, quick):
    kernels = (
        pairwise.from_tables,
        pairwise.by_pattern,
        *(correlation.from_partials, correlation.pull_partials, edges.standard_edges, edges.pull_edges),
        *(linear.spread, linear.gather, membership.logit_weights, membership.pull_logits),
        *(thresholds.from_probits, thresholds.pull_probits),
    )
    data = bo.simulate.ordinal_mixture(333, 7, 3, 2, 9.0, random_seed=0).data
    for likelihood in ("full", "pairwise"):
        bo.LatentGMM(data, 1, likelihood=likelihood).fit(**quick).loo()
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)
    assert len(ep.mixture.signatures) == 2  # single and double precision
