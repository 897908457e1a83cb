import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo

ITEMS = list("abcde")
SIZE = 6000
QUICK = {"method": "laplace", "draws": 50, "starts": 2, "cores": 1, "random_seed": 0, "progressbar": False}


def fitted(table, n_components=2, covariates=None, **design):
    data = bo.OrdinalData(table, ITEMS, **design)
    model = bo.LatentGMM(data, n_components, correlations="zero", variances="equal", covariates=covariates)
    return model.fit(**QUICK)


@pytest.fixture(scope="module")
def table():
    """Overlapping classes. Age bears on the class, and directly on the income."""
    rng = np.random.default_rng(0)
    age = rng.standard_normal(SIZE)
    classes = rng.logistic(size=SIZE) < age - 1
    answers = np.searchsorted([-0.5, 0.5, 1.5], 1.1 * classes[:, None] + rng.standard_normal((SIZE, 5)))
    return pd.DataFrame(answers, [f"p{n}" for n in range(SIZE)], ITEMS).assign(
        age=age,
        truth=classes,
        score=2.0 * classes + rng.standard_normal(SIZE),
        income=classes + 2 * age,
        ill=np.where(rng.random(SIZE) < 0.2 + 0.5 * classes, "yes", "no"),
    )


@pytest.fixture(scope="module")
def fit(table):
    return fitted(table)


def assert_near(row, truth):
    assert abs(row["mean"] - truth) < 3 * row["sd"]


def test_means_are_right_where_modal_assignment_is_not(fit, table):
    found = fit.distal("score")
    for row, truth in ((0, 0), (1, 2), ("1 minus 0", 2)):
        assert_near(found.loc[row], truth)
    assert table["score"].groupby(fit.predict()).mean().diff()[1] < 2 - 6 * found["sd"]["1 minus 0"]


def test_proportions_are_right_and_stay_within_bounds(fit):
    found = fit.distal("ill")
    for row, truth in ((0, 0.2), (1, 0.7), ("1 minus 0", 0.5)):
        assert_near(found.loc[row, "yes"], truth)
    extreme = fit.distal("truth").iloc[:4]
    assert ((extreme >= 0) & (extreme <= 1)).all(axis=None)
    np.testing.assert_allclose(extreme["mean"], [1, 0, 0, 1], atol=0.06)


def test_a_covariate_with_a_direct_effect_does_not_bias_the_means(table):
    found = fitted(table, covariates=["age"]).distal("income")
    assert_near(found.loc["1 minus 0"], table.groupby("truth")["income"].mean().diff().iloc[1])


def test_outcomes_missing_by_the_answers_are_announced_and_harmless(fit, table):
    gaps = table["a"] + table["b"] >= 4
    with pytest.warns(bo.DataWarning, match=f"missing for {gaps.sum():,} persons"):
        assert_near(fit.distal(table["score"].mask(gaps)).loc["1 minus 0"], 2)


def test_outcomes_are_aligned_by_index(fit, table):
    for outcome in (table["score"][::-1], table["score"].to_numpy(), table["score"].tolist()):
        pd.testing.assert_frame_equal(fit.distal(outcome), fit.distal("score"))


def test_counts_equal_the_expanded_rows(table):
    rows = table[[*ITEMS, "ill"]].iloc[:2000]
    counted = fitted(rows.value_counts().reset_index(), counts="count")
    pd.testing.assert_frame_equal(counted.distal("ill"), fitted(rows).distal("ill"), atol=1e-4)


def test_one_class_gives_the_textbook_survey_mean(table):
    rng = np.random.default_rng(1)
    rows = table.iloc[:600].assign(
        w=rng.uniform(1, 5, 600), psu=np.arange(600) % 2, stratum=np.arange(600) // 100
    )
    found = fitted(rows, 1, weights="w", cluster="psu", strata="stratum").distal("score").loc[0]
    mean = np.average(rows["score"], weights=rows["w"])
    totals = (
        (rows["w"] * (rows["score"] - mean) / rows["w"].sum()).groupby([rows["stratum"], rows["psu"]]).sum()
    )
    error = np.linalg.norm(totals[:, 0] - totals[:, 1])  # two clusters per stratum
    np.testing.assert_allclose(
        found[["mean", "sd", "upper"]], [mean, error, mean + 1.94318 * error], rtol=1e-5
    )
    assert fitted(rows, 1).distal("score")["sd"][0] == pytest.approx(rows["score"].sem())


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ("wage", "'wage' is not among"),
        (np.zeros(3), "shape"),
        (np.full(SIZE, np.nan), "known for 0 persons"),
        (np.full(SIZE, np.inf), "not finite"),
        (np.arange(SIZE).astype(str), "6,000 categories"),
        (np.zeros((SIZE, 2)), "one at a time"),
    ],
)
def test_bad_outcomes_are_refused(fit, outcome, message):
    with pytest.raises(bo.InputError, match=message):
        fit.distal(outcome)


def test_a_total_of_the_items_gets_its_true_class_means(quick):
    """The classes overlap, and the total follows the answers within them, so plain BCH would overshoot."""
    simulation = bo.simulate.ordinal_mixture(
        4000, 6, 4, 2, 2.0, weights=[3, 2], correlation=0.0, random_classes=True, random_seed=0
    )
    fit = bo.LatentGMM(simulation.data, 2, correlations="zero", variances="equal").fit(**quick)
    slopes = np.sign(np.diff(simulation.truth.means, axis=0))[0]
    total = simulation.table @ slopes
    found, expected = fit.distal(total).iloc[:2], total.groupby(simulation.classes).mean().to_numpy()
    assert (np.abs(found["mean"] - expected) < 3 * found["sd"]).all()
    assert found["sd"].max() < 0.1 * np.ptp(expected)
