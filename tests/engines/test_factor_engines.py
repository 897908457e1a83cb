"""The factor kernels and the response style, against brute-force quadrature."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, ndtr

import bayes_ordmix as bo
from bayes_ordmix.core.correlations import Factored
from bayes_ordmix.core.mixture import Mixture
from bayes_ordmix.core.patterns import NO_COVARIATES, Patterns
from bayes_ordmix.core.structure import Structure
from bayes_ordmix.engines import boxes, choose_engine

CUTS = np.array([-1.2, -0.1, 0.9])


def problem(seed, n_factors, n_items, style):
    rng = np.random.default_rng(seed)
    loadings = rng.uniform(-0.85, 0.85, (2, n_items, n_factors)) / np.sqrt(n_factors)
    means, sds = rng.normal(0, 0.4, (2, n_items)), rng.uniform(0.8, 1.2, (2, n_items))
    form, weights = Factored(loadings, np.zeros((2, 0)), np.zeros(0)), np.array([0.7, 0.3])
    fields = weights, means, sds, form, np.tile(CUTS, n_items), None, np.log(weights)[None], style
    patterns = Patterns(
        rng.integers(-1, 4, (12, n_items)).astype(np.int8), NO_COVARIATES, np.ones(12), np.zeros(0)
    )
    structure = Structure(
        (4,) * n_items, 1, 2, "varying", "varying", n_items, 1, n_factors=n_factors, styled=style is not None
    )
    return Mixture(np.full(n_items, 3), *fields), choose_engine("full", patterns, structure)


def on_a_grid(mixture, codes):
    """Sum over a fine grid of the factors, and over Gauss and Hermite's three nodes of any style."""
    loadings = mixture.correlations.loadings
    grid = np.array(list(product(np.linspace(-7, 7, 141), repeat=loadings.shape[2])))
    masses = np.exp(-0.5 * (grid**2).sum(axis=1))
    stretch, shift = (0, 0) if mixture.style is None else mixture.style
    total = 0.0
    for k, (style, share) in product(range(2), zip(*np.polynomial.hermite_e.hermegauss(3), strict=True)):
        cuts = (
            CUTS.mean()
            + (CUTS - CUTS.mean()) * np.exp(-stretch * style)
            - shift * style * mixture.sds[k, :, None]
        )
        edges = (cuts - mixture.means[k, :, None]) / mixture.sds[k, :, None]
        below = ndtr(
            (edges - (grid @ loadings[k].T)[..., None]) / np.sqrt(1 - (loadings[k] ** 2).sum(1))[:, None]
        )
        cells = np.pad(
            np.diff(below, axis=2, prepend=0, append=1), ((0, 0), (0, 0), (0, 1)), constant_values=1
        )
        total += mixture.weights[k] * share * masses @ cells[:, np.arange(codes.shape[1]), codes].prod(axis=2)
    return np.log(total / masses.sum() / np.sqrt(2 * np.pi))


@given(st.integers(0, 10_000), st.integers(3, 30), st.sampled_from([None, (0.5, 0.2)]))
def test_one_factor_is_exact(seed, n_items, style):
    mixture, engine = problem(seed, 1, n_items, style and np.array(style))
    np.testing.assert_allclose(engine.terms(mixture), on_a_grid(mixture, engine.patterns.codes), atol=2e-4)


@pytest.mark.parametrize(("seed", "style"), [(0, None), (1, None), (2, np.array([0.4, -0.2]))])
def test_two_factors_are_close_and_closer_once_corrected(seed, style):
    mixture, engine = problem(seed, 2, 8, style)
    exact = on_a_grid(mixture, engine.patterns.codes)
    np.testing.assert_allclose(engine.terms(mixture), exact, atol=0.02)
    np.testing.assert_allclose(engine.correction(mixture, 1).classify()[0], exact, atol=0.005)


@pytest.mark.parametrize(("correlation", "spared"), [(0.1, True), (0.9, False)])
def test_a_huge_sample_is_spared_the_correction_only_where_that_hardly_varies(
    correlation, spared, monkeypatch
):
    simulation = bo.simulate.ordinal_mixture(600, 12, 3, 2, 8.0, correlation=correlation, random_seed=0)
    truth = simulation.truth
    given = simulation.data.codes, list(truth.thresholds), truth.means, truth.covariances
    exact = logsumexp(boxes.box_log_probabilities(*given) + np.log(truth.weights), axis=1)
    assert boxes.Boxes(*given).mixed(truth.weights, 1) == pytest.approx(exact, abs=2e-4)

    monkeypatch.setattr(boxes, "_HUGE", 100)
    monkeypatch.setattr(boxes, "_PILOT", 50)
    quick, rough = (boxes.Boxes(*given).mixed(truth.weights, 1, corrected) for corrected in (True, False))
    assert (np.ptp(quick - rough) < 1e-9) == spared
    assert np.std(quick - exact) < 0.005
