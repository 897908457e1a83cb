"""A fit calls itself converged only if another seed would give the same classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import bayes_ordmix as bo
from bayes_ordmix.api import fitting
from bayes_ordmix.api.fit import BayesianFit
from bayes_ordmix.inference import multistart
from bayes_ordmix.inference.rivals import Rival
from bayes_ordmix.inference.solutions import Search
from bayes_ordmix.kernels.partitions import rand_index

INDEPENDENT = {"response_style": False, "correlations": "zero", "variances": "equal"}


def two_splits(second_gap=2.5, n_items=3):
    """Two independent binary traits. With equal gaps, swapping the halves of the scale changes nothing."""
    rng = np.random.default_rng(0)
    traits = rng.integers(2, size=(300, 2)).repeat(n_items, axis=1) - 0.5
    latent = rng.normal(size=traits.shape) + traits * np.repeat([2.5, second_gap], n_items)
    codes = np.digitize(latent, [-1, 0, 1])
    return pd.DataFrame(np.vstack([codes, np.roll(codes, n_items * (second_gap == 2.5), axis=1)]))


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_a_mode_of_the_same_height_with_other_classes_is_named(quick, likelihood):
    with pytest.warns(bo.ConvergenceWarning, match=r"rival solutions.*shares 0\.5\d, 0\.\d\d.*index -?0\.0"):
        fit = bo.LatentGMM(two_splits(), 2, **INDEPENDENT, likelihood=likelihood).fit(**quick)
    assert "rival solutions" in fit.diagnostics.problem_names
    assert fit.diagnostics.rival_gap == pytest.approx(0, abs=0.05)
    assert fit.diagnostics.n_starts_at_best < fit.diagnostics.n_starts


def test_a_rival_with_little_mass_does_not_fail_a_fit(quick):
    fit = bo.LatentGMM(two_splits(second_gap=2.0), 2, **INDEPENDENT).fit(**quick)
    assert fit.converged
    assert np.abs(fit.latent_means()["mean"].loc[0]).to_numpy().argmax() < 3


def test_chains_that_start_at_rivals_show_that_they_do_not_mix_and_stop_at_once():
    with pytest.warns(bo.ConvergenceWarning, match="rival solutions.*R-hat"):
        fit = bo.LatentGMM(two_splits(), 2, **INDEPENDENT).fit(random_seed=0, progressbar=False)
    assert fit.diagnostics.r_hat > 1.2
    assert fit.posterior.sizes["draw"] == 600
    assert fit.idata["sample_stats"].attrs["thinning"] == 1


@pytest.mark.parametrize(
    ("method", "distance", "converged"), [("nuts", 2, True), ("nuts", 10, False), ("laplace", 2, False)]
)
def test_a_rival_passes_only_if_every_chain_visits_it(nuts_fit, method, distance, converged):
    location = nuts_fit._outcome.location
    rival = Rival(0.5, 0.8, np.array([0.6, 0.4]), distance * np.eye(len(location.mode.free))[0])
    fit = BayesianFit._of(
        fitting.fit(nuts_fit.model, fitting.Settings(method), 0, 1, False, replace(location, others=[rival]))
    )
    assert fit.diagnostics.problem_names == ([] if converged else ["rival solutions"])


@pytest.mark.parametrize("options", [{}, INDEPENDENT])
def test_six_classes_on_two_do_not_pass(quick, options):
    data = bo.simulate.ordinal_mixture(200, 6, 5, 2, 6.0, weights=[2, 1], random_seed=0).data
    with pytest.warns(bo.ConvergenceWarning):
        assert not bo.LatentGMM(data, 6, **options).fit(**quick).converged


def test_a_solution_found_once_fails_the_fit(two_classes, quick, monkeypatch):
    def found_once(*arguments):
        found = multistart.search(*arguments)
        return Search([replace(found.solutions[0], starts=frozenset([0]))], found.n_starts)

    monkeypatch.setattr("bayes_ordmix.inference.location.search", found_once)
    with pytest.warns(bo.ConvergenceWarning, match="only 1 of 8 starts"):
        bo.LatentGMM(two_classes.data, 2, **INDEPENDENT).fit(**quick)


def test_one_start_is_joined_by_more_and_finds_all_classes(quick):
    simulation = bo.simulate.ordinal_mixture(800, 10, 5, 6, 12.0, random_seed=0)
    fit = bo.LatentGMM(simulation.data, 6, **INDEPENDENT).fit(**quick, starts=1)
    assert fit.converged
    assert fit.diagnostics.n_starts_at_best >= 3
    assert adjusted_rand_score(simulation.classes, fit.predict()) > 0.85


def test_loading_or_predicting_from_an_untrusted_fit_warns(quick, tmp_path, nuts_fit):
    with pytest.warns(bo.ConvergenceWarning):
        fit = bo.LatentGMM(two_splits(), 2, **INDEPENDENT).fit(**quick, draws=10)
    fit.save(tmp_path / "fit.nc")
    for use in (fit.predict, fit.predict_proba, lambda: bo.load(tmp_path / "fit.nc")):
        with pytest.warns(bo.ConvergenceWarning, match="Do not trust this fit: rival") as caught:
            use()
        assert [warning.filename for warning in caught] == [__file__]


@given(st.integers(0, 999))
def test_the_rand_index_of_patterns_is_that_of_their_persons(seed):
    rng = np.random.default_rng(seed)
    first, second, counts = rng.integers(4, size=(3, 30))
    expected = adjusted_rand_score(first.repeat(counts), second.repeat(counts))
    assert rand_index(first, second, counts.astype(float)) == pytest.approx(expected)
