from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import bayes_ordmix as bo
from bayes_ordmix.core.target import Target
from bayes_ordmix.engines import choose_engine

PLAIN = {"response_style": False}


@pytest.fixture(scope="module")
def panel():
    return bo.simulate.transition_panel(1500, weights=[5, 3, 2], missing=0.03, dropout=0.15, random_seed=0)


@pytest.fixture(scope="module")
def fit(panel, quick):
    return bo.TransitionGMM(panel.data, 3).fit(**quick)


def small_target(**options):
    table = bo.simulate.transition_panel(25, 4, 3, 3, 2, missing=0.1, dropout=0.2, random_seed=0).long_table()
    rng, kinds = np.random.default_rng(0), options.pop("kinds", {})
    table = table.assign(x=np.where(rng.random(len(table)) < 0.1, np.nan, rng.normal(size=len(table))))
    table["item1"] += rng.normal(size=len(table)) * bool(kinds)
    data = bo.OrdinalData(table, list(table)[2:6], id="id", occasion="occasion", **kinds)
    model = bo.TransitionGMM(data, 2, **PLAIN | options)
    engine = choose_engine("full", model.patterns, model.structure).with_effort(12, single=False)
    return Target(model.parameterization, engine, flat=True), rng.normal(0, 0.4, model.n_parameters)


def test_the_forward_pass_is_the_sum_over_all_paths():
    target, free = small_target()
    mixture, codes = target.mixture(free), target.patterns.codes.reshape(-1, 3, 4)
    cells = np.diff(ndtr(mixture.thresholds.reshape(4, 2) - mixture.means[..., None]), prepend=0, append=1)
    emissions = np.pad(cells, ((0, 0), (0, 0), (0, 1)), constant_values=1)[:, np.arange(4), codes].prod(
        axis=3
    )
    steps = np.exp(mixture.membership.moves) / np.exp(mixture.membership.moves).sum(axis=1, keepdims=True)
    by_path = np.array(
        [
            mixture.weights[a]
            * steps[a, b, 0]
            * steps[b, c, 1]
            * emissions[a, :, 0]
            * emissions[b, :, 1]
            * emissions[c, :, 2]
            for a, b, c in product(range(2), repeat=3)
        ]
    )
    scores, probabilities = target.engine.classify(mixture)
    np.testing.assert_allclose(scores, np.log(by_path.sum(axis=0)), atol=1e-9)
    np.testing.assert_allclose(probabilities[:, 2], by_path[[0, 1, 4, 5]].sum(axis=0) / by_path.sum(axis=0))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stationary": True, "covariates": ["x"]},
        {"stable_trait": True, "response_style": True, "factors": 1},
        {"correlations": "varying", "kinds": {"continuous": ["item1"], "nominal": ["item2"]}},
    ],
)
def test_gradients_match_finite_differences(options):
    target, free = small_target(**options)
    direction = np.random.default_rng(1).normal(size=len(free))
    change = (target(free + 1e-6 * direction)[0] - target(free - 1e-6 * direction)[0]) / 2e-6
    assert target(free)[1] @ direction == pytest.approx(change, rel=1e-3)
    rows = np.vstack([gradients for _, gradients in target.pattern_gradients(free)])
    np.testing.assert_allclose(target.patterns.frequencies @ rows, target(free)[1], atol=1e-6)
    swapped = target.parameterization.permuted(free, np.array([1, 0]), target.patterns)
    assert target(swapped)[0] == pytest.approx(target(free)[0])


def test_transitions_shares_and_states_are_recovered(panel, fit):
    order = bo.simulate.match_components(
        fit.mean_mixture.means, panel.truth.rescaled(-panel.truth.item_moments()[0], np.ones(6)).means
    )
    table, back = fit.transitions(), np.argsort(order)
    assert (abs(table["mean"] - panel.transitions[:, back][:, :, back].ravel()) < 4 * table["sd"]).all()
    first = fit.occasion_shares().xs(1, level="occasion")["mean"].to_numpy()
    np.testing.assert_allclose(first[order], [0.5, 0.3, 0.2], atol=0.05)
    probabilities, seen = fit.predict_proba(), fit.predict().to_numpy() >= 0
    assert probabilities.index[:2].tolist() == [(0, 1), (0, 2)] and np.allclose(probabilities.sum(axis=1), 1)
    assert (fit.predict().to_numpy() == back[panel.classes].ravel())[seen].mean() > 0.85
    assert "stay in their group" in fit.finding and fit.n_groups == 3


def test_the_likeliest_path_is_the_best_of_all_and_their_shares_sum_to_one(fit):
    paths, margins = fit.paths(), fit.predict_proba().to_numpy().reshape(-1, 3, 3)
    chosen = np.take_along_axis(margins, paths[[1, 2, 3]].to_numpy()[..., None], 2)[..., 0]
    assert (paths["probability"] <= chosen.min(axis=1) + 0.03).all()
    assert (paths["probability"] >= margins.max(axis=2).sum(axis=1) - 2 - 0.03).all()
    common = fit.common_paths(27)
    assert common.index[0] == "0 → 0 → 0" and common["assigned"].sum() == 1500
    assert common["mean"].sum() == pytest.approx(1, abs=0.02)


def test_compare_prefers_moving_to_staying_and_the_reverse(fit, quick):
    staying = bo.simulate.three_way_mixture(400, 4, 3, 4, 2, 1, 1, random_seed=0).data
    for data, size, winner in ((fit.data.take(np.arange(400)), 3, "moving"), (staying, 2, "staying")):
        models = {
            "moving": bo.TransitionGMM(data, size, **PLAIN),
            "staying": bo.ThreeWayGMM(data, size, correlations="equal", variances="equal", **PLAIN),
        }
        assert bo.compare({name: model.fit(**quick) for name, model in models.items()}).index[0] == winner


def test_a_stable_trait_keeps_lasting_differences_from_passing_for_staying(quick):
    simulation = bo.simulate.transition_panel(1000, 5, 3, 4, 2, stay=0.5, stable_trait=0.9, random_seed=0)
    best = bo.select(
        simulation.data, [2], correlations="zero", variances="equal", transitions=True, **PLAIN, **quick
    ).best
    assert best.model.options["stable_trait"]
    np.testing.assert_allclose(best.trait_loadings()["mean"], 0.9 / np.sqrt(1.81), atol=0.07)
    np.testing.assert_allclose(best.transitions()["mean"], 0.5, atol=0.15)
    assert best.person_traits().std() > 0.8


def test_a_changing_covariate_acts_on_the_move_that_it_leads_to(quick, tmp_path):
    rng = np.random.default_rng(0)
    stress, states = rng.normal(size=(1500, 3)), np.zeros((1500, 3), int)
    for when in range(3):
        states[:, when] = rng.random(1500) < expit(
            -1.5 + 2 * states[:, when - 1] * (when > 0) + stress[:, when]
        )
    answers = rng.random((4500, 6)) < np.where(states.ravel(), 0.85, 0.15)[:, None]
    table = (
        pd.DataFrame(answers * 1)
        .add_prefix("q")
        .assign(id=np.arange(4500) // 3, wave=np.arange(4500) % 3, stress=stress.ravel())
    )
    data = bo.OrdinalData(table.drop(range(2, 4500, 12)), list(table)[:6], id="id", occasion="wave")
    fit = bo.TransitionGMM(data, 2, covariates=["stress"], stationary=True).fit(**quick)
    np.testing.assert_allclose(fit.transition_odds_ratios()["log_odds"], [1, -1], atol=0.25)
    assert fit.odds_ratios()["log_odds"].item() == pytest.approx(1, abs=0.25) and not fit.model.coding.note
    fit.save(tmp_path / "fit.nc")
    loaded = bo.load(tmp_path / "fit.nc")
    np.testing.assert_allclose(loaded.predict_proba(table.head(30)), fit.predict_proba(table.head(30)))
    np.testing.assert_allclose(loaded.score_samples(), fit.score_samples())


def test_reports_checks_names_and_groups_take_a_moving_panel(fit, tmp_path):
    named = fit.relabelled([2, 0, 1], ["c", "a", "b"])
    assert named.transitions().loc[(1, 2, "a", "b"), "mean"] == pytest.approx(
        fit.transitions().loc[(1, 2, 0, 1), "mean"]
    )
    assert set(named.paths()[1]) == {"a", "b", "c"}
    merged = fit._view(np.array([0, 0, 1]))
    np.testing.assert_allclose(merged.transitions()["mean"].to_numpy().reshape(-1, 2).sum(axis=1), 1)
    assert set(merged.tables()) >= {"transitions", "common_paths"}
    named.report(tmp_path / "report.html")
    assert "The commonest paths" in (tmp_path / "report.html").read_text("utf-8")
    simulated = fit.sample_posterior_predictive(20, random_seed=0)["posterior_predictive"]["responses"]
    assert float(simulated.mean()) == pytest.approx(np.nanmean(fit.data.values()), abs=0.03)


def test_what_does_not_apply_is_refused(two_classes, nuts_fit, panel):
    with pytest.raises(bo.InputError, match="two or more occasions"):
        bo.TransitionGMM(two_classes.data, 2)
    with pytest.raises(bo.InputError, match="TransitionGMM"):
        nuts_fit.transitions()
    with pytest.raises(bo.InputError, match="likelihood"):
        bo.TransitionGMM(panel.data, 2, likelihood="pairwise")


@pytest.mark.reference_data
def test_the_maximum_is_that_of_mplus(shared):
    path = shared / "data/transitions/lsay_science_long.csv"
    model = bo.TransitionGMM(bo.read(path, [f"q{n}" for n in range(1, 6)], id="id", occasion="grade"), 4)
    assert model.n_parameters == 35
    assert model.maximum_log_likelihood(random_seed=0) == pytest.approx(-14542.768, abs=0.05)
