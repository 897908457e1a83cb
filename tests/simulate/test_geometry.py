import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from bayes_ordmix import InputError, simulate


@given(st.integers(2, 12), st.integers(2, 4), st.floats(0.5, 8), st.floats(-0.05, 0.9), st.integers(0, 99))
def test_all_pairs_have_the_divergence(n_items, n_components, kl, correlation, seed):
    mixture = simulate.equal_kl_mixture(n_items, n_components, kl, correlation=correlation, design_seed=seed)
    np.testing.assert_allclose(mixture.kl_divergences(), kl * (1 - np.eye(n_components)), atol=1e-9)


def test_divergence_agrees_with_monte_carlo():
    mixture = simulate.three_way_mixture(10, 2, 2, separation=1).truth
    first, second = (multivariate_normal(mixture.variable_means[k], mixture.covariances[k]) for k in (0, 1))
    draws = first.rvs(100_000, random_state=0)
    ratios = first.logpdf(draws) - second.logpdf(draws)
    assert mixture.kl_divergences()[0, 1] == pytest.approx(ratios.mean(), abs=4 * ratios.std() / 100_000**0.5)


def test_correlation_is_within_components():
    covariances = simulate.equal_kl_mixture(4, 3, correlation=0.4).covariances
    np.testing.assert_allclose(covariances, np.tile(0.25 * (0.4 + 0.6 * np.eye(4)), (3, 1, 1)))


@pytest.mark.parametrize("name", ["means", "covariances", "one_item", "all_items"])
def test_appendix_c_has_divergence_four(name):
    np.testing.assert_allclose(
        simulate.appendix_c_mixture(name).kl_divergences(), [[0, 4], [4, 0]], atol=1e-9
    )


@pytest.mark.reference_data
def test_two_item_mixtures_are_the_published_ones(shared):
    published = pd.read_csv(shared / "published" / "true_models.csv").query("p == 2")
    for (size, kl), rows in published.groupby(["K", "KL"]):
        mixture = simulate.equal_kl_mixture(2, size, kl)
        np.testing.assert_allclose(mixture.means.ravel(), rows["mean"], atol=2e-3)
        np.testing.assert_allclose(mixture.variances.ravel(), rows["variance"])
        np.testing.assert_allclose(mixture.covariances[:, 0, 1].repeat(2), rows["cov12"], atol=2e-3)


def test_too_many_components_for_equal_divergence():
    with pytest.raises(InputError, match=r"n_components=5.*1 to 4"):
        simulate.equal_kl_mixture(3, 5)
