import subprocess
import sys
from dataclasses import replace

import arviz as az
import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_ordmix as bo
from bayes_ordmix.inference.location import locate
from bayes_ordmix.inference.reported import with_full_covariances
from bayes_ordmix.model import pymc_graph
from bayes_ordmix.progress import Progress

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def two_way(survey=False, covariates=False, n_components=2, persons=1500, **options):
    rng = np.random.default_rng(0)
    table = bo.simulate.ordinal_mixture(persons, 5, 4, 2, 6, weights=[0.3, 0.7], random_seed=1).table
    table["item1"] = table["item1"].clip(2, 3)  # a binary item among the others
    data = bo.OrdinalData(table, weights=rng.uniform(0.5, 2, len(table)) if survey else None)
    age = pd.DataFrame({"age": rng.normal(40, 9, len(table))}) if covariates else None
    return bo.LatentGMM(data, n_components, covariates=age, **options)


def three_way(n_components=2, **options):
    data = bo.simulate.three_way_mixture(600, 3, 2, 4, 2, 1, 1, weights=[0.3, 0.7], random_seed=1).data
    return bo.ThreeWayGMM(data, n_components, **options)


def located(model):
    return locate(model, np.random.default_rng(0), 1, Progress(False), 2)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (two_way, {"correlations": "zero", "variances": "equal", "likelihood": "pairwise"}),
        (two_way, {"survey": True, "covariates": True}),
        (two_way, {"n_components": 1, "covariates": True}),
        (three_way, {"item_rank": 1, "occasion_rank": 1, "likelihood": "pairwise"}),
        (three_way, {"item_rank": 2, "occasion_rank": 1, "intercept": False, "correlations": "equal"}),
        (three_way, {"n_components": 1, "correlations": "zero"}),
    ],
)
def test_graph_is_the_calibrated_target_and_reports_as_a_fit_does(interpreted, make, options):
    model = make(**options)
    location = located(model)
    graph, target, stretch = (
        pymc_graph.graph_at(model, location),
        replace(location.mode.target, sampled=True),
        location.stretch,
    )
    scales = np.concatenate([graph.rvs_to_transforms[rv].scale.ravel() for rv in graph.free_RVs])
    start, rng = graph.initial_point(), np.random.default_rng(1)
    np.testing.assert_allclose(np.concatenate([own.ravel() for own in start.values()]), 0, atol=1e-9)

    evaluate, constants = graph.compile_fn([graph.logp(), graph.dlogp()]), []
    for _ in range(3):
        point = {name: rng.normal(size=own.shape) for name, own in start.items()}
        offset = scales * np.concatenate([own.ravel() for own in point.values()])
        value, gradient = target(stretch.apply(np.linalg.solve(stretch.axes, offset) / stretch.factors, 0))
        gradient = np.linalg.solve(stretch.axes.T, gradient @ stretch.axes / stretch.factors)
        logp, dlogp = evaluate(point)
        np.testing.assert_allclose(dlogp, scales * gradient, atol=1e-6)
        constants.append(logp - value)
    assert np.ptp(constants) < 1e-6

    draws = stretch.apply(np.random.default_rng(0).standard_normal((100, len(offset))))
    draws = np.vstack([stretch.centre + offset, draws])
    expected = with_full_covariances(model.report_draws(target.layout, draws, 1)).isel(chain=0, draw=0)
    outputs = graph.replace_rvs_by_values([graph[name] for name in expected.data_vars])
    reported = graph.compile_fn(outputs, inputs=graph.value_vars)(point)
    for (name, wanted), values in zip(expected.items(), reported, strict=True):
        assert graph.named_vars_to_dims[name] == wanted.dims
        np.testing.assert_allclose(values, wanted, atol=1e-8, err_msg=name)


@pytest.fixture(scope="module")
def small():
    """With fewer persons the posterior has a long tail, which `fit` reports as weak identification."""
    return two_way(persons=6000, correlations="zero", variances="equal", likelihood="pairwise")


def test_pm_sample_reproduces_fit(small):
    ours = small.fit(cores=1, random_seed=1, progressbar=False).posterior
    idata = pm.sample(tune=300, chains=4, model=small.pymc_model, cores=2, random_seed=1, progressbar=False)
    for name in ("weights", "means", "thresholds"):
        theirs, over = idata.posterior[name], ("chain", "draw")
        assert az.ess(idata, var_names=[name])[name].min() > 400
        # At 400 effective draws each, both bounds are over four standard errors.
        assert (abs(theirs.mean(over) - ours[name].mean(over)) / ours[name].std(over)).max() < 0.3
        np.testing.assert_allclose(theirs.std(over), ours[name].std(over), rtol=0.2)


def test_pymc_sampler_on_two_cores_and_find_map_stay_at_the_mode(small):
    graph = small.pymc_model
    options = {"chains": 2, "cores": 2, "progressbar": False, "compute_convergence_checks": False}
    idata = pm.sample(100, tune=100, model=graph, nuts_sampler="pymc", random_seed=1, **options)
    np.testing.assert_allclose(idata.posterior["weights"].mean("draw"), [[0.7, 0.3]] * 2, atol=0.06)
    best = pm.find_MAP(model=graph, progressbar=False, jitter=False, return_inferencedata=True)
    np.testing.assert_allclose(best.posterior["weights"].squeeze(), [0.7, 0.3], atol=0.06)


def test_compiled_density_works_in_another_process(small):
    logp, point = small.pymc_model.compile_logp(), small.pymc_model.initial_point()
    script = "import pickle, sys; f, x = pickle.load(sys.stdin.buffer); print(float(f(x)))"
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=cloudpickle.dumps((logp, point)),
        capture_output=True,
        check=True,
    )
    assert float(done.stdout) == pytest.approx(logp(point))


def test_problems_at_the_mode_are_warned_of(small, monkeypatch):
    monkeypatch.setattr(
        pymc_graph, "locate", lambda *_: replace(located(small), problems={"peak": "no peak"})
    )
    with pytest.warns(bo.ConvergenceWarning, match="no peak"):
        pymc_graph.build(small)
