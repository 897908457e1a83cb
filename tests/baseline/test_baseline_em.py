"""The estimates, against SciPy, scikit-learn and mclust."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

import bayes_ordmix as bo
from bayes_ordmix.baseline.continuous import ContinuousData
from bayes_ordmix.baseline.em import EM, pack
from bayes_ordmix.baseline.families import FAMILIES
from bayes_ordmix.baseline.sample import tabulate
from bayes_ordmix.kernels.em import em_steps


def observed_log_likelihood(values, weights, means, covariances):
    total, seen = 0.0, ~np.isnan(values)
    for mask in np.unique(seen[seen.any(axis=1)], axis=0):
        rows = values[(seen == mask).all(axis=1)][:, mask]
        densities = [
            stats.multivariate_normal.logpdf(rows, mean[mask], covariance[np.ix_(mask, mask)])
            for mean, covariance in zip(means, covariances, strict=True)
        ]
        total += logsumexp(np.column_stack(densities) + np.log(weights), axis=1).sum()
    return total


@given(st.sampled_from(list(FAMILIES)), st.integers(1, 4), st.integers(1, 5), st.sampled_from([0, 0.3]))
def test_steps_climb_the_likelihood_that_scipy_computes(measure, name, k, p, missing):
    sample = tabulate(ContinuousData.from_table(measure(150, p, missing=missing)))[0]
    em = EM(sample, FAMILIES[name], k)
    spheres = np.tile(np.eye(p), (FAMILIES[name].n_matrices(k), 1, 1))
    point = pack(np.full(k, 1 / k), np.random.default_rng(k).normal(size=(k, p)), spheres)
    climb = []
    for _ in range(4):
        weights, means, covariances = em.unpack(point)
        truth = observed_log_likelihood(sample.values, weights, means, np.resize(covariances, (k, p, p)))
        point, log_likelihood, *_ = em.advance(point, 1)
        assert log_likelihood == pytest.approx(truth, rel=1e-10)
        climb.append(log_likelihood)
    assert (np.diff(climb) > -1e-9).all()
    assert len(em_steps.signatures) == 1


@pytest.mark.parametrize(
    ("name", "theirs"), {"VII": "spherical", "VVI": "diag", "EEE": "tied", "VVV": "full"}.items()
)
def test_matches_scikit_learn(measure, name, theirs):
    values = measure().to_numpy()
    fit = bo.EMBaseline(values, 2, name).fit(0)
    peer = GaussianMixture(2, covariance_type=theirs, tol=1e-12, reg_covar=0, max_iter=5000, random_state=0)
    order = np.argsort(-peer.fit(values).weights_)
    assert fit.log_likelihood == pytest.approx(peer.score(values) * len(values), abs=1e-4)
    assert fit.bic == pytest.approx(peer.bic(values), abs=1e-3)
    np.testing.assert_allclose(fit.means, peer.means_[order], atol=2e-3)
    np.testing.assert_allclose(fit.predict_proba(), peer.predict_proba(values)[:, order], atol=2e-3)
    np.testing.assert_allclose(fit.score_samples(), peer.score_samples(values), atol=5e-3)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with mclust")
def test_matches_mclust(answer, tmp_path):
    table = answer()
    table.to_csv(tmp_path / "answers.csv", index=False)
    script = f"""
    suppressMessages(library(mclust)); x <- read.csv("answers.csv")
    for (name in c{tuple(FAMILIES)}) for (k in 1:2) {{
      fit <- Mclust(x, k, name, control = emControl(tol = 1e-11), verbose = FALSE)
      cat(sprintf("%.6f", c(fit$loglik, fit$df, -fit$bic)), fill = TRUE)
    }}"""
    theirs = np.loadtxt(subprocess.check_output(["Rscript", "-e", script], cwd=tmp_path).splitlines())
    ours = bo.EMBaseline(table, [1, 2], list(FAMILIES), tolerance=1e-10).fit(0).bic_table
    np.testing.assert_allclose(ours[["log_likelihood", "n_parameters", "bic"]], theirs, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["VVI", "EEE", "VVV"])
def test_with_missing_values_no_optimiser_climbs_higher(measure, name):
    values = measure(300, 2, missing=0.25).to_numpy()
    fit = bo.EMBaseline(values, 2, name).fit(0)

    def loss(change):
        scale = np.eye(2) + change[5:].reshape(2, 2, 2) * (np.eye(2) if name == "VVI" else 1)
        scale = scale[[0, 0]] if name == "EEE" else scale
        weights = fit.weights * np.exp([change[0], 0])
        means, covariances = fit.means + change[1:5].reshape(2, 2), scale @ fit.covariances @ scale.mT
        return -observed_log_likelihood(values, weights / weights.sum(), means, covariances)

    assert -loss(np.zeros(13)) == pytest.approx(fit.log_likelihood, abs=1e-8)
    assert fit.score_samples().sum() == pytest.approx(fit.log_likelihood, abs=1e-8)
    assert len(em_steps.signatures) == 1
    assert -optimize.minimize(loss, np.zeros(13), tol=1e-2).fun < fit.log_likelihood + 1e-3


def test_bic_finds_the_groups_and_the_family(measure):
    fit = bo.EMBaseline(measure(8000), range(1, 5), ["EII", "EEE", "VVV"]).fit(0)
    assert (fit.covariance, fit.n_components) == ("VVV", 2)
    assert fit.bic == fit.bic_table["bic"].min()
    np.testing.assert_allclose(fit.weights, [0.65, 0.35], atol=0.03)
    np.testing.assert_allclose(fit.means, [[0, 0, 0], [2.5, -2, 2.5]], atol=0.1)


def test_the_seed_alone_decides_a_candidate(measure):
    table = measure(7000)
    one, two = (bo.EMBaseline(table, range(1, 6)).fit(3, cores=cores) for cores in (1, 2))
    assert one.bic_table.equals(two.bic_table)
    np.testing.assert_array_equal(one.covariances, two.covariances)
    assert bo.EMBaseline(table, [2, 5]).fit(3).bic_table["bic"][1] == one.bic_table["bic"][4]


def test_units_of_measurement_do_not_matter(measure):
    table, units = measure(), np.array([1e-6, 1.0, 1e6])
    plain, scaled = (bo.EMBaseline(t, 2, "VVV").fit(0) for t in (table, (table + 1000) * units))
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)
    np.testing.assert_allclose(scaled.means / units - 1000, plain.means, atol=2e-3)


@pytest.mark.parametrize("name", FAMILIES)
def test_regressions_on_earlier_occasions_reach_the_maximum_of_plain_em(measure, name):
    values = measure(400, 6, missing=0.03).to_numpy().copy()
    values[:150, 4:] = values[:60, 2:] = np.nan
    plain = tabulate(ContinuousData.from_table(values))[0]
    panel, family = replace(plain, n_occasions=3), FAMILIES[name]
    assert [len(cohort.centre) for cohort in panel.cohorts] == [2, 4, 6]
    spheres = np.tile(np.eye(6), (family.n_matrices(2), 1, 1))
    start = EM(plain, family, 2).advance(pack(np.full(2, 0.5), np.outer([-1, 1], np.ones(6)), spheres), 30)
    slow, quick = (EM(sample, family, 2).converge(start.point, 1e-10) for sample in (plain, panel))
    assert quick.point == pytest.approx(slow.point, abs=1e-4)
    weights, means, covariances = EM(panel, family, 2).unpack(quick.point)
    truth = observed_log_likelihood(panel.values, weights, means, np.resize(covariances, (2, 6, 6)))
    assert quick.log_likelihood == pytest.approx(truth, rel=1e-10)
