"""Codes that the answers, or their own spacing, show to be no part of the scale."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bayes_ordmix import InputError, OrdinalData, read, simulate

RNG = np.random.default_rng(0)
CODES = np.digitize(RNG.normal(size=(600, 1)) + RNG.normal(size=(600, 6)), [-1.3, -0.4, 0.4, 1.3])
TABLE = pd.DataFrame(CODES + 1, columns=list("abcdef"))
SKIPPED = RNG.random(CODES.shape) < 0.1


def advice(table, keyword, **options):
    with pytest.raises(InputError) as error:
        OrdinalData(table, **options)
    return {keyword: ast.literal_eval(re.search(rf"{keyword}=(\[.*?]|{{.*?}})", str(error.value))[1])}


@pytest.mark.parametrize("code", [0, 6])
@pytest.mark.parametrize(
    "skipped",
    [SKIPPED, SKIPPED & (np.arange(6) == 2), RNG.random(CODES.shape) < RNG.beta(0.4, 3.6, (600, 1))],
    ids=["all items", "one item", "the same persons"],
)
def test_a_missing_code_that_continues_the_scale(code, skipped):
    table = TABLE.mask(skipped, code)
    assert_array_equal(OrdinalData(table, **advice(table, "missing")).codes, np.where(skipped, -1, CODES))
    assert set(OrdinalData(table, categories=sorted([code, *range(1, 6)])).n_categories) == {6}


@pytest.mark.parametrize(
    "recoding",
    [{3: 5, 4: 3, 5: 4}, {"c": {3: 5, 4: 3, 5: 4}}, {1: 5, 4: 1, 5: 4}],
    ids=["midpoint last", "one item", "alphabet"],
)
def test_codes_out_of_order_get_their_order(recoding):
    table = TABLE.replace(recoding)
    assert OrdinalData(table, **advice(table, "categories")).codes.tolist() in (
        CODES.tolist(),
        (4 - CODES).tolist(),
    )


def test_counts_are_evidence_as_their_rows_are():
    patterns = TABLE.iloc[:, :3].mask(SKIPPED[:, :3], 6).value_counts().reset_index()
    assert advice(patterns, "missing", counts="count") == {"missing": [6]}


def test_labels_out_of_order_need_no_answers():
    labels = ["Disagree", "Agree", "Strongly agree", "Neutral"]
    table = pd.DataFrame({"q": pd.Categorical(labels, labels, ordered=True)})
    assert advice(table, "categories") == {"categories": ["Disagree", "Neutral", "Agree", "Strongly agree"]}


@given(st.integers(0, 10_000), st.integers(3, 7), st.integers(2, 4), st.sampled_from([0, 1]))
def test_simulated_mixtures_pass(seed, n_categories, n_components, skew):
    simulation = simulate.ordinal_mixture(500, 5, n_categories, n_components, 6, skew=skew, random_seed=seed)
    assert OrdinalData(simulation.table).n_persons == 500


def test_reversed_items_and_extreme_responders_pass():
    latent = (RNG.normal(size=(3000, 1)) * [1, -1, 1, -1, 1] + RNG.normal(size=(3000, 5))) * RNG.lognormal(
        0, 0.7, (3000, 1)
    )
    codes = np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])
    assert_array_equal(OrdinalData(codes).codes, codes)


@pytest.mark.parametrize(
    ("lowest", "strays"), [(1, [-5, -2, -1]), (1, [-5]), (1, [11]), (1, [2.5]), (0, [-1])]
)
def test_slips_and_negative_flags(lowest, strays):
    table = (TABLE + lowest - 1).astype(float)
    table.iloc[: len(strays), 1] = strays
    assert advice(table, "missing") == {"missing": strays}


def test_a_bipolar_scale_needs_no_zero():
    table = TABLE.clip(upper=4).replace({1: -2, 2: -1, 3: 1, 4: 2})
    assert OrdinalData(table).categories["a"][0] == -2


@pytest.mark.reference_data
@pytest.mark.parametrize("name", ["adhd", "athenstaedt_gender", "msq_films", "yle2015_4parties", "zoo"])
def test_real_questionnaires_pass(shared, name):
    path = shared / f"data/groups/{name}.csv"
    table = pd.read_csv(path)
    assert read(path, table.columns[1:]).n_persons == len(table)
