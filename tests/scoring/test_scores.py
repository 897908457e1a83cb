import itertools

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix.scoring import leave_one_out
from bayes_ordmix.scoring.folds import Fold

SIMPLE = {"correlations": "equal", "variances": "equal"}


@pytest.fixture(scope="module")
def fits(two_classes, nuts_fit, quick):
    return {
        "full": nuts_fit,
        "pairwise": bo.LatentGMM(two_classes.data, 2, **SIMPLE, likelihood="pairwise").fit(**quick),
        "zero": bo.LatentGMM(two_classes.data, 2, correlations="zero").fit(**quick),
        "em": bo.EMBaseline(two_classes.data, 2).fit(random_seed=0, progressbar=False),
    }


def test_scores_sum_to_one_over_all_patterns(fits, two_classes):
    patterns = pd.DataFrame(itertools.product(range(1, 5), repeat=4), columns=two_classes.data.items)
    for fit in fits.values():
        assert np.exp(fit.score_samples(patterns)).sum() == pytest.approx(1, abs=0.002)


def test_three_way_scores_sum_to_one(quick):
    fit = bo.ThreeWayGMM(bo.simulate.three_way_mixture(800, 3, 2, 3, 2, 1, 1, random_seed=0).data, 2).fit(
        **quick
    )
    patterns = np.array(list(itertools.product(range(1, 4), repeat=6))).reshape(-1, 3, 2)
    assert np.exp(fit.score_samples(patterns)).sum() == pytest.approx(1, abs=0.002)


def test_stored_scores_are_scipys_rectangle_probabilities(nuts_fit):
    draw = nuts_fit.posterior.isel(chain=1, draw=7)
    cuts = np.pad(draw["thresholds"].to_numpy().reshape(4, 3), ((0, 0), (1, 1)), constant_values=(-20, 20))
    for person, codes in enumerate(nuts_fit.data.codes[:5]):
        lower, upper = cuts[range(4), codes], cuts[range(4), codes + 1]
        parts = zip(draw["means"].to_numpy(), draw["covariances"].to_numpy(), strict=True)
        boxes = [
            stats.multivariate_normal(*part, seed=0, abseps=1e-7).cdf(upper, lower_limit=lower)
            for part in parts
        ]
        stored = nuts_fit.idata["log_likelihood"]["responses"][1, 7, person]
        assert float(stored) == pytest.approx(np.log(draw["weights"].to_numpy() @ boxes), abs=0.005)


def test_loo_of_a_full_fit_is_arvizs_even_with_blank_rows(two_classes, nuts_fit, quick):
    blank = bo.LatentGMM(two_classes.table.reindex(range(610)), 2, **SIMPLE).fit(**quick)
    for fit in (nuts_fit, blank):
        np.testing.assert_allclose(fit.loo().elpd_i, az.loo(fit.idata, pointwise=True).elpd_i, atol=1e-9)
    assert blank.loo().n_data_points == 610


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_penalties_match_brute_force_leave_one_out(quick, likelihood):
    data = bo.simulate.ordinal_mixture(120, 4, 3, 2, 2.0, correlation=0.4, random_seed=3).data
    fit = bo.LatentGMM(data, 1, likelihood=likelihood).fit(**quick, draws=100)
    exact = fit.kfold(120).p
    assert fit.loo().p == pytest.approx(exact, rel=0.15)
    assert fit.waic().p == pytest.approx(exact, rel=0.15)


def test_refits_agree_with_importance_sampling_where_that_is_sound(nuts_fit):
    scoring = nuts_fit._leave_one_out
    groups = scoring.groups.of_row[:6]
    refitted, n_failed = scoring._refitted(
        [Fold(np.array([group]), np.ones(1, int)) for group in groups], 500
    )
    np.testing.assert_allclose(refitted[groups], nuts_fit.loo().elpd_i[:6], atol=0.03)
    assert n_failed == 0


OUTLIER = pd.DataFrame({"q": [0] * 150 + [1] * 149 + [2]})


def test_a_lone_outlier_gets_its_exact_score_from_a_refit():
    """With one item the posterior is Dirichlet, so leaving out a category's only person has a closed form."""
    fit = bo.LatentGMM(OUTLIER, 1).fit(random_seed=0, progressbar=False)
    scoring = fit._leave_one_out
    group = scoring.groups.of_row[-1:]
    refitted = scoring._refitted([Fold(group, np.ones(1, int))], 500)[0][group].item()
    assert refitted == pytest.approx(np.log(1 / 302), abs=0.25)
    assert float(fit.loo().elpd_i[-1]) == pytest.approx(np.log(1 / 302), abs=0.4)


@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
def test_a_high_pareto_k_stays_visible_after_its_refit(quick, nuts_fit, tmp_path):
    fit = bo.LatentGMM(OUTLIER, 1, priors={"thresholds": 10}).fit(**quick)
    fit.save(tmp_path / "fit.nc")
    with pytest.warns(UserWarning, match="Pareto"):
        theirs = az.loo(fit.idata, pointwise=True)
    for loo in (fit.loo(), bo.load(tmp_path / "fit.nc").loo()):
        np.testing.assert_allclose(loo.pareto_k, theirs.pareto_k)
        assert loo.pareto_k[-1] > loo.good_k
        assert loo.warning
        assert "1 k > 0.67, refitted" in str(loo)
    assert bo.compare({"fit": fit})["diag_elpd"].item().startswith("1 k > 0.67")
    assert not nuts_fit.loo().warning


def test_failed_refits_are_reported(two_classes, quick, monkeypatch):
    data = bo.OrdinalData(two_classes.table, cluster=np.arange(600) % 6)
    fit = bo.LatentGMM(data, 1).fit(**quick)
    monkeypatch.setattr(leave_one_out, "ascend", lambda target, free, *_: (free + 0.3, 0.0, False))
    with pytest.warns(bo.ConvergenceWarning, match="6 of the 6 refits"):
        assert fit.loo().warning
    with pytest.warns(bo.ConvergenceWarning, match="6 of the 6 refits"):
        assert bo.compare({"fit": fit})["diag_elpd"].item() == "6 of 6 refits failed"


def test_kfold_reports_refits_that_do_not_converge(nuts_fit):
    with pytest.warns(bo.ConvergenceWarning):
        short = nuts_fit.model.fit(draws=20, random_seed=0, progressbar=False)
    with pytest.warns(bo.ConvergenceWarning, match="2 of the 2 refits"):
        assert short.kfold(2).warning


@pytest.mark.parametrize(("draws", "chains"), [(4, 1), (5, 4), (7, 4), (8, 4)])
def test_very_few_draws_still_give_the_score(nuts_fit, quick, draws, chains):
    loo = nuts_fit.model.fit(**quick, draws=draws, chains=chains).loo()
    assert loo.elpd == pytest.approx(nuts_fit.loo().elpd, abs=0.5 * nuts_fit.model.n_parameters)


def test_thinned_draws_have_the_efficiency_of_what_is_kept(nuts_fit, monkeypatch):
    seen = []
    monkeypatch.setattr(leave_one_out, "MOST_STORED_SCORES", 700 * len(nuts_fit.model.patterns.codes))
    monkeypatch.setattr(leave_one_out.LeaveOneOut, "by_importance", lambda _, r_eff: seen.append(r_eff) or {})
    fit = nuts_fit.model.fit(random_seed=0, progressbar=False)
    assert fit._scores == {}
    kept = fit.posterior.sel(draw=fit.idata["log_likelihood"]["draw"])
    assert kept.sizes["draw"] <= fit.posterior.sizes["draw"] / 2
    sizes = np.concatenate([values.to_numpy().ravel() for values in az.ess(kept, method="mean").values()])
    assert seen == [pytest.approx(sizes.mean() / (4 * kept.sizes["draw"]))]


def test_arviz_raises_where_it_would_disagree(fits, two_classes, quick, tmp_path):
    weighted = bo.OrdinalData(two_classes.table, weights=np.linspace(1, 3, 600))
    fits["pairwise"].save(tmp_path / "fit.nc")
    for fit in (fits["pairwise"], bo.load(tmp_path / "fit.nc"), bo.LatentGMM(weighted, 1).fit(**quick)):
        with pytest.raises(TypeError, match=r"use fit.loo\(\)"):
            az.loo(fit.idata)
        with pytest.raises(TypeError):
            az.compare({"a": fit.idata, "b": fits["full"].idata})
        assert fit.idata["log_likelihood"]["responses"].sizes["person"] == 600


def test_the_comparison_is_arvizs(fits):
    ours = bo.compare(fits)
    theirs = az.compare({name: fit.loo() for name, fit in fits.items()}, round_to="none")
    assert list(ours) == list(theirs)
    numbers = ours.select_dtypes("number").columns
    pd.testing.assert_frame_equal(ours[numbers], theirs[numbers], atol=0.01, rtol=0)
    assert ours["diag_diff"].tolist() == theirs["diag_diff"].tolist()


def test_a_subsample_estimates_loo_within_its_stated_error(quick, monkeypatch):
    model = bo.LatentGMM(bo.simulate.ordinal_mixture(3000, 8, random_seed=0).data, 3, correlations="zero")
    whole = model.fit(**quick).loo()
    monkeypatch.setattr(leave_one_out, "MOST_STORED_SCORES", 300_000)
    part = model.fit(**quick).loo()
    assert part.subsample_size < 1000
    assert part.n_data_points == 3000
    assert abs(part.elpd - whole.elpd) < 4 * part.subsampling_se
    assert np.array_equal(np.flatnonzero(np.isfinite(part.pareto_k)), part.loo_subsample_observations)


def test_compare_carries_the_subsampling_error_as_arviz_does(quick, monkeypatch):
    data = bo.simulate.ordinal_mixture(3000, 8, random_seed=0).data
    monkeypatch.setattr(leave_one_out, "MOST_STORED_SCORES", 300_000)
    fits = {size: bo.LatentGMM(data, size, correlations="zero").fit(**quick) for size in (2, 3)}
    scores = {k: fit.loo() for k, fit in fits.items()}
    ours, theirs = bo.compare(fits), az.compare(scores, method="pseudo-BMA", round_to="none")
    assert ours.loc[2, "subsampling_dse"] > 0
    for column in ("elpd", "elpd_diff", "subsampling_dse"):
        np.testing.assert_allclose(ours[column], theirs[column], rtol=1e-6)
    np.testing.assert_allclose(ours["dse"], theirs["dse"], rtol=0.02)
    with pytest.raises(TypeError, match=r"use fit\.loo"):
        az.loo(fits[2].idata)


@pytest.mark.parametrize("ic", ["loo", "waic"])
def test_compare_ranks_by_unrounded_elpd(fits, ic):
    table = bo.compare(fits, ic=ic)
    assert table["elpd"].to_dict() == {name: getattr(fit, ic)().elpd for name, fit in fits.items()}
    np.testing.assert_allclose(table["elpd_diff"], table["elpd"] - table["elpd"].max(), atol=1e-8)
    assert table.loc["full", "elpd"] > table.loc["zero", "elpd"]
    assert table["weight"].sum() == pytest.approx(1)


def test_compare_aligns_by_index_and_refuses_other_data(two_classes, fits, quick):
    def fit(table):
        return bo.LatentGMM(table, 2, correlations="zero").fit(**quick)

    table = two_classes.table
    shuffled = table.sample(frac=1, random_state=0)
    assert bo.compare({"a": fits["zero"], "b": fit(shuffled)})["dse"].max() < 1e-6
    for other, message in (
        (shuffled.reset_index(drop=True), "another order"),
        (table[1:], "persons"),
        (table.iloc[:, :3], "items"),
    ):
        with pytest.raises(ValueError, match=message):
            bo.compare({"a": fits["zero"], "b": fit(other)})


def test_new_persons_are_matched_by_name_and_keep_their_index(nuts_fit, two_classes):
    new = two_classes.table.head(5).iloc[:, ::-1].assign(extra="x").set_axis(list("abcde"))
    assert list(nuts_fit.predict(new).index) == list("abcde")
    np.testing.assert_allclose(nuts_fit.score_samples(new), nuts_fit.score_samples().head(5))


def test_posterior_predictive_draws_reproduce_the_margins(nuts_fit):
    idata = nuts_fit.sample_posterior_predictive(50, random_seed=0)
    simulated = idata["posterior_predictive"]["responses"].mean(("chain", "draw", "person"))
    np.testing.assert_allclose(simulated, idata["observed_data"]["responses"].mean("person"), atol=0.04)


@pytest.mark.reference_data
@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
def test_phq9_scores_are_within_0_002_of_an_independent_integral(shared, quick):
    data = bo.read(
        shared / "data" / "nhanes_phq9_2017.csv", [f"DPQ0{n}0" for n in range(1, 10)], missing=[7, 9]
    )
    fit = bo.LatentGMM(data, 2, correlations="varying", response_style=False).fit(**quick)
    centre = fit.mean_mixture
    codes = data.codes[data.codes.min(axis=1) >= 0][:150]
    patterns, counts = np.unique(codes, axis=0, return_counts=True)
    cuts = np.pad(centre.thresholds.reshape(9, 3), ((0, 0), (1, 1)), constant_values=(-20, 20))
    normals = [
        stats.multivariate_normal(*part, seed=0, abseps=0, releps=1e-4, maxpts=50_000)
        for part in zip(centre.means, centre.covariances(), strict=True)
    ]
    boxes = [
        [normal.cdf(cuts[range(9), row + 1], lower_limit=cuts[range(9), row]) for normal in normals]
        for row in patterns
    ]
    expected = np.log(np.array(boxes) @ centre.weights)
    found = fit._scorer(bo.OrdinalData.from_codes(patterns, data), patterns[:, :0]).predict(0)[0]
    assert abs(np.average(found - expected, weights=counts)) < 0.002


def test_predictive_draws_fit_the_limit_by_default_and_are_refused_past_it(nuts_fit, monkeypatch):
    monkeypatch.setattr("bayes_ordmix.results.predictive.MAX_STORED_VALUES", 7 * nuts_fit.data.codes.size)
    assert nuts_fit.model.sample_prior_predictive().prior_predictive.sizes["draw"] == 7
    with pytest.raises(bo.InputError, match="at most 7 draws"):
        nuts_fit.sample_posterior_predictive(8)
