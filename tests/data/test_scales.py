"""Which columns are items, and what their categories are."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_ordmix import DataWarning, InputError, OrdinalData

pytestmark = pytest.mark.filterwarnings("error")

TRUE = np.random.default_rng(0).integers(0, 5, (200, 3))
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def table(codes=TRUE, **extra):
    return pd.DataFrame(codes, columns=["a", "b", "c"]).assign(**extra)


def labelled(labels):
    return table(np.array(labels, dtype=object)[TRUE])


@pytest.mark.parametrize(
    "points",
    [
        [0, 1, 2, 3, 4],
        [-2, -1, 0, 1, 2],
        [10, 20, 30, 40, 50],
        [101, 102, 103, 104, 105],
        [1, 3, 5, 7, 9],
        [5, 6, 7, 8, 9],
        [0.1, 0.2, 0.1 + 0.2, 0.4, 0.5],
        [5.4e-79, 1.0, 2.0, 3.0, 4.0],
        ["8", " 9", "10.0", "11", "12 "],
        ["1 Never", "2. Rarely", "(3) Often", "4", "5 = Always"],
    ],
)
def test_any_coding_gives_the_same_codes(points):
    data = OrdinalData(labelled(points))
    np.testing.assert_array_equal(data.codes, TRUE)
    assert data.codes.dtype == np.int8 and data.codes.flags.c_contiguous


@pytest.mark.parametrize("dtype", ["Int8", "Float32", "string", "category", "int64[pyarrow]", object])
def test_every_column_type_keeps_its_blanks(dtype):
    frame = table().astype("Int64").mask(TRUE[:, ::-1] + 1 == TRUE).astype(dtype)
    np.testing.assert_array_equal(OrdinalData(frame).codes, np.where(frame.isna(), -1, TRUE))


def test_categories_are_kept_per_item():
    frame = table(a=TRUE[:, 0] > 2, b=np.where(TRUE[:, 1] > 2, "Yes", "no"), d=np.arange(200) % 7 + 1)
    assert OrdinalData(frame).categories == {
        "a": [False, True],
        "b": ["no", "Yes"],
        "c": [0, 1, 2, 3, 4],
        "d": [1, 2, 3, 4, 5, 6, 7],
    }


def test_items_may_be_named_by_integers():
    data = OrdinalData(pd.DataFrame(TRUE), [2, 0], categories={0: range(6)})
    assert data.items == ["2", "0"] and data.n_categories.tolist() == [5, 6]
    np.testing.assert_array_equal(data.codes, TRUE[:, [2, 0]])


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_midpoints_of_equal_bins_are_their_own_values(seed, n_bins):
    rng = np.random.default_rng(seed)
    bins = rng.integers(0, n_bins, (60, 4))
    midpoints = rng.normal(size=4) + rng.uniform(0.1, 1, 4) * (bins + 0.5)
    data = OrdinalData(midpoints)
    np.testing.assert_allclose(data.values(), midpoints, rtol=1e-12)
    np.testing.assert_array_equal(data.codes, bins - bins.min(axis=0))


@pytest.mark.parametrize(
    ("used", "scale"),
    [
        ([1, 2, 4, 5, 5], [1, 2, 3, 4, 5]),
        ([10, 20, 30, 50, 50], [10, 20, 30, 40, 50]),
        ([0.25, 0.75, 2.25, 2.75, 2.75], [0.25, 0.75, 1.25, 1.75, 2.25, 2.75]),
        ([5, 6, 7, 8, 10], [5, 6, 7, 8, 9, 10]),
        ([0, 33, 67, 100, 100], [0, 33, 67, 100]),
    ],
)
def test_an_unused_inner_point_is_a_category(used, scale):
    data = OrdinalData(labelled(used))
    assert data.categories["a"] == scale
    assert data.encode(table([[scale[-2]] * 3])).codes.tolist() == [[len(scale) - 2] * 3]


def test_other_items_vouch_for_a_sparse_scale():
    full = np.arange(44) % 11
    frame = pd.DataFrame({"a": full, "b": full[::-1], "c": [0] * 30 + [1] * 8 + [2, 2, 3, 3, 7, 9]})
    assert OrdinalData(frame).categories["c"] == list(range(10))


def test_a_thin_tail_past_one_empty_point_is_kept_with_a_warning():
    with pytest.warns(DataWarning, match=r"'a' holds 7.*taken as answers"):
        data = OrdinalData(table(a=[7, 5, *TRUE[2:, 0]]))
    assert data.categories["a"] == list(range(8))


@pytest.mark.parametrize(
    ("lowest", "size", "strays"),
    [
        (0, 4, [7, 9]),
        (0, 4, [7]),
        (1, 2, [9]),
        *[(1, 5, [code]) for code in (8, 9, 99, 999, -9, -1, 50)],
        (1, 5, [-9, 99]),
        (1, 7, [9]),
        (0, 11, [77, 88]),
    ],
)
def test_stray_codes_are_refused_until_declared(lowest, size, strays):
    codes = np.random.default_rng(1).integers(0, size, (200, 3))
    frame = table(codes + lowest)
    frame.loc[: len(strays) - 1, "b"] = strays
    with pytest.raises(InputError, match=r"'b'.*categories=") as error:
        OrdinalData(frame)
    assert f"missing={strays}" in str(error.value)
    codes[: len(strays), 1] = -1
    for missing in (strays, {"b": strays}):
        np.testing.assert_array_equal(OrdinalData(frame, missing=missing).codes, codes)


def test_one_items_strays_do_not_excuse_anothers():
    frame = table(TRUE[:30].clip(max=3))
    frame.iloc[:2] = [[7, 7, 9], [9, 9, 9]]
    with pytest.raises(InputError, match=r"likewise 'b', 'c'.*missing=\[7, 9\]"):
        OrdinalData(frame)


def test_a_missing_code_that_is_an_answer_elsewhere_is_given_per_item():
    frame = table(a=[9, *TRUE[1:, 0]], c=np.arange(200) % 11)
    with pytest.raises(InputError, match=r"missing=\{'a': \[9\]\}"):
        OrdinalData(frame)
    with pytest.warns(DataWarning, match="removes 9 from the middle of the scale of 'c'"):
        OrdinalData(frame, missing=9)


def test_uneven_codes_are_kept_with_a_warning():
    with pytest.warns(DataWarning, match="unevenly spaced"):
        np.testing.assert_array_equal(OrdinalData(labelled([1, 2, 4, 8, 16])).codes, TRUE)


def test_text_needs_an_order_and_the_error_shows_it():
    with pytest.raises(InputError) as error:
        OrdinalData(labelled(AGREEMENT))
    assert f"categories={AGREEMENT}" in str(error.value)


def test_spellings_of_a_label_are_one_category():
    frame = labelled(AGREEMENT)
    frame.iloc[::2] = frame.iloc[::2].map(lambda label: f" {label.upper()} ")
    data = OrdinalData(frame, categories=AGREEMENT)
    np.testing.assert_array_equal(data.codes, TRUE)
    np.testing.assert_array_equal(data.values(), TRUE + 1)


def test_an_ordered_categorical_keeps_its_order_and_unused_categories():
    frame = labelled(AGREEMENT).astype(pd.CategoricalDtype(["Never", *AGREEMENT], ordered=True))
    np.testing.assert_array_equal(OrdinalData(frame).codes, TRUE + 1)
    reversed_numbers = table().astype(pd.CategoricalDtype([4, 3, 2, 1, 0], ordered=True))
    np.testing.assert_array_equal(OrdinalData(reversed_numbers).codes, 4 - TRUE)


def test_dont_know_is_not_a_top_category():
    frame = labelled(["1 Never", "2 Rarely", "3 Often", "4 Always", "5 Don't know"])
    with pytest.raises(InputError, match="missing="):
        OrdinalData(frame)
    for missing in ([5], ["5 don't know"]):
        np.testing.assert_array_equal(
            OrdinalData(frame, missing=missing).codes, np.where(TRUE == 4, -1, TRUE)
        )


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "column",
    [
        np.arange(200),
        18 + np.arange(200) % 8,
        np.array([0.4715, 0.943, 1.1795, 2.3575])[np.arange(200) % 4],
        np.random.default_rng(0).normal(size=200),
        [f"remark number {row % 9}" for row in range(200)],
        pd.date_range("2020-01-01", periods=200),
        [[1, 2]] * 200,
    ],
    ids=["id", "student age", "weight", "continuous", "free text", "date", "lists"],
)
def test_other_columns_are_never_items(column, named):
    with pytest.raises(InputError, match=r"'x'.*items="):
        OrdinalData(table(x=column), ["a", "b", "c", "x"] if named else None)


def test_an_age_group_is_an_item_only_when_named():
    frame = table(age=np.arange(200) % 4)
    with pytest.raises(InputError, match=r"'age'.*items="):
        OrdinalData(frame)
    assert OrdinalData(frame, ["a", "age"]).n_categories.tolist() == [5, 4]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table(b=3), {}, "'b' is constant"),
        (table(b=np.nan), {}, "'b' is empty"),
        (table(b=[np.inf, *TRUE[1:, 1]]), {}, "'b' holds inf"),
        (table(b=["refused", *TRUE[1:, 1]]), {}, r"missing=\['refused'\]"),
        (table(), {"categories": [0, 1, 2, 3]}, "'a' holds 4"),
        (table(), {"categories": [0, 1, 1, 2, 3, 4]}, "repeats"),
        (table(), {"categories": range(31)}, "limit is 30"),
        (table(), {"categories": 5}, "needs a list"),
        (table(), {"categories": range(5), "missing": [4]}, "both"),
        (table(), {"missing": {"z": [9]}}, "'z'"),
        (table(), {"items": ["A"]}, "Is 'a' meant"),
        (table(), {"items": ["a", "a"]}, "more than once"),
        (table().set_axis(["a", "a", "c"], axis=1), {}, "more than one column"),
        (table().iloc[:0], {}, "no rows"),
        (np.zeros((5, 201)), {}, "limit is 200"),
        (np.zeros(5), {}, "shape"),
        ("answers.csv", {}, "read"),
    ],
)
def test_faults_are_named(frame, options, message):
    with pytest.raises(InputError, match=message):
        OrdinalData(frame, **options)


def test_identical_items_are_named():
    with pytest.warns(DataWarning, match="'a' and 'c'"):
        OrdinalData(table(c=TRUE[:, 0] + 1))
