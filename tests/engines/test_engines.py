import itertools

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bayes_ordmix.core.correlations import Dense
from bayes_ordmix.core.mixture import Mixture
from bayes_ordmix.core.patterns import NO_COVARIATES, Patterns
from bayes_ordmix.core.standard import Standard
from bayes_ordmix.core.structure import Structure
from bayes_ordmix.engines import choose_engine
from bayes_ordmix.engines.boxes import box_log_probabilities
from bayes_ordmix.kernels.normal import FAR

CUTS = np.array([[-FAR, -4.6, -1.1, 0.2, 0.25, 2.4, FAR], [-FAR, -2.0, -0.3, 0.9, 3.1, 5.0, FAR]])


def exact_rectangle(a, b, c, d, rho):
    """Log probability by mpmath, split where the integrand turns."""
    with mpmath.workdps(25):
        sd = mpmath.sqrt(1 - mpmath.mpf(rho) ** 2)

        def section(x):
            low, high = (c - rho * x) / sd, (d - rho * x) / sd
            if low + high > 0:
                low, high = -high, -low
            return mpmath.npdf(x) * (mpmath.ncdf(high) - mpmath.ncdf(low))

        a, b = max(a, -14), min(b, 14)
        turns = [x for x in (c / rho, d / rho) if a < x < b]
        points = sorted([a, b, *turns])
        scale = max(section(mpmath.mpf(x)) for x in [*points, *np.linspace(a, b, 9)])
        return float(mpmath.log(mpmath.quad(lambda x: section(x) / scale, points)) + mpmath.log(scale))


def random_problem(seed, correlation=0.4, n_components=2, size=5, persons=40, missing=0.15, covariates=False):
    rng = np.random.default_rng(seed)
    n_categories = rng.integers(2, 6, size)
    cuts = [np.cumsum(rng.uniform(0.3, 0.9, count - 1)) - 1 for count in n_categories]
    latent = rng.multivariate_normal(np.zeros(size), correlation + (1 - correlation) * np.eye(size), persons)
    codes = np.column_stack([np.searchsorted(*pair) for pair in zip(cuts, latent.T, strict=True)])
    codes[rng.random(codes.shape) < missing] = -1
    pairs = correlation + rng.uniform(
        -0.02, 0.02, (n_components, size * (size - 1) // 2 if correlation else 0)
    )
    weights = rng.dirichlet(np.full(n_components, 4), persons if covariates else 1)
    means, sds = rng.normal(0, 0.3, (n_components, size)), rng.uniform(0.8, 1.2, (n_components, size))
    fields = weights[0], means, sds, Dense(pairs), np.concatenate(cuts), None, np.log(weights)
    return codes, rng.uniform(1, 3, persons), Mixture(n_categories - 1, *fields)


def two_items(rho):
    fields = np.zeros((1, 2)), np.ones((1, 2)), Dense(np.array([[rho]])), CUTS[:, 1:-1].ravel()
    return Mixture(np.array([5, 5]), np.ones(1), *fields, None, np.zeros((1, 1)))


def build(kind, codes, frequencies, at, sweeps=8, single=False):
    correlations = "varying" if at.correlations.pairs.size else "zero"
    structure = Structure(tuple(at.n_cuts + 1), 1, len(at.means), correlations, "varying", 0, 0)
    patterns = Patterns(codes.astype(np.int8), NO_COVARIATES, frequencies, np.zeros(0, int))
    return choose_engine(kind, patterns, structure).with_effort(sweeps, single)


def arrays(slopes):
    return slopes.log_weights, slopes.means, slopes.log_sds, slopes.thresholds, slopes.correlations.pairs


def assert_slopes_match_differences(engine, at, tolerance):
    fields = at.log_weights, at.means, at.sds, at.thresholds, at.correlations.pairs
    for values, found in zip(fields, arrays(engine.total(at)[1]), strict=True):
        for index in np.ndindex(values.shape):
            start, ends = values[index], []
            for step in (1e-6, -1e-6):
                values[index] = start * np.exp(step) if values is at.sds else start + step
                ends.append(engine.total(at)[0])
            values[index] = start
            expected = (ends[0] - ends[1]) / 2e-6
            assert found.reshape(values.shape)[index] == pytest.approx(expected, rel=tolerance, abs=tolerance)


@given(st.integers(0, 999), st.sampled_from([0.2, 0.6, 0.9]), st.integers(2, 14))
def test_single_precision_agrees_with_double(seed, correlation, size):
    codes, frequencies, at = random_problem(seed, correlation, size=size, persons=70)
    single, double = (build("full", codes, frequencies, at, 3, single) for single in (True, False))
    np.testing.assert_allclose(single.terms(at), double.terms(at), atol=1e-3)
    for rough, fine in zip(arrays(single.total(at)[1]), arrays(double.total(at)[1]), strict=True):
        np.testing.assert_allclose(rough, fine, atol=1e-3 * np.abs(fine).max())


@pytest.mark.parametrize("rho", [-0.999, -0.8, -0.46, 0.05, 0.3, 0.5, 0.93, 0.999])
def test_cells_match_mpmath_far_into_the_tails(rho):
    codes = np.array(list(itertools.product(range(6), repeat=2)))
    at = two_items(rho)
    found = build("pairwise", codes, np.ones(36), at).terms(at)
    expected = np.array([exact_rectangle(*CUTS[0, a : a + 2], *CUTS[1, b : b + 2], rho) for a, b in codes])
    np.testing.assert_allclose(np.exp(found), np.exp(expected), rtol=0, atol=1e-12)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-6)


@pytest.mark.parametrize("covariates", [False, True])
@pytest.mark.parametrize("correlation", [0.0, 0.4, 0.85])
@pytest.mark.parametrize("kind", ["pairwise", "full"])
def test_slopes_match_finite_differences(kind, correlation, covariates):
    codes, frequencies, at = random_problem(1, correlation, covariates=covariates)
    assert_slopes_match_differences(build(kind, codes, frequencies, at), at, 1e-4)


@pytest.mark.parametrize("kind", ["pairwise", "full"])
def test_opposite_extremes_on_highly_correlated_items_keep_value_and_slopes(kind):
    at = two_items(0.99)
    likelihood = build(kind, np.array([[0, 5]]), np.ones(1), at)
    expected = exact_rectangle(*CUTS[0, :2], *CUTS[1, 5:], 0.99)
    assert expected < -2000
    assert likelihood.total(at)[0] == pytest.approx(expected, abs=1e-3)
    assert_slopes_match_differences(likelihood, at, 1e-3)


@given(st.integers(0, 999), st.sampled_from(["pairwise", "full"]), st.sampled_from([0.0, 0.5]))
def test_patterns_add_up_to_the_total(seed, kind, correlation):
    codes, frequencies, at = random_problem(seed, correlation, n_components=3, size=7)
    likelihood = build(kind, codes, frequencies, at)
    value, slopes = likelihood.total(at)
    assert frequencies @ likelihood.terms(at) == pytest.approx(value)
    for summed, each in zip(arrays(slopes), arrays(likelihood.term_slopes(at)), strict=True):
        np.testing.assert_allclose(summed[0], np.tensordot(frequencies, each, 1), atol=1e-8)


@given(st.integers(0, 999))
def test_zero_correlations_give_the_product_of_margins(seed):
    codes, frequencies, at = random_problem(seed, correlation=0.0)
    cells = np.diff(special.ndtr(Standard.of(at).edges), axis=2)
    margins = np.where(codes < 0, 1.0, cells[:, np.arange(codes.shape[1]), codes])
    expected = np.log(np.exp(at.log_weights[0]) @ margins.prod(axis=2))
    np.testing.assert_allclose(build("full", codes, frequencies, at).terms(at), expected, atol=1e-10)


def test_a_lone_answer_counts_in_each_of_its_pairs():
    _, _, at = random_problem(0)
    codes = np.array([[1, -1, -1, -1, -1]])
    margin = np.exp(at.log_weights[0]) @ np.diff(special.ndtr(Standard.of(at).edges[:, 0, 1:3]))[:, 0]
    assert build("pairwise", codes, np.ones(1), at).total(at)[0] == pytest.approx(4 * np.log(margin))


@pytest.mark.parametrize("correlation", [0.3, 0.6, 0.85])
def test_corrected_boxes_match_the_one_factor_integral(correlation):
    cuts, size = np.array([0.6, 1.2, 1.7]), 9
    covariance = correlation + (1 - correlation) * np.eye(size)
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(size), covariance, 400)
    codes = np.searchsorted(cuts, latent)
    factor = np.linspace(-8, 8, 1601)
    bounds = (np.r_[-np.inf, cuts, np.inf][:, None] - correlation**0.5 * factor) / (1 - correlation) ** 0.5
    cells = np.diff(special.ndtr(bounds), axis=0)
    expected = np.log(cells[codes].prod(axis=1) @ stats.norm.pdf(factor) * 0.01)
    error = (
        box_log_probabilities(codes, [cuts] * size, np.zeros((1, size)), covariance[None])[:, 0] - expected
    )
    assert abs(error.mean()) < 0.002
    assert np.abs(error).max() < 0.03


def test_accurate_slopes_match_the_exact_bivariate_ones():
    codes, frequencies, at = random_problem(3, correlation=0.85, size=2, persons=200)
    found = build("full", codes, 30 * frequencies, at).correction(at, None).slopes()
    expected = build("pairwise", codes, 30 * frequencies, at).total(at)[1]
    for ours, exact in zip(arrays(found)[1:], arrays(expected)[1:], strict=True):
        np.testing.assert_allclose(ours, exact, rtol=0.01, atol=8)
    np.testing.assert_allclose(found.log_weights, expected.log_weights, rtol=0.001)
