import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix.results.export import write_table
from bayes_ordmix.results.subsample import subsample

QUICK = {"method": "laplace", "draws": 50, "starts": 2, "cores": 1, "random_seed": 0, "progressbar": False}


@pytest.fixture(scope="module")
def survey():
    """Items of 2, 3 and 5 categories with gaps, and a covariate of log odds 1."""
    rng = np.random.default_rng(0)
    age = rng.standard_normal(1500)
    classes = rng.logistic(size=1500) < age - 1
    latent = 2 * classes[:, None] + rng.multivariate_normal(np.zeros(5), 0.3 + 0.7 * np.eye(5), 1500)
    cuts = [[1], [0, 1.5], *[[-0.5, 0.5, 1.5, 2.5]] * 3]
    table = pd.DataFrame(
        {name: 10.0 * np.searchsorted(c, z) for name, c, z in zip("edcba", cuts, latent.T, strict=True)}
    )
    return table.mask(rng.random(table.shape) < 0.05).assign(age=age)


@pytest.fixture(scope="module")
def fit(survey):
    data = bo.OrdinalData(survey, list("edcba"))
    return bo.LatentGMM(data, 2, correlations="equal", response_style=False, covariates=["age"]).fit(**QUICK)


@pytest.fixture(scope="module")
def panel():
    simulated = bo.simulate.three_way_mixture(500, 4, 3, random_seed=0)
    return bo.ThreeWayGMM(simulated.data, 3, item_rank=2, occasion_rank=2).fit(**QUICK)


def test_response_probabilities_and_scores_match_scipy(panel):
    draws = panel.full_posterior.sel(component=1, item="item3", item_2="item3", occasion=2, occasion_2=2)
    latent = stats.norm(draws["means"].values[..., None], np.sqrt(draws["covariances"].values[..., None]))
    shares = np.diff(latent.cdf(draws["thresholds"].values[..., 8:12]), prepend=0, append=1).reshape(-1, 5)
    found = panel.response_probabilities(ci_prob=0.8).sort_index().loc[1, "item3", 2]
    np.testing.assert_allclose(found["mean"], shares.mean(axis=0))
    np.testing.assert_allclose(found[["lower", "upper"]].T, np.quantile(shares, (0.1, 0.9), axis=0))
    assert panel.expected_scores()["mean"][1, "item3", 2] == pytest.approx(shares.mean(axis=0) @ range(1, 6))
    assert panel.latent_means()["mean"][1, "item3", 2] == pytest.approx(float(draws["means"].mean()))


def test_expected_scores_average_to_the_items_own_means(fit, survey):
    overall = fit.class_sizes()["mean"] @ fit.expected_scores()["mean"].unstack()
    np.testing.assert_allclose(overall, survey[overall.index].mean(), atol=0.3)


def test_correlations_are_those_of_the_kronecker_product(panel):
    full = panel.full_posterior["covariances"].values[:, :, 2]
    for found, one, other in (
        (panel.correlations()["mean"][2, "item2", "item4"], (1, 0), (3, 0)),
        (panel.correlations("occasions")["mean"][2, 1, 3], (1, 0), (1, 2)),
    ):
        expected = full[..., *one, *other] / np.sqrt(full[..., *one, *one] * full[..., *other, *other])
        assert found == pytest.approx(expected.mean())


def test_classification_tables_follow_their_definitions(panel):
    probabilities = panel.predict_proba()
    assert panel.entropy() == pytest.approx(1 - stats.entropy(probabilities, base=3, axis=1).mean())
    np.testing.assert_allclose(panel.average_probabilities(), probabilities.groupby(panel.predict()).mean())
    assert panel.class_sizes()["assigned"].to_dict() == panel.predict().value_counts().to_dict()


def test_odds_ratios_recover_the_effect_and_invert_with_the_reference(fit):
    found = fit.odds_ratios().loc[1, "age"]
    assert abs(found["log_odds"] - 1) < 3 * found["log_odds_sd"] < 0.6
    inverse = fit.odds_ratios(1).loc[0, "age"]
    np.testing.assert_allclose(inverse[["odds_ratio", "upper", "lower"]], 1 / found.iloc[:3])


def test_separation_is_the_variance_not_within_classes(fit):
    within = np.einsum("cdk,cdkii->cdi", fit.posterior["weights"], fit.posterior["covariances"])
    np.testing.assert_allclose(fit.separation()["mean"], 1 - within.mean(axis=(0, 1)))


def test_loadings_and_scores_rebuild_the_class_differences(panel):
    items, occasions = (panel.loadings()["mean"][way].unstack().to_numpy() for way in ("item", "occasion"))
    scores, means = panel.group_scores()["mean"], panel.latent_means()["mean"]
    rebuilt = items @ (scores[1] - scores[0]).unstack().to_numpy() @ occasions.T
    np.testing.assert_allclose(rebuilt, (means[1] - means[0]).unstack(), atol=0.02)


def test_persons_lie_around_their_class_scores(panel):
    probabilities = panel.predict_proba()
    centres = (probabilities / probabilities.sum()).T @ panel.positions()
    np.testing.assert_allclose(centres, panel.group_scores()["mean"].to_numpy().reshape(3, 4), atol=0.05)
    np.testing.assert_allclose(panel.positions(panel.data.take([7, 3])), panel.positions().iloc[[7, 3]])


def test_checks_match_scipy_and_pandas(fit, survey):
    observed = fit.item_checks()["observed"]["d"]
    np.testing.assert_allclose(observed, survey["d"].value_counts(normalize=True).sort_index())
    centre, pair = fit.posterior.mean(("chain", "draw")), ["d", "b"]
    rows, columns = (np.r_[-30, centre["thresholds"][cuts], 30] for cuts in (slice(1, 3), slice(7, 11)))
    corners = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1)
    below = 0
    for k in range(2):
        own = centre.sel(component=k, item=pair, item_2=pair)
        below += float(own["weights"]) * stats.multivariate_normal(own["means"], own["covariances"]).cdf(
            corners
        )
    counts = pd.crosstab(survey["d"], survey["b"]).to_numpy()
    pearson = stats.chisquare(counts, counts.sum() * np.diff(np.diff(below), axis=0), axis=None).statistic
    found = fit.bivariate_residuals().loc["d"].loc["b"]
    assert found["residual"] == pytest.approx(pearson / 8, rel=0.01)
    assert found["observed_correlation"] == pytest.approx(survey["d"].corr(survey["b"]))


def test_residuals_expose_ignored_correlation(fit):
    independent = bo.LatentGMM(fit.data, 1, correlations="zero", response_style=False).fit(**QUICK)
    assert independent.bivariate_residuals()["residual"].min() > 10
    assert fit.bivariate_residuals()["residual"].max() < 4
    assert independent.entropy() == 1
    assert not {"correlations", "odds_ratios", "loadings", "separation"} & set(independent.tables())


def test_counts_give_the_tables_of_the_expanded_rows(survey):
    rows = survey[list("edcb")].dropna()
    patterns = bo.OrdinalData(rows.value_counts().reset_index(), counts="count")
    expanded, counted = (
        bo.LatentGMM(data, 2, correlations="zero").fit(**QUICK).tables() for data in (rows, patterns)
    )
    for name, table in expanded.items():
        pd.testing.assert_frame_equal(counted[name], table, atol=1e-3)


def test_a_subsample_follows_the_counts():
    table = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "n": [100_000, 1, 1, 1]})
    rows, data = subsample(bo.OrdinalData(table, counts="n"), 3)
    assert (rows.tolist(), data.counts.tolist()) == ([0], [3])


def test_a_loaded_fit_exports_the_same_unrounded_tables(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    paths, tables = bo.load(tmp_path / "fit.nc").export(tmp_path / "new" / "tables"), fit.tables()
    assert [path.stem for path in paths] == list(tables)
    for path, table in zip(paths, tables.values(), strict=True):
        numbers = table.select_dtypes("number")
        np.testing.assert_allclose(pd.read_csv(path)[list(map(str, numbers))], numbers, rtol=1e-9)


def test_tables_that_do_not_apply_are_refused(fit, panel):
    for call, remedy in (
        (fit.loadings, "ThreeWayGMM"),
        (panel.odds_ratios, "covariates="),
        (lambda: fit.correlations("occasions"), "'items'"),
        (lambda: fit.class_sizes(ci_prob=90), "0.9"),
        (lambda: fit.odds_ratios(2), "from 0 to 1"),
    ):
        with pytest.raises(bo.InputError, match=remedy):
            call()


def written(frame, path):
    write_table(frame, path)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame(
        {"=1+1": [-1.5, np.nan], "mixed": [-2, "-2+3"], "kind": pd.Categorical(["+a", None])},
        pd.Index(["@x", " =y"], name="-id"),
    )
    assert written(frame, tmp_path / "table.csv") == [
        ["'-id", "'=1+1", "mixed", "kind"],
        ["'@x", "-1.5", "-2", "'+a"],
        ["' =y", "", "'-2+3", ""],
    ]


@given(st.text('=+-@\t\r\n ,"aé', min_size=1))
def test_any_text_survives_in_one_harmless_cell(tmp_path_factory, text):
    _, (_, cell) = written(pd.DataFrame({"text": [text]}), tmp_path_factory.mktemp("csv") / "table.csv")
    assert cell.removeprefix("'") == text
    assert not cell.lstrip().startswith(tuple("=+-@"))
