"""Continuous and nominal items beside ordinal ones."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

import bayes_ordmix as bo
from bayes_ordmix.core.target import Target
from bayes_ordmix.engines import choose_engine

KINDS = {"continuous": ["item1", "item2"], "nominal": ["colour"]}
SHARES = np.array([[0.6, 0.1, 0.3], [0.1, 0.7, 0.2]])
EQUAL = {"correlations": "equal", "variances": "equal", "response_style": False}


def mixed_table(n_persons, seed=0, missing=0.05):
    """Two measurements, three ordinal items and a colour; and the simulation that they come from."""
    simulation = bo.simulate.ordinal_mixture(
        n_persons, 5, None, 2, 4.0, weights=[3, 2], correlation=0.3, random_seed=seed
    )
    table, rng = simulation.table.copy(), np.random.default_rng(seed)
    for item in ("item3", "item4", "item5"):
        table[item] = np.digitize(table[item], table[item].mean() + np.array([-0.5, 0, 0.6]))
    colours = (rng.random((n_persons, 1)) > SHARES.cumsum(axis=1)[simulation.classes]).sum(axis=1)
    table["colour"] = np.array(["blue", "green", "red"])[colours]
    return table.mask(rng.random(table.shape) < missing), simulation


@pytest.fixture(scope="module")
def sample():
    return mixed_table(1000)


@pytest.fixture(scope="module")
def fit(sample, quick):
    return bo.LatentGMM(bo.OrdinalData(sample[0], **KINDS), 2, **EQUAL).fit(**quick)


@pytest.mark.parametrize(
    ("correlations", "variances", "theirs"),
    [("zero", "varying", "diag"), ("equal", "equal", "tied"), ("varying", "varying", "full")],
)
def test_continuous_items_alone_give_the_gaussian_mixtures_maximum(correlations, variances, theirs):
    table = bo.simulate.ordinal_mixture(300, 3, None, 2, 6.0, correlation=0.3, random_seed=1).table.round(1)
    model = bo.LatentGMM(
        bo.OrdinalData(table, continuous=list(table)), 2, correlations=correlations, variances=variances
    )
    reference = GaussianMixture(
        2, covariance_type=theirs, tol=1e-10, reg_covar=0, max_iter=5000, random_state=0
    ).fit(table)
    assert model.maximum_log_likelihood(starts=3, random_seed=0) == pytest.approx(
        300 * reference.score(table), abs=0.01
    )
    assert model.n_parameters == reference._n_parameters()


def test_nominal_items_alone_give_the_maximum_of_plain_em():
    rng = np.random.default_rng(0)
    truth, classes = rng.dirichlet(np.full(3, 1.5), (2, 5)), rng.integers(2, size=500)
    codes = (rng.random((500, 5, 1)) > truth.cumsum(axis=2)[classes]).sum(axis=2)
    chosen, members = np.eye(3)[codes], np.eye(2)[classes] * 0.8 + 0.1
    for _ in range(3000):
        shares = np.einsum("nk,nic->kic", members, chosen) / members.sum(axis=0)[:, None, None]
        joint = np.einsum("nic,kic->nk", chosen, np.log(shares + 1e-300)) + np.log(members.mean(axis=0))
        members = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    table = pd.DataFrame(codes).add_prefix("q")
    model = bo.LatentGMM(bo.OrdinalData(table, nominal=list(table)), 2)
    assert model.maximum_log_likelihood(starts=3, random_seed=0) == pytest.approx(
        logsumexp(joint, axis=1).sum(), abs=0.01
    )
    assert model.n_parameters == 21


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
@pytest.mark.parametrize(
    "options", [{"correlations": "zero"}, {"correlations": "varying"}, {"factors": 1}, {"occasions": 2}]
)
def test_gradients_match_finite_differences(likelihood, options):
    table, kind, options = mixed_table(80, missing=0.2)[0], bo.LatentGMM, dict(options)
    if options.pop("occasions", None):
        table, kind = table.assign(id=np.arange(80) // 2, wave=np.arange(80) % 2), bo.ThreeWayGMM
        options = {"correlations": "equal", "item_rank": 1, "occasion_rank": 1}
    data = bo.OrdinalData(table, **KINDS, **({"id": "id", "occasion": "wave"} if "id" in table else {}))
    model, rng = kind(data, 2, response_style=True, **options), np.random.default_rng(0)
    target = Target(
        model.parameterization,
        choose_engine(likelihood, model.patterns, model.structure).with_effort(12),
        flat=True,
    )
    free, direction = rng.normal(0, 0.3, (2, model.n_parameters))
    change = (target(free + 1e-5 * direction)[0] - target(free - 1e-5 * direction)[0]) / 2e-5
    assert target(free)[1] @ direction == pytest.approx(change, rel=1e-4)
    rows = np.vstack([gradients for _, gradients in target.pattern_gradients(free)])
    np.testing.assert_allclose(model.patterns.frequencies @ rows, target(free)[1], atol=1e-6)


@pytest.mark.parametrize("likelihood", ["full", "pairwise"])
def test_the_parameters_are_recovered(sample, likelihood, quick):
    (table, simulation), options = sample, EQUAL | {"likelihood": likelihood}
    fit = bo.LatentGMM(bo.OrdinalData(table, **KINDS), 2, **options).fit(**quick)
    means, colours = (
        fit.expected_scores().query("item in ['item1', 'item2']"),
        fit.response_probabilities().xs("colour", level="item"),
    )
    assert (abs(means["mean"] - simulation.truth.means[:, :2].ravel()) < 4 * means["sd"]).all()
    assert (abs(colours["mean"] - SHARES.ravel()) < 4 * colours["sd"]).all()
    np.testing.assert_allclose(fit.measurement_sds()["mean"], 0.5, atol=0.05)
    assert fit.correlations().loc[(0, "item1", "item3"), "mean"] == pytest.approx(0.3, abs=0.12)
    assert fit.n_groups == 2


def test_scores_of_the_fit_and_of_the_baseline_integrate_to_one(fit, sample):
    grid = np.linspace(-3.5, 4.5, 161)
    cells = product(grid, range(4), ["blue", "green", "red"])
    new = pd.DataFrame(cells, columns=["item1", "item3", "colour"]).reindex(columns=sample[0].columns)
    for each in (fit, bo.EMBaseline(fit.data, 2).fit(random_seed=0)):
        assert np.exp(each.score_samples(new)).sum() * 0.05 == pytest.approx(1, abs=2e-3)


def test_two_measurements_score_scipys_density(fit, sample):
    new = sample[0].dropna().head(5).assign(item3=np.nan, item4=np.nan, item5=np.nan, colour=np.nan)
    means = fit.expected_scores()["mean"].unstack().iloc[:, :2].to_numpy()
    sds, rho = fit.measurement_sds()["mean"].to_numpy()[:2], fit.correlations()["mean"].iloc[0]
    covariance = np.outer(sds, sds) * [[1, rho], [rho, 1]]
    densities = [stats.multivariate_normal(mean, covariance).pdf(new.iloc[:, :2]) for mean in means]
    np.testing.assert_allclose(
        fit.score_samples(new), np.log(fit.mean_mixture.weights @ densities), atol=0.03
    )


def test_neither_units_nor_the_order_of_categories_matter(fit, sample, quick):
    table = sample[0].assign(item1=sample[0]["item1"] * 1e6 + 3e7)
    data = bo.OrdinalData(table, **KINDS, categories={"colour": ["red", "blue", "green"]})
    other = bo.LatentGMM(data, 2, **EQUAL).fit(**quick)
    np.testing.assert_allclose(other.predict_proba(), fit.predict_proba(), atol=0.03)
    assert other.loo().elpd + table["item1"].count() * np.log(1e6) == pytest.approx(fit.loo().elpd, abs=1.5)


def test_heaped_values_collapse_no_class(quick):
    table = bo.simulate.ordinal_mixture(600, 3, None, 1, random_seed=0).table
    table.iloc[:150, :2] = 0.0
    fit = bo.LatentGMM(bo.OrdinalData(table, continuous=list(table)), 2, correlations="varying").fit(**quick)
    assert fit.measurement_sds()["mean"].min() > 0.04
    assert fit.score_samples().max() < 4


def test_tables_plots_checks_and_files_take_every_kind(fit, sample, tmp_path):
    baseline = bo.EMBaseline(fit.data, 2).fit(random_seed=0)
    assert bo.compare({"latent": fit, "baseline": baseline}).index[0] == "latent"
    assert fit.bivariate_residuals()["residual"].max() < 4
    assert "colour" not in fit.latent_means().index.unique("item")
    tree = fit.sample_posterior_predictive(20, random_seed=0)
    assert float(tree["posterior_predictive"]["item1"].std()) == pytest.approx(
        sample[0]["item1"].std(), rel=0.05
    )
    fit.report(tmp_path / "report.html", baseline=baseline)
    fit.save(tmp_path / "fit.nc")
    loaded, new = bo.load(tmp_path / "fit.nc"), sample[0].tail(40)
    np.testing.assert_allclose(loaded.score_samples(new), fit.score_samples().tail(40))
    np.testing.assert_allclose(
        loaded.predict_proba(bo.OrdinalData(new, **KINDS)), fit.predict_proba().tail(40)
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"nominal": ["colour"]}, r"continuous=\['item1'\]"),
        ({}, {"continuous": KINDS["continuous"]}, "nominal="),
        ({}, KINDS | {"nominal": ["colour", "item1"]}, "both"),
        ({}, KINDS | {"nominal": ["color"]}, "'color'"),
        ({"item1": ["n/a"] + [1.5] * 99}, KINDS, r"missing=\{'item1': \['n/a'\]\}"),
        ({"item1": 2.5}, KINDS, "1 different values"),
        ({"item1": [-99, *np.linspace(20, 60, 99)]}, KINDS, "-99"),
    ],
)
def test_refusals_name_the_remedy(change, options, message):
    with pytest.raises(bo.InputError, match=message):
        bo.OrdinalData(mixed_table(100)[0].assign(**change), **options)
