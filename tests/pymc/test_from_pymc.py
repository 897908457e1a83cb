"""Users' own models. Graphs are interpreted, which is quicker than compiling them for a Laplace fit."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix import blocks
from bayes_ordmix.core.draws import FreeDraws
from bayes_ordmix.results.posterior import labelled_draws

pytestmark = [pytest.mark.usefixtures("interpreted"), pytest.mark.filterwarnings("error::UserWarning")]
MODELS = Path(__file__).parents[2] / "models"
QUICK = {"method": "laplace", "starts": 2, "cores": 1, "random_seed": 0, "progressbar": False}
OVER = ("chain", "draw")


def answers(persons=2000, **options):
    return bo.simulate.ordinal_mixture(persons, 5, 4, 2, 8.0, weights=[7, 3], random_seed=1, **options).data


def latent_classes(data, concentration=(2.0, 2.0), potential=blocks.full_potential, labels=range(2)):
    with pm.Model(coords={"component": labels, "item": data.items}) as model:
        weights = pm.Dirichlet("weights", concentration, dims="component")
        offsets = pm.ZeroSumNormal("offsets", 1.5, dims=("item", "component"))
        means = pm.Deterministic("means", offsets.T, dims=("component", "item"))
        potential("answers", data, weights, means, np.eye(5), blocks.ordered_thresholds("cuts", data, 2.0))
    return model


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
@pytest.mark.parametrize("ways", [2, 3])
@pytest.mark.end_to_end
def test_a_built_in_graph_gives_the_built_in_fit(ways, likelihood):
    family = {"correlations": "equal", "variances": "equal", "likelihood": likelihood}
    if ways == 2:
        model = bo.LatentGMM(answers(4000, correlation=0.3), 2, **family)
    else:
        data = bo.simulate.three_way_mixture(3000, 3, 2, 4, 2, 1, 1, weights=[7, 3], random_seed=1).data
        model = bo.ThreeWayGMM(data, 2, item_rank=1, occasion_rank=1, **family)
    search = QUICK | {"starts": 2 if ways == 2 else None}  # the panel has a second, far lower mode
    ours, custom = model.fit(**search), bo.from_pymc(model.pymc_model)
    theirs = custom.fit(**search)
    assert (custom.structure.correlations, custom.structure.variances) == ("equal", "equal")
    assert not any(name.startswith("standardised") for name in theirs.posterior)
    for name, draws in ours.posterior.items():
        sds = draws.std(OVER).where(draws.std(OVER) > 1e-9)
        assert (abs(theirs.posterior[name].mean(OVER) - draws.mean(OVER)) / sds).max() < 0.2, name
        assert abs(theirs.posterior[name].std(OVER) / sds - 1).max() < 0.2, name
    assert theirs.loo().elpd == pytest.approx(ours.loo().elpd, abs=2)
    assert theirs.tables().keys() == ours.tables().keys()


def test_numbas_rewrites_take_a_graph_with_blocks_of_one_value():
    """Linking finds such faults, and needs no compiling."""
    data = bo.simulate.three_way_mixture(500, 3, 2, 4, 2, 1, 1, random_seed=2).data
    graph = bo.from_pymc(
        bo.ThreeWayGMM(data, 2, variances="equal", correlations="equal").pymc_model
    ).parameterization
    with pytensor.config.change_flags(mode="NUMBA"):
        assert len(graph._compiled.maker.fgraph.outputs) == 3


def test_the_whole_workflow(tmp_path):
    data = answers(600)
    fit = bo.from_pymc(latent_classes(data)).fit(**QUICK)
    built_in = bo.LatentGMM(data, 2, correlations="zero", variances="equal").fit(**QUICK)
    assert fit.model.structure.correlations == "zero"
    np.testing.assert_allclose(fit.latent_means()["mean"], built_in.latent_means()["mean"], atol=0.02)
    np.testing.assert_allclose(fit.predict_proba(), built_in.predict_proba(), atol=0.03)
    for criterion in ("loo", "waic"):
        assert bo.compare({"custom": fit, "built in": built_in}, criterion)["elpd_diff"].abs().max() < 1.5
    assert fit.kfold(3).elpd == pytest.approx(fit.loo().elpd, abs=25)

    np.testing.assert_allclose(
        fit.idata.posterior["means"].sum("component"), 0, atol=1e-12
    )  # the model's own
    np.testing.assert_allclose(fit.posterior["standardised_means"].mean(OVER), fit.mean_mixture.means)
    assert set(fit.idata.log_prior) == {"weights", "offsets", "cuts"}
    offset = fit.posterior["offsets"].sel(item="item2", component=0).mean()
    assert fit.summary().loc["offsets[item2, 0]", "mean"] == pytest.approx(float(offset))

    fit.save(tmp_path / "fit.nc")
    for copy in (bo.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        assert copy.posterior.identical(fit.posterior) and copy.loo().elpd == fit.loo().elpd
        np.testing.assert_allclose(copy.predict_proba(data.take(np.arange(5))), fit.predict_proba().head())
    copy = bo.load(tmp_path / "fit.nc")
    copy.report(tmp_path / "report.html")
    assert "from_pymc" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(bo.InputError, match="not the PyMC model"):
        copy.kfold(2)


def test_priors_that_tell_the_classes_apart_find_their_class():
    model = latent_classes(answers(600), (30.0, 70.0), labels=["few", "many"])
    for seed in range(3):
        fit = bo.from_pymc(model).fit(**QUICK | {"random_seed": seed})
        assert fit.posterior.attrs["declared_components"] == "many, few"
        np.testing.assert_allclose(fit.posterior["weights"].mean(OVER), [0.7, 0.3], atol=0.03)


def test_a_models_own_variables_are_relabelled_draw_by_draw():
    fit = bo.from_pymc(latent_classes(answers(600))).fit(**QUICK)
    graph, free = fit.model.parameterization, fit._outcome.location.peak.free
    switched = free * np.where(np.arange(len(free)) < 6, -1, 1)  # the weights and the offsets
    draws = labelled_draws(fit.model, FreeDraws(graph, np.array([free, switched]), {1: np.array([1, 0])}), 1)
    for name in ("weights", "offsets", "means", "standardised_means"):
        np.testing.assert_allclose(draws[name][0, 1], draws[name][0, 0], atol=1e-12)


def test_later_changes_to_the_models_data_do_not_reach_a_fit():
    with latent_classes(answers(600)) as model:
        pm.Normal("extra", pm.Data("centre", 3.0), 0.1)
        custom = bo.from_pymc(model)
        pm.set_data({"centre": -3.0})
    assert custom.fit(**QUICK).posterior["extra"].mean() == pytest.approx(3.0, abs=0.01)


@pytest.mark.parametrize("design", ["pairwise", "weights", "clusters"])
def test_a_prior_as_informative_as_the_data_pulls_halfway(design):
    rng, table = (
        np.random.default_rng(0),
        bo.simulate.ordinal_mixture(4000, 5, 4, 2, 8.0, weights=[7, 3], random_seed=1).table,
    )
    if design == "clusters":  # five copies of each person
        data = bo.OrdinalData(
            table.head(800).loc[np.arange(800).repeat(5)].reset_index(drop=True),
            cluster=np.arange(800).repeat(5),
        )
    else:
        data = bo.OrdinalData(table, weights=rng.lognormal(0, 1, 4000) if design == "weights" else None)
    potential = blocks.pairwise_potential if design == "pairwise" else blocks.full_potential
    with latent_classes(data, potential=potential) as model:
        pm.Normal("uninformed", 1.0, 2.0)
        pm.Deterministic("first_cut", model["cuts"][1])
        before = bo.from_pymc(model).fit(**QUICK).posterior["first_cut"]
        centre, sd = float(before.mean()), float(before.std())
        pm.Potential("belief", pm.logp(pm.Normal.dist(centre + 3 * sd, sd), model["first_cut"]))
        after = bo.from_pymc(model).fit(**QUICK).posterior
    assert (after["first_cut"].mean() - centre) / (3 * sd) == pytest.approx(0.5, abs=0.08)
    assert after["first_cut"].std() / sd == pytest.approx(np.sqrt(0.5), abs=0.08)
    np.testing.assert_allclose([after["uninformed"].mean(), after["uninformed"].std()], [1, 2], rtol=0.1)


def test_a_built_in_prior_pulls_halfway_under_pairs():
    def contrast(scale):
        options = {"correlations": "zero", "variances": "equal", "likelihood": "pairwise"}
        model = bo.LatentGMM(data, 2, priors={"weights": scale}, **options)
        weights = model.fit(**QUICK).posterior["weights"]
        draws = np.log(weights[..., 0] / weights[..., 1]) / np.sqrt(2)
        return float(draws.mean()), float(draws.std())

    data = bo.simulate.ordinal_mixture(3000, 8, 4, 2, 8.0, weights=[53, 47], random_seed=1).data
    estimate, sd = contrast(10.0)
    assert contrast(sd)[0] / estimate == pytest.approx(0.5, abs=0.08)


@pytest.mark.end_to_end
def test_weights_may_differ_by_school(tmp_path):
    script = runpy.run_path(str(MODELS / "schools.py"))
    data = script["example_data"](n_schools=12, pupils=60, sd=1.5)
    with pytensor.config.change_flags(mode="NUMBA"):
        fit = bo.from_pymc(script["build"](data, 2)).fit(**QUICK | {"method": "nuts", "cores": 2})
    pooled = bo.from_pymc(script["build"](data, 2, pooled=True)).fit(**QUICK)
    assert fit.posterior["spread"].quantile(0.01) < 1.5 / np.sqrt(2) < fit.posterior["spread"].quantile(0.99)
    assert fit.posterior.sizes["cell"] == 12
    assert fit.loo().elpd > pooled.loo().elpd + 20
    by_school = fit.predict_proba()[1].groupby(data.other["school"]).mean()
    assert stats.pearsonr(by_school, fit.posterior["school_effects"].mean(OVER)[:, 1]).statistic > 0.95

    fit.save(tmp_path / "fit.nc")
    loaded = bo.load(tmp_path / "fit.nc")
    np.testing.assert_allclose(loaded.predict_proba(), fit.predict_proba())
    with pytest.warns(bo.DataWarning, match="population's shares"):
        blank = loaded.predict_proba(np.full((1, 6), np.nan))
    np.testing.assert_allclose(blank.iloc[0], fit.class_sizes()["mean"], atol=1e-3)


def test_a_funnel_is_named():
    with latent_classes(answers(300)) as model:
        pm.Normal("effects", 0, pm.HalfNormal("scale"), shape=10)
    with pytest.warns(bo.ConvergenceWarning, match="scale times standard normal"):
        bo.from_pymc(model).fit(**QUICK)


def test_three_way_covariances_need_not_be_separable(tmp_path):
    data = bo.simulate.three_way_mixture(800, 2, 2, 4, 2, 1, 1, random_seed=1).data
    with pm.Model() as model:
        correlations = blocks.correlation_matrix("root", 4)
        blocks.full_potential(
            "answers", data, [1.0], np.zeros((1, 4)), correlations, blocks.ordered_thresholds("cuts", data)
        )
    fit = bo.from_pymc(model).fit(**QUICK)
    assert fit.posterior["covariances"].dims[2:] == ("component", "item", "occasion", "item_2", "occasion_2")
    observed = np.corrcoef(data.codes.T)[np.triu_indices(4, 1)]
    np.testing.assert_allclose(fit.correlations()["mean"], observed, atol=0.15)
    fit.report(tmp_path / "report.html")


@pytest.mark.parametrize("script", ["latent_gmm.py", "three_way_gmm.py"])
@pytest.mark.end_to_end
def test_the_papers_models_beat_the_baseline(script, capsys):
    fits = runpy.run_path(str(MODELS / script))["main"](
        method="laplace", starts=2, draws=50, progressbar=False
    )
    np.testing.assert_allclose(next(iter(fits.values())).class_sizes()["mean"], [0.7, 0.3], atol=0.05)
    assert capsys.readouterr().out.splitlines()[-1].startswith("EM + BIC")


@pytest.mark.end_to_end
def test_the_transition_script_recovers_its_moves_and_saves(capsys, tmp_path):
    script = runpy.run_path(str(MODELS / "transition_gmm.py"))
    fit = script["main"](method="laplace", starts=2, draws=50, progressbar=False)["latent transitions"]
    assert capsys.readouterr().out.splitlines()[-1].startswith("EM + BIC")
    np.testing.assert_allclose(fit.transitions()["mean"][:4], [0.7, 0.3, 0.3, 0.7], atol=0.1)
    np.testing.assert_allclose(fit.posterior["moves"], fit.posterior["transitions"].isel(step=0))
    fit.save(tmp_path / "fit.nc")
    assert bo.load(tmp_path / "fit.nc").paths().equals(fit.paths())


def test_models_that_cannot_be_taken_say_why():
    data = answers(200)

    def refused(match, change):
        with latent_classes(data) as model:
            change(model)
        with pytest.raises(bo.InputError, match=match):
            bo.from_pymc(model)

    refused("'coin' is discrete", lambda _: pm.Bernoulli("coin", 0.5))
    refused("uses the likelihood again", lambda model: pm.Potential("half", -0.5 * model["answers"]))
    refused("no finite density", lambda model: pm.Potential("never", pm.math.log(-model["weights"][0])))
    one_class = data, [1.0], np.zeros((1, 5)), np.eye(5)
    refused("several likelihoods", lambda model: blocks.full_potential("more", *one_class, model["cuts"]))
    with pytest.raises(bo.InputError, match="not a PyMC model"):
        bo.from_pymc(bo.LatentGMM(data, 2))
    with pm.Model() as model:
        cuts = pm.Normal("cuts", np.linspace(1, -1, 15))
        with pytest.raises(bo.InputError, match="lacks a likelihood"):
            bo.from_pymc(model)
        blocks.full_potential("answers", data, [1.0], np.zeros((1, 5)), np.eye(5), cuts)
    with pytest.raises(bo.InputError, match="thresholds are out of order"):
        bo.from_pymc(model)
