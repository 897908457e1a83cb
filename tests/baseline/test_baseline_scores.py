"""Pattern probabilities, their held-out estimate, and saving."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_ordmix as bo


@pytest.mark.parametrize("name", ["VVI", "VVV"])
def test_scores_are_the_mixture_integrated_over_boxes(answer, name):
    table = answer(1500) * 10
    fit = bo.EMBaseline(table, 2, name).fit(0)
    patterns = pd.DataFrame(itertools.product(range(10, 80, 10), repeat=3), columns=table.columns)
    assert np.exp(fit.score_samples(patterns)).sum() == pytest.approx(1, abs=2e-3)
    rows = pd.concat([table.head(6), pd.DataFrame([[10, np.nan, 70]], columns=table.columns)])
    lower, upper = np.where(rows > 10, rows - 5, -np.inf), np.where(rows < 70, rows + 5, np.inf)
    truth = sum(
        weight
        * stats.multivariate_normal(mean, covariance, seed=0, abseps=1e-8).cdf(upper, lower_limit=lower)
        for weight, mean, covariance in zip(fit.weights, fit.means, fit.covariances, strict=True)
    )
    np.testing.assert_allclose(fit.score_samples(rows.reset_index(drop=True)), np.log(truth), atol=5e-3)


def test_the_penalty_is_that_of_leaving_each_person_out(answer):
    ours, brute_force = [], []
    for seed in range(8):
        data = bo.OrdinalData(answer(120, 4, seed), categories=list(range(1, 8)))
        fit = bo.EMBaseline(data, 2).fit(0)
        held_out = [
            bo.EMBaseline(data.take(np.delete(np.arange(120), row)), 2).fit(0).score_samples(data.take([row]))
            for row in range(120)
        ]
        brute_force.append(fit.score_samples().sum() - np.sum(held_out))
        ours.append([fit.loo().p, fit.waic().p])
    np.testing.assert_allclose(np.mean(ours, axis=0), np.mean(brute_force), rtol=0.2)


def test_loo_is_a_value_per_person_whatever_the_row_order(answer):
    table = answer(300, missing=0.1)
    forward, backward = (bo.EMBaseline(t, 2).fit(0).loo() for t in (table, table[::-1]))
    np.testing.assert_allclose(forward.elpd_i.values, backward.elpd_i.values[::-1], atol=1e-9)


def test_kfold_agrees_with_loo_on_measurements(measure):
    fit = bo.EMBaseline(measure(), 2).fit(0)
    assert fit.kfold(10).elpd == pytest.approx(fit.loo().elpd, abs=fit.n_parameters)


def test_summary_lists_the_estimates(measure):
    table = measure()
    summary = bo.EMBaseline(table, 1).fit(0).summary().loc[0]
    np.testing.assert_allclose(summary["mean"], table.mean())
    np.testing.assert_allclose(summary["sd"], table.std(ddof=0))


@pytest.mark.parametrize("kind", ["answer", "measure"])
def test_a_loaded_fit_behaves_as_before(request, kind, tmp_path):
    table = request.getfixturevalue(kind)(300, missing=0.05).set_axis([f"p{row}" for row in range(300)])
    fit = bo.EMBaseline(table, [1, 2], ["EII", "EEE"]).fit(0)
    fit.save(tmp_path / "fit.nc")
    loaded = bo.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.bic_table, fit.bic_table)
    pd.testing.assert_frame_equal(loaded.predict_proba(), fit.predict_proba())
    assert (repr(loaded), loaded.loo().elpd) == (repr(fit), fit.loo().elpd)
