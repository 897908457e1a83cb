import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from bayes_ordmix import InputError, simulate


def test_answers_are_the_continuous_values_in_equal_intervals():
    continuous = simulate.ordinal_mixture(500, 3, None, random_seed=1)
    ordinal = simulate.ordinal_mixture(500, 3, 4, random_seed=1)
    for item, values in continuous.table.items():
        edges = np.linspace(*values.quantile([0.01, 0.99]), 5)
        codes = pd.cut(values, [-np.inf, *edges[1:-1], np.inf], labels=False).to_numpy()
        np.testing.assert_array_equal(ordinal.table[item], codes + 1)
        np.testing.assert_allclose(ordinal.midpoint_table[item], ((edges[1:] + edges[:-1]) / 2)[codes])
    np.testing.assert_array_equal(ordinal.data.codes, ordinal.table - 1)


def test_classes_have_the_true_sizes_and_moments():
    sim = simulate.ordinal_mixture(50_000, 3, None, 2, weights=[1, 4], correlation=0.5, random_seed=0)
    assert np.bincount(sim.classes).tolist() == [40_000, 10_000]
    for k, rows in sim.table.groupby(sim.classes):
        np.testing.assert_allclose(rows.mean(), sim.truth.means[k], atol=0.02)
        np.testing.assert_allclose(rows.cov(), sim.truth.covariances[k], atol=0.015)


def test_random_class_sizes_are_binomial():
    draws = (
        simulate.ordinal_mixture(100, 2, None, 2, random_classes=True, random_seed=s) for s in range(200)
    )
    assert np.std([sim.classes.sum() for sim in draws]) == pytest.approx(5, abs=1)


def test_fixed_thresholds_span_the_population_quantiles():
    truth = simulate.ordinal_mixture(50, 3, 4, fixed_thresholds=True).truth
    step = truth.thresholds[:, 1] - truth.thresholds[:, 0]
    for end, share in ((truth.thresholds[:, 0] - step, 0.01), (truth.thresholds[:, -1] + step, 0.99)):
        np.testing.assert_allclose(truth.weights @ norm.cdf(end, truth.means, 0.5), share)


def test_standardized_truth_describes_skewed_incomplete_answers():
    sim = simulate.ordinal_mixture(40_000, 4, weights=[3, 2, 1], skew=1, missing=0.2, random_seed=0)
    truth = sim.truth.standardized()
    np.testing.assert_allclose(truth.weights @ truth.means, 0, atol=1e-12)
    np.testing.assert_allclose(truth.weights @ (truth.means**2 + truth.variances), 1)
    lowest = truth.weights @ norm.cdf(truth.thresholds[:, 0], truth.means, np.sqrt(truth.variances))
    np.testing.assert_allclose((sim.table == 1).sum() / sim.table.count(), lowest, atol=0.012)
    assert lowest.min() > 0.45
    assert sim.table.isna().to_numpy().mean() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("n_categories", [3, None])
def test_true_class_probabilities_are_calibrated(n_categories):
    options = {"weights": [3, 1], "correlation": 0.3, "missing": 0.3, "random_seed": 0}
    sim = simulate.ordinal_mixture(20_000, 3, n_categories, 2, 1.0, **options)
    stated = sim.class_probabilities()[:, 1]
    bins = pd.DataFrame({"stated": stated, "true": sim.classes}).groupby(pd.qcut(stated, 4)).mean()
    np.testing.assert_allclose(bins["stated"], bins["true"], atol=0.025)
    assert np.ptp(bins["stated"].to_numpy()) > 0.4


def test_unchosen_categories_are_declared():
    assert simulate.ordinal_mixture(8, 2, 12, random_seed=0).data.n_categories.tolist() == [12, 12]


@pytest.mark.parametrize(
    "option",
    [
        {"n_persons": 10**12},
        {"n_items": 2.5},
        {"n_categories": 1},
        {"kl": float("nan")},
        {"weights": [1, 1]},
        {"weights": ["a", "b", "c"]},
        {"correlation": -0.5},
        {"skew": 50},
        {"missing": 20},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        simulate.ordinal_mixture(**option)


@pytest.mark.parametrize(("trait", "skewness"), [("normal", 0.0), ("skewed", 1.41), ("floor", 1.29)])
def test_a_trait_keeps_its_loadings_whatever_its_shape(trait, skewness):
    simulation = simulate.ordinal_mixture(100_000, 6, None, 1, factors=1, trait=trait, random_seed=0)
    values, loadings = simulation.table.to_numpy(), simulation.truth.factor_loadings[:, 0]
    np.testing.assert_allclose(np.cov(values.T), simulation.truth.covariances[0], atol=0.005)
    third_moment = (values - values.mean(axis=0))[:, :3].prod(axis=1).mean()
    assert third_moment / loadings[:3].prod() == pytest.approx(skewness, abs=0.1)


def test_a_style_draws_persons_to_the_ends_and_leaves_other_draws_alone():
    plain, styled = (
        simulate.ordinal_mixture(2000, response_style=size, random_seed=0) for size in (0.0, 0.5)
    )
    assert np.corrcoef(styled.table.isin([1, 5]).mean(axis=1), styled.styles)[0, 1] > 0.6
    assert plain.styles is None and (plain.classes == styled.classes).all()
    assert ((plain.table - 3) * (styled.table - 3) >= 0).all(axis=None)
