import pickle
import subprocess
import sys
import warnings
from dataclasses import replace

import arviz as az
import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pymc.model_graph import ModelGraph
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix.progress import Progress
from bayes_ordmix.pymc.built_in import build
from bayes_ordmix.results.posterior import labelled_draws
from bayes_ordmix.results.reported import with_full_covariances
from bayes_ordmix.selection.location import locate_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def two_way(survey=False, covariates=False, n_components=2, persons=1500, **options):
    rng, truth = np.random.default_rng(0), {"weights": [0.3, 0.7], "factors": options.get("factors", 0)}
    table = bo.simulate.ordinal_mixture(persons, 5, 4, 2, 6, **truth, random_seed=1).table
    table["item1"] = table["item1"].clip(2, 3)  # a binary item among the others
    data = bo.OrdinalData(table, weights=rng.uniform(0.5, 2, len(table)) if survey else None)
    age = pd.DataFrame({"age": rng.normal(40, 9, len(table))}) if covariates else None
    return bo.LatentGMM(data, n_components, covariates=age, **{"response_style": False} | options)


def three_way(n_components=2, **options):
    data = bo.simulate.three_way_mixture(600, 3, 2, 4, 2, 1, 1, weights=[0.3, 0.7], random_seed=1).data
    return bo.ThreeWayGMM(data, n_components, response_style=False, **options)


def moving(**options):
    table = bo.simulate.transition_panel(300, 4, 3, 3, 2, stable_trait=0.7, random_seed=1).long_table()
    table["x"] = np.random.default_rng(0).normal(size=len(table))
    return bo.TransitionGMM(
        bo.OrdinalData(table, list(table)[2:6], id="id", occasion="occasion"), 2, **options
    )


def mixed(**options):
    table = bo.simulate.ordinal_mixture(300, 4, None, 2, 8, weights=[0.3, 0.7], random_seed=1).table
    table[["item3", "item4"]] = np.digitize(table[["item3", "item4"]], [0.2, 0.8])
    table["x"] = np.where(np.arange(300) % 9, np.random.default_rng(0).normal(size=300), np.nan)
    data = bo.OrdinalData(table, ["item3"], continuous=["item1", "item2"], nominal=["item4"])
    return bo.LatentGMM(data, 2, **options)


def located(model):
    return locate_model(model, np.random.default_rng(0), 1, Progress(False), 2)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (two_way, {"correlations": "zero", "variances": "equal", "likelihood": "pairwise"}),
        (two_way, {"survey": True, "covariates": True, "correlations": "varying"}),
        (two_way, {"n_components": 1, "covariates": True}),
        (two_way, {"factors": 1, "response_style": True}),
        (
            three_way,
            {"item_rank": 1, "occasion_rank": 1, "likelihood": "pairwise", "correlations": "varying"},
        ),
        (three_way, {"item_rank": 2, "occasion_rank": 1, "intercept": False, "correlations": "equal"}),
        (three_way, {"n_components": 1, "correlations": "zero"}),
        (moving, {"stable_trait": True, "covariates": ["x"], "response_style": False}),
        (mixed, {"correlations": "equal", "response_style": False, "covariates": ["x"]}),
    ],
)
def test_graph_is_the_calibrated_target_and_reports_as_a_fit_does(interpreted, make, options):
    model = make(**options)
    location = located(model)
    graph, location = build(model, location), location.by_weight()
    target, parameters = replace(location.peak.target, sampled=True), location.peak.target.parameterization
    np.testing.assert_allclose(
        np.concatenate([start.ravel() for start in graph.initial_point().values()]), 0, atol=1e-9
    )

    draws = location.draws(np.random.default_rng(0).standard_normal((100, parameters.size)))
    expected = with_full_covariances(labelled_draws(model, draws, 1)).isel(chain=0)
    reported = graph.replace_rvs_by_values([graph[name] for name in expected.data_vars])
    evaluate = graph.compile_fn([graph.logp(), graph.dlogp(), *reported], inputs=graph.value_vars)
    transforms = {graph.rvs_to_values[rv].name: graph.rvs_to_transforms[rv] for rv in graph.free_RVs}

    def in_graph(free):
        """The graph moves the thresholds where the built-in sampler moves their probits."""
        ordered = parameters.thresholds.unconstrained(parameters.ordered_thresholds(free))
        return np.append(free[: -len(ordered)], ordered)

    def at(free):
        pieces = zip(transforms.items(), parameters.places, strict=True)
        return {
            name: (in_graph(free)[place].reshape(scaled.scale.shape) - scaled.centre) / scaled.scale
            for (name, scaled), place in pieces
        }

    constants = []
    for draw, free in enumerate(draws.free[:3]):
        logp, dlogp, *values = evaluate(at(free))
        jacobian = [
            (in_graph(free + step) - in_graph(free - step)) / 2e-5 for step in 1e-5 * np.eye(len(free))
        ]
        constants.append(logp + np.linalg.slogdet(jacobian)[1] - target(free - location.shift)[0])
        for (name, wanted), found in zip(expected.isel(draw=draw).items(), values, strict=True):
            assert graph.named_vars_to_dims[name] == wanted.dims
            np.testing.assert_allclose(found, wanted, atol=1e-7, err_msg=name)
    assert np.ptp(constants) < (0.05 if location.shift.any() or target.engine.approximate else 1e-5)

    point = at(free)
    direction = {name: np.random.default_rng(0).normal(size=value.shape) for name, value in point.items()}
    ends = [
        evaluate({name: point[name] + step * direction[name] for name in point})[0] for step in (0.05, -0.05)
    ]
    slope = dlogp @ np.concatenate([value.ravel() for value in direction.values()])
    assert slope == pytest.approx((ends[0] - ends[1]) / 0.1, rel=0.02, abs=0.05)


@pytest.fixture(scope="module")
def small():
    """With fewer persons the posterior has a long tail, which `fit` reports as weak identification."""
    return two_way(persons=6000, correlations="zero", variances="equal", likelihood="pairwise")


@pytest.mark.end_to_end
def test_pm_sample_reproduces_fit(small):
    ours = small.fit(cores=1, random_seed=1, progressbar=False).posterior
    idata = pm.sample(tune=300, chains=4, model=small.pymc_model, cores=2, random_seed=1, progressbar=False)
    for name in ("weights", "means", "thresholds"):
        theirs, over = idata.posterior[name], ("chain", "draw")
        assert az.ess(idata, var_names=[name])[name].min() > 400
        # At 400 effective draws each, both bounds are over four standard errors.
        assert (abs(theirs.mean(over) - ours[name].mean(over)) / ours[name].std(over)).max() < 0.3
        np.testing.assert_allclose(theirs.std(over), ours[name].std(over), rtol=0.2)


@pytest.mark.end_to_end
def test_pymc_sampler_on_two_cores_and_find_map_stay_at_the_mode(interpreted, small):
    graph = small.pymc_model
    options = {"chains": 2, "cores": 2, "progressbar": False, "compute_convergence_checks": False}
    idata = pm.sample(100, tune=100, model=graph, nuts_sampler="pymc", random_seed=1, **options)
    np.testing.assert_allclose(idata.posterior["weights"].mean("draw"), [[0.7, 0.3]] * 2, atol=0.06)
    best = pm.find_MAP(model=graph, progressbar=False, jitter=False, return_inferencedata=True)
    np.testing.assert_allclose(best.posterior["weights"].squeeze(), [0.7, 0.3], atol=0.06)


@pytest.mark.end_to_end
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


def test_problems_at_the_mode_are_warned_of(small):
    with pytest.warns(bo.ConvergenceWarning, match="no peak"):
        build(small, replace(located(small), problems={"peak": "no peak"}))


def test_the_graph_shows_priors_then_the_mixture_then_the_potential():
    parents = ModelGraph(two_way(correlations="equal").pymc_model).make_compute_graph()
    assert parents["likelihood"] == {"weights", "means", "covariances", "thresholds"}
    assert parents["weights"] == {"weight_contrasts"}
    assert {"item_fisher", "item_log_sd_contrasts"} <= parents["covariances"]
    assert "ordered_thresholds" in parents["thresholds"] and not parents["ordered_thresholds"]


def test_pymcs_tools_work_on_the_graph(interpreted, small):
    graph = small.pymc_model
    logp = graph.compile_logp()(graph.initial_point())
    assert graph.copy().compile_logp()(graph.initial_point()) == pytest.approx(logp)

    with warnings.catch_warnings(action="ignore"):  # that prior draws leave out the potentials
        prior = pm.sample_prior_predictive(300, model=graph, random_seed=0)
    ours = small.sample_prior_predictive(300, random_seed=0).prior
    assert stats.ks_2samp(prior.prior["thresholds"][0, :, 2], ours["thresholds"][0, :, 2]).pvalue > 1e-3
    prior["posterior"] = prior.prior.to_dataset()
    terms = pm.stats.compute_log_prior(prior, model=graph, progressbar=False).log_prior
    np.testing.assert_allclose(
        terms["mean_contrasts"], stats.norm.logpdf(prior.prior["mean_contrasts"], scale=1.5)
    )

    fixed = [pm.do(graph, {"weights": np.array(shares)}) for shares in ([0.7, 0.3], [0.3, 0.7])]
    right, wrong = (model.compile_logp()(model.initial_point()) for model in fixed)
    assert right > wrong + 10


def test_fit_refuses_to_ignore_a_term_that_was_added(quick):
    model = two_way(persons=500, correlations="zero", variances="equal")
    with model.pymc_model:
        pm.Deterministic("gap", model.pymc_model["means"][0] - model.pymc_model["means"][1])
    assert model.fit(**quick).converged
    with model.pymc_model:
        pm.Potential("belief", -model.pymc_model["weights"][0])
    for edited in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(bo.InputError, match="from_pymc"):
            edited.fit(**quick)
