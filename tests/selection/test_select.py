import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo
from bayes_ordmix.api import selecting
from bayes_ordmix.inference import sampling
from bayes_ordmix.selection import screening
from bayes_ordmix.selection.candidates import Candidate, Family
from bayes_ordmix.selection.rule import Entry, Rule


@pytest.fixture(scope="module")
def three_classes():
    return bo.simulate.ordinal_mixture(1000, 6, 4, 3, 5.0, random_seed=0).data


@pytest.fixture(scope="module")
def choice(three_classes, quick):
    return bo.select(three_classes, range(2, 5), **quick)


def test_the_true_model_is_chosen_against_one_correlated_class(choice):
    table = choice.table
    assert table.loc[table["chosen"], ["n_components", "correlations"]].to_numpy().tolist() == [[3, "zero"]]
    assert choice.rivals["chosen"].to_dict() == {
        "factor model": False,
        "factor mixture": False,
        "latent classes": True,
    }
    assert repr(choice).startswith("There are 3 groups")
    assert not choice.best.model.options["response_style"]
    assert choice.best.n_components == 3
    np.testing.assert_allclose(table["elpd_diff"], table["elpd"] - table["elpd"].max(), atol=1e-8)


def test_screened_scores_are_those_of_the_fit(choice):
    row = choice.table[choice.table["chosen"]].iloc[0]
    assert row["elpd"] == pytest.approx(choice.best.loo().elpd, abs=2)
    assert row["waic"] == pytest.approx(choice.best.waic().elpd, abs=2)
    highest = choice.best.model.maximum_log_likelihood(starts=2, random_seed=0)
    assert row["bic"] == pytest.approx(row["n_parameters"] * np.log(1000) - 2 * highest, abs=2)


def test_folds_stand_in_where_laplace_fails(choice, three_classes, quick, monkeypatch):
    for module in (screening, sampling):
        monkeypatch.setattr(module, "is_nearly_normal", lambda *_, **__: False)
    with pytest.warns(bo.ConvergenceWarning):
        options = {"correlations": "zero", "variances": "equal", "likelihood": "pairwise"} | quick
        row = bo.select(three_classes, 3, response_style=False, **options).table.iloc[-1]
    assert row["status"] == "far from normal; scored by folds"
    assert row["elpd"] == pytest.approx(choice.best.loo().elpd, abs=0.5 * row["n_parameters"])


def test_one_correlated_class_is_not_split(quick):
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(6), 0.5 + 0.5 * np.eye(6), 1500)
    answers = pd.DataFrame(np.digitize(latent, [0.3, 1.0, 1.6]))
    assert bo.select(answers, range(1, 6), correlations="zero", **quick).best.n_components == 1


def test_unidentified_candidates_are_listed_as_skipped(quick):
    table = bo.select(
        bo.simulate.ordinal_mixture(500, 4, 2, 2, 5.0, random_seed=0).data, [2, 3], **quick
    ).table
    skipped = table[table["status"].str.startswith("skipped")]
    assert set(table.index[table["n_components"] == 3]) <= set(skipped.index)
    assert skipped["elpd"].isna().all()


def test_cores_do_not_change_the_table(two_classes, quick):
    one, two = (bo.select(two_classes.data, range(1, 4), cores=n, **quick).table for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_ranks_are_searched_on_three_way_data(quick):
    chosen = []
    for seed in range(4):
        data = bo.simulate.three_way_mixture(600, 4, 3, 5, 3, 2, 1, random_seed=seed).data
        options = bo.select(data, 3, correlations="varying", variances="varying", **quick).best.model.options
        chosen.append((options["n_components"], options["item_rank"], options["occasion_rank"]))
    assert chosen.count((3, 2, 1)) >= 3


def pick(gain, error, extra_parameters, n_components=(1, 2), effect=1.0, factors=(0, 0), worst=0.0, **design):
    """The rule's choice between a model and a larger one, on 100 persons."""
    noise, data = np.tile([1.0, -1.0], 50), bo.OrdinalData(pd.DataFrame({"q": [0, 1] * 50}), **design)
    first, second = (
        Candidate(k, Family.of_factors(q), False, rank)
        for rank, (k, q) in enumerate(zip(n_components, factors, strict=True))
    )
    entries = {
        first: Entry(0 * noise, 0.0, 25),
        second: Entry(gain / 100 + error / 10 * noise, gain, 25 + extra_parameters),
    }
    return Rule(data, worst, entries, effect).preferences()[0].item_rank


def test_a_class_must_pay_its_share_of_all_that_the_items_have_in_common():
    assert [pick(10, 5, 4, worst=-1000.0), pick(10, 5, 4, worst=-3000.0)] == [1, 0]


def test_classes_win_a_tie_with_the_factor_that_mimics_them():
    assert [pick(0, 5, 1, factors=(1, 0)), pick(-7, 5, 1, factors=(1, 0))] == [1, 0]


def test_the_rule_wants_a_gain_beyond_its_error_and_the_charge():
    assert [pick(10, 5, 4), pick(10, 12, 4), pick(10, 5, 20)] == [1, 0, 0]


def test_the_rule_follows_the_design():
    assert [pick(10, 5, 10), pick(10, 5, 10, effect=3.0)] == [1, 0]
    assert [pick(10, 5, 4, cluster=np.arange(100) // 10), pick(10, 5, 4, cluster=np.arange(100) % 10)] == [
        1,
        0,
    ]


def test_fewer_parameters_never_buy_more_classes_than_the_leader_has():
    assert [pick(-4, 5, -4), pick(-4, 5, -4, n_components=(2, 2))] == [0, 1]


def test_surplus_classes_show_their_problems(two_classes, quick):
    table = bo.select(two_classes.data, range(2, 7), correlations="equal", variances="equal", **quick).table
    assert table.loc[table["chosen"], "status"].item() == "ok"
    assert table.loc[table["n_components"] > 2, "status"].str.contains("rival solutions").any()


def test_a_choice_that_fails_its_checks_gives_way_to_one_as_good(choice, three_classes, quick, monkeypatch):
    def fails_with_equal_variances(mode, *_):
        return mode.target.structure.variances != "equal"

    def as_good(rule):
        return [preferences(rule)[0], *(each for each in rule.entries if each.n_components == 3)]

    preferences = Rule.preferences
    monkeypatch.setattr(sampling, "is_nearly_normal", fails_with_equal_variances)
    monkeypatch.setattr(Rule, "preferences", as_good)
    found = bo.select(three_classes, 3, correlations="zero", response_style=False, **quick)
    assert found.best.converged
    assert found.best.model.options["variances"] == "varying"
    assert found.table.query("n_components == 3")["status"].tolist() == ["far from normal", "ok"]
    assert "failed its checks (far from normal)" in repr(found)


def test_a_choice_with_none_as_good_gives_way_only_to_the_same_groups(quick, monkeypatch):
    monkeypatch.setattr(sampling, "is_nearly_normal", lambda mode, *_: not mode.target.structure.correlated)
    options = {"factors": [0, 1], "response_style": False} | quick
    data = bo.simulate.ordinal_mixture(2000, 6, 5, 2, 16.0, correlation=0.12, random_seed=0).data
    found = bo.select(data, range(1, 4), **options)
    assert (found.best.converged, found.best.n_groups, found.best.model.options["factors"]) == (True, 2, None)
    assert "finds the same groups" in found.notes[0]

    one_trait = bo.simulate.ordinal_mixture(800, 6, 5, 1, factors=1, correlation=0.5, random_seed=0).data
    with pytest.warns(bo.ConvergenceWarning):  # neither bands of the trait nor independent items will do
        found = bo.select(one_trait, range(1, 4), **options)
    assert (found.best.n_groups, found.best.model.options["factors"]) == (1, 1)


def test_the_search_goes_on_past_its_own_edge_and_says_so_at_the_users(quick, monkeypatch):
    options = {"correlations": "equal", "variances": "equal"} | quick
    three_classes = bo.simulate.ordinal_mixture(1000, 6, 4, 3, 8.0, random_seed=0).data
    with pytest.warns(bo.DataWarning, match="2 classes, the most that were tried"):
        assert "more may fit better" in repr(bo.select(three_classes, [1, 2], **options))
    monkeypatch.setattr(selecting, "_FIRST_SIZES", range(1, 3))
    found = bo.select(three_classes, **options)
    assert (found.best.n_components, found.table["n_components"].max(), found.notes) == (3, 4, ())


def test_by_default_a_family_stops_once_classes_have_ceased_to_pay(two_classes, quick):
    options = {"correlations": ["zero", "equal"], "variances": "equal"} | quick
    thrifty, whole = (bo.select(two_classes.data, sizes, **options).table for sizes in (None, range(1, 8)))
    assert len(thrifty) < len(whole)
    assert thrifty.query("chosen")["elpd"].item() == pytest.approx(
        whole.query("chosen")["elpd"].item(), abs=0.5
    )


@pytest.mark.parametrize(("trait", "style"), [("skewed", 0.0), ("normal", 0.4)])
def test_a_skewed_trait_or_a_style_makes_no_groups(trait, style, quick):
    data = bo.simulate.ordinal_mixture(
        1000, 6, 5, 1, factors=1, trait=trait, response_style=style, random_seed=0
    ).data
    best = bo.select(data, **quick).best
    assert best.n_groups == 1
    assert best.finding.startswith("There is one group")
    assert best.model.options["factors"] == 1
    assert trait == "skewed" or best.model.options["response_style"]


def test_a_model_takes_the_family_and_the_style_that_the_data_show():
    plain, rich = (
        bo.LatentGMM(bo.simulate.ordinal_mixture(800, 6, 5, 2, 6.0, random_seed=0, **options).data, 2).options
        for options in ({}, {"factors": 1, "response_style": 0.4})
    )
    assert (plain["correlations"], plain["factors"], plain["response_style"]) == ("zero", None, False)
    assert (rich["factors"], rich["response_style"]) == (1, True)


def test_unknown_options_are_refused(two_classes):
    for options, message in (
        ({"covariance": "EEE"}, "covariance"),
        ({"item_rank": 2}, "three-way"),
        ({"n_components": []}, "empty"),
    ):
        with pytest.raises(bo.InputError, match=message):
            bo.select(two_classes.data, **options)


@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
def test_no_candidate_beats_the_observed_frequencies(quick):
    """With too many classes, EP's error near a correlation of 1 could be mistaken for a better fit."""
    data = bo.simulate.ordinal_mixture(10_000, 4, 3, 2, 5.0, design_seed=4057, random_seed=4057).data
    counts = np.unique(data.codes, axis=0, return_counts=True)[1]
    table = bo.select(data, **quick | {"random_seed": 4057}).table
    assert table["elpd"].max() < counts @ np.log(counts / 10_000)
    assert table.loc[table["chosen"], "n_components"].item() == 2
