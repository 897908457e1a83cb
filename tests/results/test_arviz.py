"""ArviZ's own functions, on every kind of fit."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix.scoring import leave_one_out

SIMPLE = {"correlations": "zero", "variances": "equal"}


def table(persons=800, **options):
    return bo.simulate.ordinal_mixture(
        persons,
        4,
        4,
        2,
        8.0,
        weights=[7, 3],
        random_classes=True,
        fixed_thresholds=True,
        random_seed=1,
        **options,
    ).table


MODELS = {
    "gaps": lambda: bo.LatentGMM(
        table(missing=0.1).rename(columns={"item1": "responses", "item2": "a/b"}), 2, **SIMPLE
    ),
    "pairwise": lambda: bo.LatentGMM(table(3000), 2, likelihood="pairwise", **SIMPLE),
    "survey": lambda: bo.LatentGMM(bo.OrdinalData(table(), weights=np.linspace(1, 3, 800)), 2, **SIMPLE),
    "thinned": lambda: bo.LatentGMM(table() - 3, 2, **SIMPLE),
    "three-way": lambda: bo.ThreeWayGMM(
        bo.simulate.three_way_mixture(400, 2, 2, 4, 2, 1, 1, random_seed=1).data, 1
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_sensitivity_and_predictive_checks(kind, quick, monkeypatch):
    if kind == "thinned":
        monkeypatch.setattr(leave_one_out, "MOST_STORED_SCORES", 30_000)
    fit = MODELS[kind]().fit(**quick)
    checks = fit.sample_posterior_predictive(random_seed=0)
    sensitivity = az.psense_summary(checks).filter(regex="^thresholds", axis=0)
    assert sensitivity["prior"].max() < 0.05 < sensitivity["likelihood"].median()

    pit = az.loo_pit(checks)
    assert len(pit.data_vars) == len(fit.data.variables)
    for values, codes in zip(pit.data_vars.values(), fit.data.codes.T, strict=True):
        assert values.size == (codes >= 0).sum()
        assert stats.kstest(values, "uniform").pvalue > 1e-3
    az.plot_ppc_rootogram(checks)
    az.plot_ppc_pava(checks, var_names=[list(pit.data_vars)[-1]], data_type="ordinal")
    assert len(plt.get_fignums()) >= 2
    plt.close("all")


def test_power_scaling_sees_the_calibrated_likelihood_and_a_strong_prior():
    model = bo.LatentGMM(table(3000), 2, likelihood="pairwise", priors={"weights": 0.03}, **SIMPLE)
    fit = model.fit(random_seed=0, progressbar=False)
    total = sum(
        terms.sum([dim for dim in terms.dims if dim == "person"])
        for terms in fit.idata.log_likelihood.values()
    )
    priors = sum(fit.idata.log_prior.values())
    # The variance of a normal posterior's log density is half its dimension.
    assert float((total + priors).var()) == pytest.approx(model.n_parameters / 2, rel=0.3)
    assert (
        az.psense_summary(fit.sample_posterior_predictive(), var_names=["weights"])["diagnosis"]
        .str.contains("conflict")
        .all()
    )
