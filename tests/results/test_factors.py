import numpy as np
import pytest
from scipy.optimize import minimize

import bayes_ordmix as bo
from bayes_ordmix.results.rotation import aligned_axes

SCALES = {"mood": [f"item{n}" for n in range(1, 5)], "body": [f"item{n}" for n in range(5, 9)]}


@pytest.fixture(scope="module")
def traits():
    options = {"factors": 2, "correlation": 0.4, "response_style": 0.4, "style_shift": 0.1}
    return bo.simulate.ordinal_mixture(3000, 8, 5, 1, **options, random_seed=0)


@pytest.fixture(scope="module")
def confirmatory(traits, quick):
    return bo.LatentGMM(traits.data, 1, factors=SCALES).fit(**quick)


def test_named_scales_recover_their_loadings_and_correlation(traits, confirmatory):
    table, truth = confirmatory.factor_loadings(), traits.truth.standardized().factor_loadings.ravel()
    assert table.index[:2].tolist() == [("item1", "mood"), ("item1", "body")]
    assert (abs(table["mean"] - truth) <= 3.5 * table["sd"]).all()
    spreads = confirmatory.factor_spreads()["mean"].to_numpy()
    np.testing.assert_allclose(spreads, [1, 0.4, 1], atol=0.06)
    assert "2 dimensions (mood; body)" in confirmatory.finding


def test_exploratory_factors_find_the_same_simple_structure(traits, quick):
    fit = bo.LatentGMM(traits.data, 1, factors=2, response_style=True).fit(**quick)
    found, truth = (
        fit.factor_loadings()["mean"].to_numpy().reshape(8, 2),
        traits.truth.standardized().factor_loadings,
    )
    assert min(abs(found - truth).max(), abs(found[:, ::-1] - truth).max()) < 0.08
    draws = fit.posterior.isel(chain=0, draw=7, component=0)
    loadings = draws["factor_loadings"].values
    implied = loadings @ draws["factor_covariances"].values @ loadings.T + np.diag(draws["unique_variances"])
    np.testing.assert_allclose(implied, draws["covariances"], atol=1e-10)


def test_the_style_is_taken_and_recovered_for_the_sample_and_for_persons(traits, confirmatory):
    table = confirmatory.response_style()
    assert (abs(table["mean"].iloc[:2] - [0.4, 0.1]) < 3.5 * table["sd"].iloc[:2]).all()
    assert table["mean"].iloc[2:].is_monotonic_increasing
    assert np.corrcoef(confirmatory.person_styles(), traits.styles)[0, 1] > 0.5
    np.testing.assert_allclose(
        confirmatory.person_styles(traits.table.head(5)), confirmatory.person_styles().head(5)
    )
    checks = confirmatory.item_checks()
    np.testing.assert_allclose(checks["mean"], checks["observed"], atol=0.012)


def test_rotation_reaches_the_least_quartimin_of_an_optimiser_however_a_draw_is_turned():
    rng = np.random.default_rng(0)
    loadings = np.eye(3).repeat(4, axis=0) * 0.7 + rng.normal(0, 0.15, (12, 3))

    def rotated(given, axes):
        return given @ np.linalg.inv(axes / np.linalg.norm(axes, axis=-2, keepdims=True)).mT

    def criterion(axes):
        squares = rotated(loadings, axes.reshape(3, 3)) ** 2
        return (squares.sum(axis=1) ** 2).sum() - (squares**2).sum()

    best = rotated(loadings, minimize(criterion, np.eye(3).ravel()).x.reshape(3, 3))
    draws = loadings @ np.linalg.qr(rng.standard_normal((20, 3, 3)))[0]
    np.testing.assert_allclose(
        rotated(draws, aligned_axes(draws)) - best[:, np.argsort(-(best**2).sum(0))], 0, atol=2e-3
    )


def test_a_long_scale_keeps_loadings_in_place_of_matrices(quick, tmp_path):
    data = bo.simulate.ordinal_mixture(400, 54, 3, 2, 20.0, factors=1, random_seed=0).data
    fit = bo.LatentGMM(data, 2, factors=1, response_style=False).fit(**quick)
    assert "covariances" not in fit.posterior and "correlations" not in fit.tables()
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_allclose(bo.load(tmp_path / "fit.nc").score_samples(), fit.score_samples())


def test_three_way_factors_structure_the_items_covariance(quick):
    simulation = bo.simulate.three_way_mixture(600, 5, 2, 5, 1, 1, 1, random_seed=0)
    fit = bo.ThreeWayGMM(simulation.data, 1, factors=1, response_style=False).fit(**quick)
    np.testing.assert_allclose(
        fit.mean_mixture.covariances(), simulation.truth.standardized().covariances, atol=0.12
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": 5}, "not identified"),
        ({"factors": {"a": ["item1", "nine"]}}, "'nine'"),
        ({"factors": {"a": ["item1"]}}, "fewer than two"),
        ({"factors": 1, "correlations": "zero"}, "forbids"),
        ({"response_style": "yes"}, "True, False or 'auto'"),
    ],
)
def test_impossible_options_name_their_cause(traits, options, message):
    with pytest.raises(bo.InputError, match=message):
        bo.LatentGMM(traits.data, 1, **options)


def test_tables_that_do_not_apply_name_the_option(nuts_fit):
    for table, option in (
        (nuts_fit.factor_loadings, "factors="),
        (nuts_fit.person_styles, "response_style=True"),
    ):
        with pytest.raises(bo.InputError, match=option):
            table()
