import numpy as np
import pytest
from scipy.stats import norm

import bayes_ordmix as bo
from bayes_ordmix.core.correlations import Dense
from bayes_ordmix.core.mixture import Mixture
from bayes_ordmix.results.grouping import Geometry

PLAIN = {"correlations": "equal", "variances": "equal", "response_style": False}


def geometry(weights, means, correlation, sds=1.0):
    means = np.array(means, float)
    pairs = Dense(np.full((len(means), 15), correlation))
    return Geometry(
        Mixture(np.ones(6, int), np.array(weights), means, sds + 0 * means, pairs, np.zeros(6)).as_draw()
    )


def test_the_valley_is_that_of_the_density_between_the_means():
    found = geometry([0.7, 0.3], [[0] * 6, [4, 0, 0, 0, 0, 0]], 0.0).difference(*np.eye(2, dtype=bool))
    density = 0.7 * norm.pdf(x := np.linspace(0, 4, 4001)) + 0.3 * norm.pdf(x, 4)
    assert found.distance.item() == pytest.approx(4)
    assert found.valley.item() == pytest.approx(density.min() / density[-1000:].max(), abs=0.01)


@pytest.mark.parametrize(
    ("means", "sds", "groups"),
    [
        ([[0] * 6, [1.2] * 6], 1.0, [0, 0]),  # slices of a trait
        ([[0] * 6, [0] * 6], np.array([[1.0], [2.0]]), [0, 0]),  # narrow and broad
        ([[0] * 6, [3.5] * 6], 1.0, [0, 1]),  # along the trait, with a gap
        ([[0] * 6, [0.7, -0.7] * 3], 1.0, [0, 1]),  # another shape, with none
    ],
)
def test_groups_need_a_gap_or_another_shape(means, sds, groups):
    assert geometry([0.6, 0.4], means, 0.5, sds).groups().tolist() == groups


@pytest.fixture(scope="module")
def fit(quick):
    """Two groups, of which one is two slices of a trait."""
    means, rng = np.array([[0.0] * 6, [2.0] * 6, [4, 4, 4, -2, -2, -2]]), np.random.default_rng(0)
    mixture = bo.simulate.Mixture([0.4, 0.35, 0.25], means, np.tile(0.6 + 0.4 * np.eye(6), (3, 1, 1)))
    simulation = bo.simulate.from_mixture(mixture, 3000, 7, random_seed=0)
    third = simulation.classes == 2
    table = simulation.table.assign(age=rng.normal(0.8 * third), third=third * 1.0)
    data = bo.OrdinalData(table, list(simulation.table))
    return bo.LatentGMM(data, 3, covariates=["age"], **PLAIN).fit(**quick)


def test_slices_merge_and_the_finding_says_so(fit):
    assert (fit.n_groups, fit.class_groups.tolist()) == (2, [0, 0, 1])
    assert "2 groups, with 75% and 25% of persons (classes 0 and 1 form group 0)" in fit.finding
    assert repr(fit).startswith(fit.finding)
    pairs = fit.class_pairs()
    assert pairs["same_group"].tolist() == [True, False, False]
    assert pairs["gap"].tolist() == [False, True, True]
    assert pairs.loc[(0, 1), "differ_in"] == "level" and "shape" in pairs.loc[(0, 2), "differ_in"]


def test_a_group_has_the_sums_and_the_moments_of_its_classes(fit):
    groups, classes = fit.by_group(), fit.predict_proba()
    np.testing.assert_allclose(groups.predict_proba()[0], classes[0] + classes[1])
    np.testing.assert_allclose(groups.predict_proba(fit.data.take(np.arange(9))), groups.predict_proba()[:9])
    observed = fit.data.values()[fit.data.other["third"] == 0].mean(axis=0)
    np.testing.assert_allclose(groups.expected_scores().loc[0, "mean"], observed, atol=0.03)
    draws = groups.posterior
    overall = (
        draws["weights"] * (draws["means"] ** 2 + groups.moments.sds.reshape(draws["means"].shape) ** 2)
    ).sum("component")
    np.testing.assert_allclose(overall, 1)
    np.testing.assert_allclose(groups.correlations().loc[0, "mean"], 0.8, atol=0.04)
    assert groups.odds_ratios()["log_odds"].item() == pytest.approx(0.8, abs=0.15)
    np.testing.assert_allclose(groups.distal("third")["mean"][:2], [0, 1], atol=0.01)
    assert groups.loo().elpd == fit.loo().elpd and groups.by_group() is groups


def test_every_table_plot_and_file_works_by_group(fit, tmp_path):
    groups = fit.by_group()
    assert set(groups.tables()) == set(fit.tables())
    assert groups.idata["posterior"].sizes["component"] == 2
    groups.report(tmp_path / "report.html")
    fit.report(tmp_path / "classes.html")
    page = (tmp_path / "classes.html").read_text("utf-8")
    assert page.index("There are 2 groups") < page.index("Group sizes") < page.index("Class sizes")
    groups.save(tmp_path / "groups.nc")
    assert bo.load(tmp_path / "groups.nc").predict().equals(groups.predict())


def test_three_way_classes_merge_into_one_group(quick):
    data = bo.simulate.three_way_mixture(300, 4, 2, 4, 2, 1, 1, random_seed=0).data
    fit = bo.ThreeWayGMM(data, 2, **PLAIN).fit(**quick)
    fit.class_groups = np.zeros(2, int)
    whole = fit.by_group()
    assert set(whole.predict()) == {0} and "separation" not in whole.tables()
    np.testing.assert_allclose(whole.correlations()["mean"][0], _overall_correlation(fit), atol=0.01)


def _overall_correlation(fit):
    mixture = fit.mean_mixture
    centred = mixture.means - mixture.weights @ mixture.means
    overall = np.tensordot(mixture.weights, mixture.covariances(), 1) + centred.T * mixture.weights @ centred
    pooled = overall[:4, :4] + overall[4:, 4:]
    return (pooled / np.sqrt(np.outer(pooled.diagonal(), pooled.diagonal())))[np.triu_indices(4, 1)]
