from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from bayes_ordmix.model.free_blocks import count_parameters
from bayes_ordmix.model.layout import Layout
from bayes_ordmix.model.priors import Priors
from bayes_ordmix.model.sample import Sample
from bayes_ordmix.model.structure import CORRELATIONS, VARIANCES, Structure
from bayes_ordmix.model.target import Target, make_likelihood

SIZES = (2, 3, 5, 4)
structures = st.builds(
    Structure,
    st.just(SIZES),
    st.integers(2, 3),
    st.integers(2, 4),
    st.sampled_from(CORRELATIONS),
    st.sampled_from(VARIANCES),
    st.integers(1, 2),
    st.integers(1, 2),
    st.booleans(),
)


def target_of(structure, likelihood, n_covariates, rng):
    codes = rng.integers(-1, np.tile(SIZES, structure.n_occasions), (30, structure.n_variables)).astype(
        np.int8
    )
    sample = Sample.gather(codes, rng.normal(size=(30, n_covariates)), rng.uniform(0.5, 2, 30))
    terms = make_likelihood(likelihood, sample, structure)
    terms.sweeps = 8
    return Target(Layout(structure, Priors(), n_covariates), sample, terms)


@given(
    structures, st.sampled_from(["full", "pairwise"]), st.integers(0, 2), st.booleans(), st.integers(0, 99)
)
def test_gradient_matches_finite_differences(structure, likelihood, n_covariates, sampled, seed):
    rng = np.random.default_rng(seed)
    target = replace(target_of(structure, likelihood, n_covariates, rng), sampled=sampled)
    free = rng.normal(0, 0.2, target.layout.size)
    expected = [(target(free + step)[0] - target(free - step)[0]) / 2e-4 for step in 1e-4 * np.eye(len(free))]
    np.testing.assert_allclose(target(free)[1], expected, rtol=1e-4, atol=2e-3)


@given(structures, st.integers(0, 99))
def test_the_sampled_prior_is_sorted_normal_thresholds_with_their_jacobian(structure, seed):
    layout, rng = Layout(structure, Priors(thresholds=1.3)), np.random.default_rng(seed)
    real, first = np.arange(4) < np.array(SIZES)[:, None] - 1, layout.size - layout.n_thresholds

    def expected(free):
        state = layout.forward(free)[1]
        spread = 1.3 * np.sqrt(state.means.var(axis=0) + (state.sds**2).mean(axis=0))
        densities = stats.norm.logpdf(state.thresholds.T, state.means.mean(axis=0), spread).T[real]
        jacobian = [
            (layout.forward(free + step)[1].thresholds - layout.forward(free - step)[1].thresholds)[real]
            for step in 1e-5 * np.eye(layout.size)[first:]
        ]
        return densities.sum() + np.linalg.slogdet(jacobian)[1] - 0.5 * layout.precision @ free**2

    points = rng.normal(0, 0.4, (3, layout.size))
    assert np.ptp([layout.log_prior(free, sampled=True)[0] - expected(free) for free in points]) < 1e-4


def test_prior_draws_have_sorted_normal_thresholds_whatever_the_weights():
    layout = Layout(Structure(SIZES, 1, 3, "zero", "varying", 4, 1), Priors(weights=2.0))
    rng = np.random.default_rng(0)
    draws = np.array([layout.standard_thresholds(layout.draw_prior(rng))[2] for _ in range(500)])
    for rank, values in enumerate(draws.T, 1):
        assert stats.kstest(stats.norm.cdf(values), stats.beta(rank, 5 - rank).cdf).pvalue > 1e-3


@given(structures, st.integers(0, 99))
def test_relabelling_changes_neither_prior_nor_likelihood(structure, seed):
    rng = np.random.default_rng(seed)
    target = target_of(structure, "full", 1, rng)
    free = rng.normal(0, 0.3, target.layout.size)
    moved = target.layout.permute(free, np.roll(np.arange(structure.n_components), 1))
    assert not np.allclose(moved, free)
    assert target(moved)[0] == pytest.approx(target(free)[0], abs=1e-7)


@given(structures, st.integers(0, 99))
def test_a_new_chart_describes_the_same_mixture(structure, seed):
    layout = Layout(structure, Priors())
    free = layout.draw_prior(np.random.default_rng(seed))
    recentred, moved = layout.recentred(free)
    for before, after in zip(layout.forward(free)[0], recentred.forward(moved)[0], strict=True):
        np.testing.assert_allclose(after, before, atol=1e-6)


@given(structures, st.integers(0, 99))
def test_thresholds_give_each_item_the_margins_of_its_probits(structure, seed):
    layout = Layout(structure, Priors())
    free = layout.draw_prior(np.random.default_rng(seed))
    at = layout.forward(free)[0]
    cumulative = stats.norm.cdf(at.edges).reshape(
        structure.n_components, structure.n_occasions, len(SIZES), -1
    )
    margins = np.einsum("k,ktic->ic", np.exp(at.log_weights[0]), cumulative) / structure.n_occasions
    for item, raw in enumerate(np.split(free[-layout.n_thresholds :], np.cumsum(np.array(SIZES) - 1)[:-1])):
        probits = np.cumsum(np.r_[raw[0], np.exp(raw[1:])])
        np.testing.assert_allclose(margins[item, 1 : SIZES[item]], stats.norm.cdf(probits), atol=1e-9)


@pytest.mark.parametrize(
    ("correlations", "variances", "expected"),
    [("zero", "equal", 20), ("zero", "varying", 26), ("equal", "equal", 26), ("varying", "varying", 44)],
)
def test_parameter_counts(correlations, variances, expected):
    """10 thresholds, 2 weights and 8 means; 6 SDs, as the binary item has none; 6 correlations a matrix."""
    assert count_parameters(Structure(SIZES, 1, 3, correlations, variances, 4, 1)) == expected


@given(st.integers(2, 4), st.integers(1, 3), st.integers(1, 3))
def test_tucker_means_have_the_dimension_of_their_manifold(n_components, item_rank, occasion_rank):
    assume(
        item_rank <= occasion_rank * (n_components - 1) and occasion_rank <= item_rank * (n_components - 1)
    )
    with_means, without = (
        count_parameters(Structure(SIZES, 3, n_components, "zero", "equal", *ranks))
        for ranks in ((item_rank, occasion_rank), (0, 0))
    )
    subspaces = item_rank * (len(SIZES) - item_rank) + occasion_rank * (3 - occasion_rank)
    assert with_means - without == subspaces + item_rank * occasion_rank * (n_components - 1)


@pytest.mark.parametrize(("n_items", "expected"), [(4, 0.2), (10, 0.2), (16, 0.075), (40, 0.05)])
def test_more_items_pool_their_correlations_more(n_items, expected):
    layout = Layout(Structure((3,) * n_items, 1, 2, "varying", "equal", n_items, 1), Priors())
    draws = np.array([layout.draw_prior(np.random.default_rng(seed)) for seed in range(200)])
    fisher = np.array([layout.expand(free)["item_fisher"] for free in draws])
    assert np.std(fisher[:, 0] - fisher[:, 1]) == pytest.approx(np.sqrt(2) * expected, rel=0.05)
