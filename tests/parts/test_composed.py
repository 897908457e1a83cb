from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from bayes_ordmix.core.patterns import Patterns
from bayes_ordmix.core.standard import Standard
from bayes_ordmix.core.structure import CORRELATIONS, VARIANCES, Structure
from bayes_ordmix.core.target import Target
from bayes_ordmix.engines import choose_engine
from bayes_ordmix.parts.assembly import assemble, count_parameters
from bayes_ordmix.parts.priors import Priors

SIZES = (2, 3, 5, 4)
plain_structures = st.builds(
    Structure,
    st.just(SIZES),
    st.integers(1, 3),
    st.integers(2, 4),
    st.sampled_from(CORRELATIONS),
    st.sampled_from(VARIANCES),
    st.integers(1, 2),
    st.integers(1, 2),
    st.booleans(),
)
FACTORS = ({}, {"n_factors": 1}, {"n_factors": 2}, {"n_factors": 2, "scales": ((0, 1, 2), (2, 3))})
structures = st.builds(
    lambda plain, factors, styled: replace(plain, **(factors if plain.correlated else {}), styled=styled),
    plain_structures,
    st.sampled_from(FACTORS),
    st.booleans(),
)


def target_of(structure, likelihood, n_covariates, rng):
    codes = rng.integers(-1, np.tile(SIZES, structure.n_occasions), (30, structure.n_variables)).astype(
        np.int8
    )
    data = SimpleNamespace(codes=codes, measurements=np.zeros((30, 0)), spans=np.zeros((30, 0, 3)))
    patterns = Patterns.gather(data, rng.normal(size=(30, n_covariates)), rng.uniform(0.5, 2, 30))
    engine = choose_engine(likelihood, patterns, structure).with_effort(8, single=False)
    return Target(assemble(structure, Priors(), n_covariates), engine)


@given(
    structures, st.sampled_from(["full", "pairwise"]), st.integers(0, 2), st.booleans(), st.integers(0, 99)
)
def test_gradient_matches_finite_differences(structure, likelihood, n_covariates, sampled, seed):
    rng = np.random.default_rng(seed)
    target = replace(target_of(structure, likelihood, n_covariates, rng), sampled=sampled)
    free = rng.normal(0, 0.2, target.parameterization.size)
    expected = [(target(free + step)[0] - target(free - step)[0]) / 2e-4 for step in 1e-4 * np.eye(len(free))]
    np.testing.assert_allclose(target(free)[1], expected, rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize("factors", FACTORS[1:])
@pytest.mark.parametrize("n_occasions", [1, 2])
def test_every_factor_engine_has_the_gradient_of_its_value(factors, n_occasions):
    structure = Structure(SIZES, n_occasions, 2, "varying", "varying", 1, 1, styled=True, **factors)
    test_gradient_matches_finite_differences.hypothesis.inner_test(structure, "full", 1, True, 0)
    test_the_patterns_gradients_add_up_to_the_likelihoods.hypothesis.inner_test(structure, "full", 1, 0)


@given(structures, st.sampled_from(["full", "pairwise"]), st.integers(0, 2), st.integers(0, 99))
def test_the_patterns_gradients_add_up_to_the_likelihoods(structure, likelihood, n_covariates, seed):
    rng = np.random.default_rng(seed)
    target = replace(target_of(structure, likelihood, n_covariates, rng), flat=True)
    free = rng.normal(0, 0.2, target.parameterization.size)
    each = np.vstack([gradients for _, gradients in target.pattern_gradients(free)])
    np.testing.assert_allclose(target.patterns.frequencies @ each, target(free)[1], atol=1e-7)


@given(structures, st.integers(0, 99))
def test_the_sampled_prior_is_sorted_normal_thresholds_with_their_jacobian(structure, seed):
    parameters, rng = assemble(structure, Priors(thresholds=1.3)), np.random.default_rng(seed)
    items = np.arange(len(SIZES)).repeat(np.array(SIZES) - 1)

    def expected(free):
        mixture = parameters.forward(free)[0]
        means, sds = (field.reshape(-1, len(SIZES)) for field in (mixture.means, mixture.sds))
        spread = 1.3 * np.sqrt(means.var(axis=0) + (sds**2).mean(axis=0))
        densities = stats.norm.logpdf(mixture.thresholds, means.mean(axis=0)[items], spread[items])
        jacobian = [
            parameters.forward(free + step)[0].thresholds - parameters.forward(free - step)[0].thresholds
            for step in 1e-5 * np.eye(parameters.size)[-len(items) :]
        ]
        return densities.sum() + np.linalg.slogdet(jacobian)[1] - 0.5 * parameters.precision @ free**2

    points = rng.normal(0, 0.4, (3, parameters.size))
    assert np.ptp([parameters.log_prior(free, sampled=True)[0] - expected(free) for free in points]) < 1e-4


def test_prior_draws_have_sorted_normal_thresholds_whatever_the_weights():
    parameters = assemble(Structure(SIZES, 1, 3, "zero", "varying", 4, 1), Priors(weights=2.0))
    rng = np.random.default_rng(0)
    draws = np.array([parameters.ordered_thresholds(parameters.draw_prior(rng))[3:7] for _ in range(500)])
    for rank, values in enumerate(draws.T, 1):
        assert stats.kstest(stats.norm.cdf(values), stats.beta(rank, 5 - rank).cdf).pvalue > 1e-3


@given(structures, st.integers(0, 99))
def test_relabelling_changes_neither_prior_nor_likelihood(structure, seed):
    rng = np.random.default_rng(seed)
    target = target_of(structure, "full", 1, rng)
    free = rng.normal(0, 0.3, target.parameterization.size)
    moved = target.parameterization.adopted(
        target.parameterization, free, np.roll(np.arange(structure.n_components), 1), None
    )
    assert not np.allclose(moved, free)
    assert target(moved)[0] == pytest.approx(target(free)[0], abs=1e-7)


@given(structures, st.integers(0, 99))
def test_a_new_chart_describes_the_same_mixture(structure, seed):
    parameters = assemble(structure, Priors())
    free = parameters.draw_prior(np.random.default_rng(seed))
    recentred, moved = parameters.recentred(free)
    for before, after in zip(
        Standard.of(parameters.forward(free)[0]), Standard.of(recentred.forward(moved)[0]), strict=True
    ):
        np.testing.assert_allclose(after, before, atol=1e-6)


@given(structures, st.integers(0, 99))
def test_thresholds_give_each_item_the_margins_of_its_probits(structure, seed):
    parameters = assemble(replace(structure, styled=False), Priors())
    free = parameters.draw_prior(np.random.default_rng(seed))
    at = Standard.of(parameters.forward(free)[0])
    cumulative = stats.norm.cdf(at.edges).reshape(
        structure.n_components, structure.n_occasions, len(SIZES), -1
    )
    margins = np.einsum("k,ktic->ic", np.exp(at.log_weights[0]), cumulative) / structure.n_occasions
    for item, raw in enumerate(np.split(free[parameters.places[-1]], np.cumsum(np.array(SIZES) - 1)[:-1])):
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
    parameters = assemble(Structure((3,) * n_items, 1, 2, "varying", "equal", n_items, 1), Priors())
    draws = np.array([parameters.draw_prior(np.random.default_rng(seed)) for seed in range(200)])
    fisher = np.array([parameters.expand(free)["item_fisher"] for free in draws])
    assert np.std(fisher[:, 0] - fisher[:, 1]) == pytest.approx(np.sqrt(2) * expected, rel=0.05)
