"""Scores, their errors, folds and the choice of K under a survey design."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_ordmix as bo
from bayes_ordmix.scoring.elpd import standard_error
from bayes_ordmix.scoring.folds import deal, remainder

pytestmark = pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
INDEPENDENT = {"correlations": "zero", "variances": "equal"}


def noise(seed, clustered=False):
    """One class: with weights as uneven as a national survey's, or in 12 clusters that differ."""
    rng = np.random.default_rng(seed)
    latent, cluster = rng.normal(size=(500, 6)), rng.integers(12, size=500)
    design = {"cluster": cluster} if clustered else {"weights": rng.lognormal(0, 1, 500)}
    latent += clustered * rng.normal(0, 0.5, (12, 6))[cluster]
    return bo.OrdinalData(np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]), **design)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_design_invents_no_classes(quick, clustered):
    chosen = [
        bo.select(noise(seed, clustered), range(1, 5), correlations="zero", **quick).best.n_components
        for seed in range(6)
    ]
    assert chosen == [1] * 6


@pytest.mark.parametrize("clustered", [False, True])
def test_loo_agrees_with_folds_on_surplus_classes(quick, clustered):
    excesses = []
    for seed in range(4):
        fits = {
            k: bo.LatentGMM(noise(seed, clustered), k, **INDEPENDENT).fit(**quick, draws=25) for k in (1, 4)
        }
        by_loo, by_folds = (
            getattr(fits[4], how)().elpd - getattr(fits[1], how)().elpd for how in ("loo", "kfold")
        )
        excesses.append((by_loo - by_folds) / bo.compare(fits)["dse"].max())
    assert abs(np.mean(excesses)) < 1


def test_copies_of_a_person_in_one_cluster_add_nothing_to_scores_or_errors(two_classes, quick):
    copies = bo.OrdinalData(
        pd.concat([two_classes.table] * 4).rename_axis("home").reset_index(), cluster="home"
    )
    for fit in (
        lambda data: bo.LatentGMM(data, 1).fit(**quick),
        lambda data: bo.EMBaseline(data, 1).fit(random_seed=0),
    ):
        once, fourfold = fit(two_classes.data).loo(), fit(copies).loo()
        assert fourfold.p / 4 == pytest.approx(once.p, rel=0.3)
        assert fourfold.se / 4 == pytest.approx(once.se, rel=0.03)


def test_the_error_of_a_weighted_score_is_its_spread_over_surveys():
    rng = np.random.default_rng(0)
    totals, errors, strata, cluster = [], [], np.arange(400) // 100, np.arange(400) // 10
    for _ in range(300):
        data = bo.OrdinalData(
            np.arange(400)[:, None] % 2, weights=rng.lognormal(0, 0.7, 400), cluster=cluster, strata=strata
        )
        scores = -9 + rng.normal(size=400) + rng.normal(0, 0.5, 40)[cluster] + 0.3 * strata
        totals.append(data.weights @ scores)
        errors.append(standard_error(data, scores))
    assert np.mean(errors) == pytest.approx(np.std(totals), rel=0.12)


@given(st.integers(0, 999), st.integers(2, 8), st.booleans())
def test_folds_hold_everyone_out_once_and_keep_clusters_whole_and_strata_full(seed, n_folds, clustered):
    rng = np.random.default_rng(seed)
    cluster, counts = np.arange(48) // 4, rng.integers(1, 4, 48)
    design = {"strata": cluster // 2} | ({"cluster": cluster} if clustered else {})
    data = bo.OrdinalData(np.arange(48)[:, None] % 2, counts=counts, **design)
    folds = deal(data, n_folds, rng)
    assert sum(np.bincount(fold.rows, fold.held, 48) for fold in folds).tolist() == counts.tolist()
    for fold in folds:
        left = remainder(data, fold)
        if clustered:
            assert not left.counts[np.isin(cluster, cluster[fold.rows])].any()
        units = (left.counts > 0) / 4 if clustered else left.counts
        expected = np.full(6, 2) if clustered else np.bincount(data.strata, counts)
        np.testing.assert_allclose(np.bincount(data.strata, units * left.factors), expected)


def test_a_constant_cluster_is_refused_and_one_clusters_persons_are_its_sample(two_classes, quick):
    with pytest.raises(bo.InputError, match="One cluster"):
        bo.OrdinalData(two_classes.table, cluster=np.ones(600))
    half = np.arange(600) < 300
    parts = bo.OrdinalData(two_classes.table, cluster=half).take(half), two_classes.data.take(half)
    sds = [bo.LatentGMM(part, 1).fit(**quick).summary(["thresholds"])["sd"] for part in parts]
    np.testing.assert_allclose(sds[0], sds[1], rtol=0.15)


def test_fits_with_other_clusters_are_not_compared(two_classes, quick):
    clustered = bo.OrdinalData(two_classes.table, cluster=np.arange(600) % 9)
    fits = [bo.LatentGMM(data, 1).fit(**quick, draws=10) for data in (two_classes.data, clustered)]
    with pytest.raises(bo.InputError, match="different clusters"):
        bo.compare(dict(enumerate(fits)))


def test_reported_log_likelihoods_count_every_person(quick):
    data = noise(0)
    model = bo.LatentGMM(data, 1, correlations="zero")
    totals = [np.bincount(column, data.weights) for column in data.codes.T]
    expected = sum(each @ np.log(each / 500) for each in totals)
    assert model.maximum_log_likelihood(starts=1, random_seed=0) == pytest.approx(expected, abs=0.01)
    assert model.fit(**quick).diagnostics.log_likelihood == pytest.approx(expected, abs=0.5)


@pytest.mark.reference_data
def test_noise_with_real_weights_has_one_class(shared, quick):
    data = bo.read(shared / "inputs" / "noise_with_weights.csv", weights="w")
    assert bo.select(data, **quick).best.n_components == 1
    for options in ({}, INDEPENDENT):
        assert bo.compare({k: bo.LatentGMM(data, k, **options).fit(**quick) for k in (1, 4)}).index[0] == 1
