import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal, norm

from bayes_ordmix import OrdinalData, simulate


def test_parameters_depend_on_the_design_seed_alone():
    first, second = (simulate.three_way_mixture(n, random_seed=n).truth for n in (50, 60))
    for name in ("means", "covariances", "thresholds"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    assert not np.allclose(first.means, simulate.three_way_mixture(50, design_seed=1).truth.means)


def test_standardized_truth_has_the_models_structure():
    truth = simulate.three_way_mixture(10, separation=3, weights=[3, 2, 1]).truth.standardized()
    contrasts = truth.means - truth.means[0]
    for axis, loadings in ((1, truth.item_loadings), (2, truth.occasion_loadings)):
        unfolded = np.moveaxis(contrasts, axis, 0).reshape(len(loadings), -1)
        assert np.linalg.matrix_rank(unfolded, tol=1e-9) == 2
        assert subspace_angles(np.linalg.svd(unfolded)[0][:, :2], loadings).max() < 1e-7
    for covariance in truth.covariances:  # a Kronecker product rearranges to rank one
        assert (
            np.linalg.matrix_rank(covariance.reshape(4, 6, 4, 6).swapaxes(1, 2).reshape(16, 36), tol=1e-9)
            == 1
        )
    precision = np.linalg.inv(np.tensordot(truth.weights, truth.covariances, 1))
    assert pdist(truth.variable_means, "mahalanobis", VI=precision).min() == pytest.approx(3)
    squares = truth.means**2 + truth.variances.reshape(3, 4, 6).swapaxes(1, 2)
    np.testing.assert_allclose(truth.weights @ truth.means.mean(axis=2), 0, atol=1e-12)
    np.testing.assert_allclose(truth.weights @ squares.mean(axis=2), 1)


def test_without_intercept_the_means_lie_in_the_span():
    truth = simulate.three_way_mixture(10, intercept=False).truth
    basis = np.kron(truth.occasion_loadings, truth.item_loadings)
    np.testing.assert_allclose(truth.variable_means @ basis @ basis.T, truth.variable_means, atol=1e-12)


def test_answers_follow_the_standardized_truth():
    sim = simulate.three_way_mixture(30_000, 3, 2, random_seed=0)
    truth, codes = sim.truth.standardized(), sim.data.codes
    cuts = np.tile(truth.thresholds[:, 1], 2)
    expected = truth.weights @ norm.cdf(cuts, truth.variable_means, np.sqrt(truth.variances))
    np.testing.assert_allclose((codes <= 1).mean(axis=0), expected, atol=0.012)
    pair = [1, 4]  # the second item, on both occasions
    first_class = multivariate_normal(truth.variable_means[0, pair], truth.covariances[0][np.ix_(pair, pair)])
    both_low = (codes[sim.classes == 0][:, pair] <= 1).all(axis=1)
    assert both_low.mean() == pytest.approx(first_class.cdf(cuts[pair]), abs=0.02)


def test_default_classes_are_well_separated():
    sim = simulate.three_way_mixture(random_seed=0)
    assert simulate.adjusted_rand_index(sim.class_probabilities().argmax(axis=1), sim.classes) > 0.85


def test_dropout_is_final_and_follows_high_answers():
    sim = simulate.three_way_mixture(10_000, dropout=0.2, random_seed=0)
    panel = sim.data.codes.reshape(-1, 4, 6)
    present = panel[:, :, 0] >= 0
    assert (present[:, 1:] <= present[:, :-1]).all()
    np.testing.assert_allclose(present.mean(axis=0), 0.8 ** np.arange(4), atol=0.02)
    assert panel[~present[:, 1], 0].mean() > panel[present[:, 1], 0].mean() + 0.5


def test_long_table_holds_the_same_answers():
    sim = simulate.three_way_mixture(200, missing=0.05, dropout=0.2, random_seed=0)
    long = OrdinalData(sim.long_table(), id="id", occasion="occasion")
    np.testing.assert_array_equal(long.codes, sim.data.codes)
