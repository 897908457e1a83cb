"""Covariates with gaps, predictors, adjusted outcomes, stability and names."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import bayes_ordmix as bo

PLAIN = {"correlations": "zero", "variances": "equal"}


def survey(n_persons, gap=0.36, seed=0):
    """Class 1 has the log odds -0.7 + age + 0.8 woman, and adds 1 to an outcome that also follows age."""
    rng = np.random.default_rng(seed)
    age, woman = rng.normal(size=n_persons), rng.random(n_persons) < 0.5
    classes = rng.random(n_persons) < expit(-1.1 + age + 0.8 * woman)
    table = (
        pd.DataFrame(rng.random((n_persons, 6)) < 0.5 + np.where(classes, gap, -gap)[:, None]).add_prefix("q")
        * 1
    )
    lacking = rng.random(n_persons) < np.where(table.sum(axis=1) > 3, 0.5, 0.1)
    others = {
        "age": age,
        "sex": np.where(woman, "woman", "man"),
        "outcome": classes + age + rng.normal(size=n_persons),
    }
    return table.assign(
        **others, partial=np.where(lacking, np.nan, age), noise=rng.normal(size=n_persons), truth=classes
    )


def fitted(table, quick, covariates=None, **design):
    data = bo.OrdinalData(table, [f"q{n}" for n in range(6)], **design)
    return bo.LatentGMM(data, 2, covariates=covariates, **PLAIN).fit(**quick)


@pytest.fixture(scope="module")
def table():
    return survey(8000, gap=0.22)


@pytest.fixture(scope="module")
def fit(table, quick):
    return fitted(table, quick)


def assert_near(table, truth, estimate="log_odds", sd="log_odds_sd"):
    assert (abs(table[estimate] - truth) < 3 * table[sd]).all(), table


def test_predictors_are_right_where_assigned_classes_are_not(fit, table):
    before, found = fit.predict_proba(), fit.predictors(["age", "sex"])
    assert found.index.tolist() == [(1, "age"), (1, "sex[woman]")]
    assert_near(found, [1, 0.8])
    naive = LogisticRegression(alpha=0.0).fit(
        table[["age"]].assign(woman=table["sex"] == "woman"), fit.predict()
    )
    assert naive.coef_[0, 0] < 0.8 and fit.predict_proba().equals(before)
    np.testing.assert_allclose(fit.predictors(["age", "sex"], 1)["log_odds"], -found["log_odds"])


def test_with_certain_classes_predictors_are_a_logistic_regression(quick):
    table = survey(3000, gap=0.49)
    found, plain = (
        fitted(table, quick).predictors(["age"]),
        LogisticRegression(alpha=0.0).fit(table[["age"]], table["truth"]),
    )
    assert found["log_odds"].item() == pytest.approx(plain.coef_.item(), abs=0.005)


def test_gaps_that_depend_on_the_answers_bias_no_effect_and_drop_nobody(fit, table, quick, tmp_path):
    assert_near(fit.predictors(["partial", "sex"]), [1, 0.8])
    joint = fitted(table, quick, ["partial", "sex"])
    assert_near(joint.odds_ratios(), [1, 0.8])
    assert f"{table['partial'].isna().sum():,} persons lack a covariate" in repr(joint)
    assert joint.class_sizes()["mean"][1] == pytest.approx(table["truth"].mean(), abs=0.03)
    joint.save(tmp_path / "fit.nc")
    new = table.head(50).assign(sex=[None, *table["sex"][1:50]])
    np.testing.assert_allclose(
        bo.load(tmp_path / "fit.nc").predict_proba(new)[1:], joint.predict_proba()[1:50]
    )


def test_adjusting_takes_a_confounder_out(fit):
    raw, adjusted = (fit.distal("outcome", adjust=adjust).iloc[2:] for adjust in (None, ["age"]))
    assert raw["lower"].item() > 1.5
    assert_near(adjusted, 1, "mean", "sd")


def test_for_two_classes_the_omnibus_test_is_that_of_their_difference(fit):
    found = fit.distal("noise").iloc[-1]
    assert found["omnibus_p"] == pytest.approx(2 * stats.norm.sf(abs(found["mean"] / found["sd"])), abs=1e-3)
    assert fit.distal("sex")["omnibus_p"].max() < 1e-6


def test_copies_in_one_cluster_add_no_precision(quick):
    table = survey(500).assign(home=range(500))
    once, thrice = (
        fitted(rows, quick, cluster="home").predictors(["age"]) for rows in (table, pd.concat([table] * 3))
    )
    np.testing.assert_allclose(thrice["log_odds_sd"], once["log_odds_sd"], rtol=0.05)


def test_other_variables_start_with_the_total_score(fit):
    found = fit.other_variables(["sex"])
    assert found.loc[0].index.tolist() == [("total score", ""), ("sex", "man"), ("sex", "woman")]
    np.testing.assert_allclose(
        found.xs("total score", level="variable")["mean"], [6 * 0.28, 6 * 0.72], atol=0.08
    )


@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
def test_real_classes_recur_in_resamples_and_spurious_ones_do_not(quick):
    real, spurious = (fitted(survey(400, gap), quick).stability(20) for gap in (0.35, 0.0))
    assert real.index.tolist() == [0, 1, "all"]
    assert real["mean"].min() > 0.85 and spurious.loc["all", "mean"] < 0.5


def test_names_and_order_reach_tables_predictions_reports_and_files(quick, tmp_path):
    fit = fitted(survey(400), quick, ["age"])
    named = fit.relabelled([1, 0], ["<ill>", "well"])
    np.testing.assert_allclose(named.class_sizes().loc["<ill>"], fit.class_sizes().loc[1])
    assert named.odds_ratios()["log_odds"].item() == pytest.approx(-fit.odds_ratios()["log_odds"].item())
    assert (named.predict() == "well").equals(fit.predict() == 0)
    assert named.distal("outcome").index.tolist() == ["<ill>", "well", "well minus <ill>"]
    assert named.distal("outcome")["mean"]["well"] == pytest.approx(fit.distal("outcome")["mean"].iloc[0])
    effects = [each.predictors(["age"])["log_odds"].item() for each in (named, fit)]
    assert effects[0] == pytest.approx(-effects[1], rel=1e-3)
    new = fit.data.take(np.arange(5))
    np.testing.assert_allclose(named.predict_proba(new)["well"], fit.predict_proba(new)[0])
    options = {"predictors": ["sex"], "outcomes": ["outcome"], "adjust": ["age"], "stability": 3}
    named.report(tmp_path / "report.html", ci_prob=0.95, **options)
    page = (tmp_path / "report.html").read_text("utf-8")
    for wanted in ("&lt;ill&gt;", "95% equal-tailed", "Adjusted means", "Bakk, Z.", "Priors were", "Jaccard"):
        assert wanted in page
    named.save(tmp_path / "fit.nc")
    assert bo.load(tmp_path / "fit.nc").predict_proba().equals(named.predict_proba())
    for wrong in ({"order": [0, 0]}, {"names": ["a"]}, {"names": ["a", "a"]}):
        with pytest.raises(bo.InputError):
            fit.relabelled(**wrong)


def test_numeric_codes_can_be_declared_categorical_and_items_labelled():
    table = survey(200).assign(site=np.arange(200) % 3 + 1)
    data = bo.OrdinalData(table, ["q0", "q1", "q2"], categorical=["site"], item_labels={"q0": "Tired?"})
    assert bo.LatentGMM(data, 2, covariates=["site"], **PLAIN).coding.columns == ["site[2]", "site[3]"]
    assert data.item_labels == {"q0": "Tired?"}
