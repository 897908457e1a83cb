"""Layouts, the survey design, and what models do with the data."""

from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from bayes_ordmix import DataWarning, InputError, OrdinalData

CUBE = np.random.default_rng(0).integers(0, 4, (40, 2, 3))
FLAT = CUBE.transpose(0, 2, 1).reshape(40, 6)
WAVES = [1, 2, 10]


@pytest.fixture
def wide():
    index = pd.Index([f"p{row}" for row in range(40)][::-1], name="who")
    return pd.DataFrame(CUBE[:, 0] + 1, index, ["a", "b", "c"])


@pytest.fixture
def long():
    rows = [
        {"id": person, "wave": wave, "a": CUBE[person, 0, t], "b": CUBE[person, 1, t], "age": 20 + person + t}
        for person in range(40)
        for t, wave in enumerate(WAVES)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0).reset_index(drop=True)


def panel(table, **options):
    return OrdinalData(table, ["a", "b"], **{"id": "id", "occasion": "wave", **options})


def test_the_three_layouts_agree(long):
    columns = long.pivot(index="id", columns="wave", values=["a", "b"])
    columns["age", ""] = 30
    for data in (panel(long), OrdinalData(columns), OrdinalData(CUBE, ["a", "b"])):
        assert_array_equal(data.codes, FLAT)
        assert data.index.tolist() == list(range(40))
    assert panel(long).variables == ["a@1", "b@1", "a@2", "b@2", "a@10", "b@10"]
    assert panel(long).other["age@1"].tolist() == list(range(20, 60))
    assert list(OrdinalData(columns).other) == ["age"]


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "10"],
        ["w1", "w2", "w10"],
        ["pre", "post", "follow-up"],
        ["2020-01-05", "2020-11-01", "2021-01-01"],
    ],
)
def test_occasions_are_in_time_order(long, names):
    assert_array_equal(
        panel(long.assign(wave=long["wave"].map(dict(zip(WAVES, names, strict=True))))).codes, FLAT
    )


def test_a_missed_occasion_is_missing_answers(long):
    expected = FLAT.copy()
    expected[3, 2:4] = -1
    assert_array_equal(panel(long.query("not (id == 3 and wave == 2)")).codes, expected)
    expected = FLAT.copy()
    expected[:, 2] = -1
    columns = long.pivot(index="id", columns="wave", values=["a", "b"]).drop(columns=[("a", 2)])
    with pytest.warns(DataWarning, match="Nobody answered 'a@2'"):
        assert_array_equal(OrdinalData(columns).codes, expected)


def test_a_person_may_be_several_columns_or_index_levels(long):
    split = long.assign(site=long["id"] // 10, id=long["id"] % 10)
    for table in (split, split.set_index(["site", "id", "wave"])):
        data = panel(table, id=["site", "id"])
        assert_array_equal(data.codes, FLAT)
        assert data.index[13] == (1, 3) and data.index.names == ["site", "id"]
        assert data.align(table[["age"]] if "id" not in table else table, "x", 2)["age"].iloc[13] == 34


def test_bad_keys_are_listed_or_left_out(long):
    extra = pd.DataFrame({"id": [3, np.nan], "wave": [2, 1], "a": 0, "b": 0})
    table = pd.concat([long, extra], ignore_index=True)
    with pytest.raises(InputError, match=r"\(3, 2\).*'id' is blank at index 121"):
        panel(table)
    with pytest.warns(DataWarning, match="left out"):
        data = panel(table, drop_bad_keys=True)
    assert_array_equal(data.codes, panel(long.query("not (id == 3 and wave == 2)")).codes)


def test_long_data_faults(long):
    with pytest.raises(InputError, match="needs id="):
        OrdinalData(long, occasion="wave")
    with pytest.raises(InputError, match="occasion="):
        OrdinalData(long, ["a", "b"], id="id")
    with pytest.raises(InputError, match="changes over the occasions"):
        panel(long, weights="age")
    with pytest.raises(InputError, match="limit is 200"):
        panel(long.assign(wave=range(120)))


def test_blank_rows_stay_on_the_index(wide):
    table = wide.astype(float)
    table.iloc[0] = np.nan
    data = OrdinalData(table)
    assert data.index.equals(wide.index) and data.codes[0].tolist() == [-1] * 3
    assert data.describe().loc["a"].tolist() == ["1 < 2 < 3 < 4", 39, 1]
    assert "40 persons × 3 items; 1 persons with no answer" in repr(data)


def test_counts_stand_for_rows(wide):
    patterns = wide.value_counts().reset_index()
    data = OrdinalData(patterns, counts="count")
    assert data.n_persons == 40
    pd.testing.assert_frame_equal(data.describe(), OrdinalData(wide).describe())


def test_the_survey_design(wide):
    weights, counts = np.linspace(1, 5, 40), np.arange(40) % 3
    table = wide.assign(w=1000 * weights, psu=np.arange(40) % 2, stratum=["n"] * 20 + ["s"] * 20)
    data = OrdinalData(table, counts=counts, weights="w", cluster="psu", strata="stratum")
    assert data.items == ["a", "b", "c"]
    assert_allclose(data.weights, weights / np.average(weights, weights=counts))
    assert_array_equal(data.cluster, 2 * (np.arange(40) // 20) + np.arange(40) % 2)
    shuffled = OrdinalData(wide, counts=counts, weights=table["w"].sort_index())
    assert_allclose(shuffled.weights, data.weights)
    part = data.take([1, 5], counts=[1, 1])
    assert part.index.tolist() == ["p38", "p34"] and part.categories == data.categories
    assert_allclose(part.weights, weights[[1, 5]] / weights[[1, 5]].mean())


@pytest.mark.parametrize(
    ("role", "value"),
    [("counts", 1.5), ("counts", -1), ("weights", np.nan), ("weights", "heavy"), ("cluster", None)],
)
def test_a_bad_design_value_is_named(wide, role, value):
    with pytest.raises(InputError, match=rf"{role}= column 'x' holds .* at index 'p39'"):
        OrdinalData(wide.assign(x=[value] + [1] * 39), **{role: "x"})


def test_new_persons_are_matched_by_name(wide):
    data = OrdinalData(wide, missing=[9])
    new = pd.DataFrame({"note": ["x"], "c": ["4"], "b": [9], "a": [2.0]}, index=["new"])
    assert data.encode(new).codes.tolist() == [[1, -1, 3]]
    assert data.encode(new).index.tolist() == ["new"]
    assert data.encode([[2, None, 4]]).codes.tolist() == [[1, -1, 3]]
    with pytest.raises(InputError, match="'a' holds 5"):
        data.encode(new.assign(a=5))
    with pytest.raises(InputError, match="no column 'b'"):
        data.encode(new.drop(columns="b"))


def test_other_ordinal_data_are_recoded(wide):
    data = OrdinalData(wide)
    upper = wide[wide["a"] > 1]
    assert_array_equal(data.encode(OrdinalData(upper[["c", "a", "b"]])).codes, upper - 1)
    with pytest.raises(InputError, match="lack the items 'c'"):
        data.encode(OrdinalData(wide[["a", "b"]]))


def test_new_persons_in_a_panel(long, wide):
    data = panel(long)
    late = long[long["wave"] > 1]
    for new in (late, panel(late)):
        assert_array_equal(data.encode(new).codes, np.where(np.arange(6) < 2, -1, FLAT))
    assert_array_equal(data.encode(CUBE[:1]).codes, FLAT[:1])
    with pytest.raises(InputError, match="occasions 11"):
        data.encode(long.assign(wave=long["wave"].replace(10, 11)))
    with pytest.raises(InputError, match="have none"):
        data.encode(OrdinalData(wide))


def test_align_by_index(wide):
    data = OrdinalData(wide)
    pd.testing.assert_series_equal(data.align(wide["a"].sort_index(), "outcome"), wide["a"])
    with pytest.raises(InputError, match="outcome has no row for 'p39'"):
        data.align(wide["a"].iloc[1:], "outcome")


def test_align_traces_rows_to_ids(long):
    table = long.assign(x=long["id"] * 2)
    data = panel(table)
    for values in (table[["id", "x"]], table[["x"]], table.groupby("id")[["x"]].max().iloc[::-1]):
        assert data.align(values, "covariates").to_dict("list") == {"x": list(range(0, 80, 2))}


def test_from_codes_takes_only_the_scales(wide):
    data = OrdinalData(wide, weights=np.arange(40))
    new = OrdinalData.from_codes(np.array([[0, -1, 3]]), data)
    assert_array_equal(new.values(), [[1, np.nan, 4]])
    assert new.weights is None and new.n_persons == 1


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(40),
        pd.Index([f"é{row}" for row in range(40)], name="who"),
        pd.Index([1, "1"] * 20),
        pd.Index([None, *range(39)], dtype="Int64"),
        pd.date_range("2020", periods=40),
        pd.Index(pd.date_range("2020", periods=40).date),
        pd.Index([UUID(int=row) for row in range(40)]),
        pd.Index([f"{row:04}" for row in range(40)]),
        pd.date_range("2020", periods=40, tz="UTC"),
        pd.MultiIndex.from_product([["x", "y"], range(20)], names=["site", "id"]),
    ],
)
def test_netcdf_round_trip(wide, index, tmp_path):
    table = wide.assign(a=wide["a"] > 2, b=wide["b"].astype(str) + " or <b>").set_axis(index)
    data = OrdinalData(table, missing=[9], weights=np.arange(40), strata=np.arange(40) % 2)
    data.to_dataset().to_netcdf(tmp_path / "data.nc")
    loaded = OrdinalData.from_dataset(xr.load_dataset(tmp_path / "data.nc"))
    assert loaded.index.equals(index) and (loaded.index.names, loaded.index.dtype) == (
        index.names,
        index.dtype,
    )
    assert repr(loaded) == repr(data) and loaded.cluster is None
    assert_array_equal(loaded.weights, data.weights)
    assert_array_equal(loaded.encode(table.assign(c=9)).codes, np.where([0, 0, 1], -1, data.codes))


def test_a_stored_panel_still_reads_long_tables(long):
    loaded = OrdinalData.from_dataset(panel(long).to_dataset())
    assert_array_equal(loaded.encode(long).codes, FLAT)
