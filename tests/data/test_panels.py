"""Occasions, wide panels, and the columns that describe persons."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayes_ordmix import DataWarning, InputError, LatentGMM, OrdinalData
from bayes_ordmix.data.occasions import in_time_order

RNG = np.random.default_rng(0)
CUBE = RNG.integers(0, 4, (40, 3, 2))  # persons × occasions × items
FLAT = CUBE.reshape(40, 6)
LONG = pd.DataFrame(CUBE.reshape(120, 2), columns=["a", "b"])
LONG = LONG.assign(id=np.arange(120) // 3, wave=np.arange(120) % 3 + 1, x=np.arange(120.0)).sample(
    frac=1, random_state=0
)
FLAT_TABLE = pd.DataFrame(CUBE[:, 0], columns=["a", "b"])


def panel(table=LONG, **options):
    return OrdinalData(table, ["a", "b"], id="id", occasion="wave", **options)


@pytest.mark.parametrize(
    "order",
    [
        ["enrollment_arm_1", "week_6_arm_1", "month_6_arm_1", "final_visit_arm_1"],
        ["Screening", "Baseline", "Visit 2", "Visit 10"],
        ["Jan", "Feb", "April"],
        ["Nov 2023", "Jan 2024", "March 2024"],
        ["3 days", "6 weeks", "3 months", "1 year"],
        ["pre", "mid", "post", "6-month follow-up", "1 year follow-up"],
        ["11/1/2023", "2/1/2024"],
        ["31.12.2023", "1.2.2024", "15.3.2024"],
        ["Q4 2023", "Q1 2024"],
        ["first", "second", "third", "fourth"],
        ["T0", "T0.5", "T2", "T10"],
        ["A", "B", "C"],
    ],
)
@given(shuffle=st.randoms())
def test_names_that_give_the_order_in_time(order, shuffle):
    assert in_time_order(shuffle.sample(order, len(order))) == order


@pytest.mark.parametrize(
    "names",
    [
        ["Nov", "Dec", "Jan"],
        ["autumn", "winter", "spring"],
        ["1/3/2024", "2/2/2024", "3/1/2024"],
        ["pre", "post", "6 months"],
        ["Q4 23", "Q1 24", "Q2 24"],
    ],
)
def test_an_order_in_doubt_is_asked_for(names):
    table = LONG.assign(wave=LONG["wave"].map(dict(enumerate(names, 1))))
    with pytest.raises(InputError, match="occasions="):
        panel(table)
    data = panel(table, occasions=names)
    assert_array_equal(data.codes, FLAT)
    assert_array_equal(data.encode(table).codes, FLAT)
    with pytest.raises(InputError, match="once"):
        panel(table, occasions=names[:2])


@pytest.mark.parametrize(
    ("naming", "wide"),
    [
        ("{item}_t{occasion}", True),
        ("{item}.{occasion}", True),
        *[(p, p) for p in ("{item}{occasion}", "w{occasion}_{item}")],
    ],
)
def test_a_wide_panel(naming, wide):
    table = LONG.pivot(index="id", columns="wave").iloc[:, ::-1]
    table.columns = [naming.format(item=item, occasion=when) for item, when in table.columns]
    table = table.assign(birth_year=1990).reset_index()
    data = OrdinalData(table, ["a", "b"], id="id", wide=wide)
    assert_array_equal(data.codes, FLAT)
    assert data.align("x", "x", data.occasions[1]).tolist() == list(range(1, 120, 3))
    assert_array_equal(OrdinalData.from_dataset(data.to_dataset()).encode(table[5:]).codes, FLAT[5:])


def test_declared_occasions_stand_unless_the_alphabet_seems_to_have_ordered_them():
    waves = pd.Categorical(LONG["wave"], ordered=True)
    assert panel(LONG.assign(wave=waves.rename_categories(["Mar", "Feb", "Jan"]))).occasions[0] == "Mar"
    with pytest.raises(InputError, match=r"occasions=\['baseline', '6 weeks', '1 year'\]"):
        panel(LONG.assign(wave=waves.rename_categories(["1 year", "6 weeks", "baseline"])))


def test_a_covariate_that_changes_needs_its_occasion():
    data = panel()
    for covariates in (["x"], LONG[["x"]], LONG[["id", "wave", "x"]]):
        with pytest.raises(InputError, match=r"'x' changes.*covariates=\['x@1'\]"):
            LatentGMM(data, 1, covariates=covariates)
    second = LONG[LONG["wave"] == 2]
    for covariates in (["x@2"], second[["id", "x"]], second[["x"]]):
        model = LatentGMM(data, 1, covariates=covariates)
        assert model.coding.centres == [59.5]
    assert data.encode(LONG[LONG["id"] == 1]).other["x@2"].tolist() == [4]


def test_an_outcome_takes_its_occasion():
    for outcome in ("x", LONG["x"], LONG.set_index(["id", "wave"])["x"]):
        with pytest.raises(InputError, match="occasion=1"):
            panel().align(outcome, "The outcome")
        assert panel().align(outcome, "The outcome", 3).tolist() == list(range(2, 120, 3))


def test_missing_codes_hold_in_other_columns_where_they_are_no_values():
    table = FLAT_TABLE.assign(age=[-99, *range(1, 40)], job=["refused", *["a", "b", "c"] * 13])
    data = OrdinalData(table, ["a", "b"], missing=[-99, 9, "Refused"])
    assert data.other.isna().sum().tolist() == [1, 1]
    with pytest.warns(DataWarning, match=r"missing=\{'age': \[9\]\}"):
        assert data.align(table["age"], "x").isna().sum() == 1
    loaded = OrdinalData.from_dataset(data.to_dataset())
    assert loaded.encode(table.iloc[[0, 9]]).other["age"].isna().tolist() == [True, False]
    assert OrdinalData(table, ["a", "b"], missing={"age": [-99, 9]}).other["age"].isna().sum() == 2
    with pytest.raises(InputError, match=r"missing=\{'age': \[-99\]\}"):
        LatentGMM(OrdinalData(table, ["a", "b"]), 1, covariates=["age"])


def test_spellings_of_a_level_are_one_level():
    table = FLAT_TABLE.assign(sex=["Male", "male ", "Female", "Male"] * 10)
    coding = LatentGMM(OrdinalData(table, ["a", "b"]), 1, covariates=["sex"]).coding
    assert coding.levels == {"sex": ["Female", "Male"]}
    assert_allclose(coding.design(pd.DataFrame({"sex": ["MALE", "female"]})), [[0.25], [-0.75]])


@given(st.permutations(range(40)), st.sampled_from([0, 1, 1000]))
def test_weights_follow_their_ids(ids, first_id):
    table = FLAT_TABLE.assign(id=np.array(ids) + first_id)
    weights = pd.Series(np.arange(1, 41) / 20.5, pd.RangeIndex(first_id, first_id + 40, name="id"))
    for given_as in [weights] + [weights.rename_axis(None)] * (first_id > 0):
        assert_allclose(OrdinalData(table, id="id", weights=given_as).weights, weights[table["id"]])


def test_weights_that_cannot_be_matched():
    table = FLAT_TABLE.assign(id=np.arange(40)[::-1])
    with pytest.raises(InputError, match="ids or the table's row labels"):
        OrdinalData(table, id="id", weights=pd.Series(np.arange(40.0), table["id"].to_numpy()))
    with pytest.raises(InputError, match="no row for"):
        OrdinalData(table, id="id", weights=pd.Series(1.0, range(20, 60)))
    assert_allclose(
        panel(weights=pd.Series(np.arange(40) / 19.5).rename_axis("id")).weights, np.arange(40) / 19.5
    )
