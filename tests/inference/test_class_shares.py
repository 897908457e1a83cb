"""With everyone's class certain, a share's posterior is binomial times its prior, however long the scale."""

import numpy as np
import pytest
from scipy import stats

import bayes_ordmix as bo


@pytest.mark.parametrize(("method", "n_items"), [("laplace", 40), ("laplace", 100), ("nuts", 40)])
def test_a_small_class_keeps_its_share(method, n_items):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(300, n_items)) + 1.8 * (np.arange(300) < 30)[:, None]
    model = bo.LatentGMM(np.digitize(latent, [-0.8, 0, 0.8, 1.6]), 2, correlations="zero", variances="equal")
    draws = model.fit(method, random_seed=0, progressbar=False).posterior["weights"].isel(component=1)

    log_odds = np.linspace(-4, 0, 4001)
    shares = stats.logistic.cdf(log_odds)
    density = stats.binom.pmf(30, 300, shares) * stats.norm.pdf(log_odds, scale=np.sqrt(2))
    expected = np.interp([0.05, 0.5, 0.95], density.cumsum() / density.sum(), shares)
    np.testing.assert_allclose(np.quantile(draws, [0.05, 0.5, 0.95]), expected, atol=0.006)
