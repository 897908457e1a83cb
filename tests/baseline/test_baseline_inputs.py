"""The kinds of data and options that the baseline takes, and collapsed components."""

import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo


def test_counts_equal_expanded_rows(answer):
    table = answer(400)
    patterns = table.value_counts().reset_index()
    tabulated = bo.EMBaseline(bo.OrdinalData(patterns, counts="count"), [1, 2]).fit(0)
    expanded = bo.EMBaseline(table, [1, 2]).fit(0)
    assert tabulated.bic_table.equals(expanded.bic_table)
    for method in ("loo", "waic"):
        ours, theirs = getattr(tabulated, method)(), getattr(expanded, method)()
        assert (ours.elpd, ours.se, ours.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), abs=1e-6)


def test_survey_weights_act_as_repeats_at_any_scale(answer):
    table = answer(400)
    repeats = np.random.default_rng(0).integers(1, 4, len(table))
    weighted = bo.EMBaseline(bo.OrdinalData(table.assign(w=repeats * 1000.0), weights="w"), 2).fit(0)
    repeated = bo.EMBaseline(table.iloc[np.repeat(table.index, repeats)].reset_index(drop=True), 2).fit(0)
    np.testing.assert_allclose(weighted.means, repeated.means, atol=2e-3)
    assert weighted.log_likelihood == pytest.approx(repeated.log_likelihood / repeats.mean(), abs=1e-3)


def test_blank_rows_change_nothing_and_get_the_class_weights(answer):
    table = answer(300)
    plain, padded = (bo.EMBaseline(t, 2).fit(0) for t in (table, table.reindex(range(-20, 300))))
    assert padded.bic_table.equals(plain.bic_table)
    assert padded.loo().elpd == pytest.approx(plain.loo().elpd, abs=1e-6)
    np.testing.assert_allclose(padded.predict_proba().loc[-1], plain.weights)


def test_items_never_answered_together(answer):
    table = answer(2000)
    table.iloc[:1000, 0] = table.iloc[1000:, 1] = np.nan
    fit = bo.EMBaseline(table, 2).fit(0)
    np.testing.assert_allclose(fit.weights, [0.65, 0.35], atol=0.08)


def test_three_way_data_are_flattened_item_fastest(answer):
    wide = answer(300, 4).to_numpy()
    data = bo.OrdinalData(wide.reshape(300, 2, 2).transpose(0, 2, 1))
    three_way, flat = (bo.EMBaseline(d, 2).fit(0) for d in (data, wide))
    np.testing.assert_allclose(three_way.means, flat.means)
    np.testing.assert_allclose(three_way.score_samples(), flat.score_samples())


@pytest.fixture
def many_zeros(answer):
    table = answer(900)
    table.iloc[:300] = 1
    return table


def test_collapsed_candidates_are_reported_and_never_chosen(many_zeros):
    with pytest.warns(bo.DataWarning, match="VVV K=2"):
        fit = bo.EMBaseline(many_zeros, [1, 2], "VVV").fit(0)
    assert fit.bic_table["collapsed"].tolist() == [False, True]
    assert fit.bic_table["bic"].isna().tolist() == [False, True]
    assert (fit.n_components, fit.collapsed) == (1, False)
    assert "VVV K=2" in repr(fit)


def test_a_collapsed_fit_still_scores_and_gains_nothing_from_its_spike(many_zeros):
    with pytest.warns(bo.ConvergenceWarning, match="Every candidate collapsed"):
        fit = bo.EMBaseline(many_zeros, 2, "VVV").fit(0)
    assert fit.collapsed and not fit.converged
    assert fit.score_samples().iloc[0] == pytest.approx(np.log(1 / 3), abs=0.02)
    assert -np.inf < fit.loo().elpd < fit.score_samples().sum()


def test_identical_columns_are_flagged(measure):
    table = measure().assign(copy=lambda t: t["x0"])
    with pytest.warns(bo.ConvergenceWarning, match="repeats others"):
        fit = bo.EMBaseline(table).fit(0)
    assert np.isfinite(fit.predict_proba()).all(axis=None)


def test_more_components_than_persons(measure):
    with pytest.warns(bo.ConvergenceWarning):
        fit = bo.EMBaseline(measure(5), 9, "VVI").fit(0)
    assert fit.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": range(1, 10**9)},
        {"n_components": 2.5},
        {"n_components": []},
        {"covariance": "full"},
        {"n_starts": 0},
        {"tolerance": float("nan")},
    ],
)
def test_bad_options_are_named(measure, options):
    with pytest.raises(bo.InputError, match=next(iter(options))):
        bo.EMBaseline(measure(), **options)


@pytest.mark.parametrize("value", [1.5, np.nan, np.inf])
def test_bad_measurements_are_named(measure, value):
    with pytest.raises(bo.InputError, match="'bad'"):
        bo.EMBaseline(measure().assign(bad=value))


def test_a_measurement_among_answers_is_not_taken_for_an_item(answer):
    with pytest.raises(bo.InputError, match="height"):
        bo.EMBaseline(answer().assign(height=np.linspace(150, 200, 600)))


def test_new_measurements_are_matched_by_name(measure):
    table = measure().set_axis([f"p{row}" for row in range(600)])
    fit = bo.EMBaseline(table, 2).fit(0)
    pd.testing.assert_frame_equal(fit.predict_proba(table.iloc[:, ::-1].assign(a="b")), fit.predict_proba())
    with pytest.raises(bo.InputError, match="x1"):
        fit.predict(table.drop(columns="x1"))


@pytest.mark.reference_data
def test_phq9_is_not_won_by_collapse(shared):
    table = pd.read_csv(shared / "data/nhanes_phq9_2017.csv").filter(like="DPQ0")
    with pytest.warns(bo.DataWarning, match="collapsed"):
        fit = bo.EMBaseline(table[table < 4].dropna(), covariance=["VVI", "EEE", "VVV"]).fit(0)
    assert not fit.collapsed
    assert fit.score_samples().mean() < -5.348  # one correlated latent class, held out
