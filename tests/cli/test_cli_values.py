import shlex
from argparse import ArgumentTypeError

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_ordmix import InputError
from bayes_ordmix.cli.values import by_item, column_list, text_list, whole_numbers
from bayes_ordmix.cli.wording import as_options

COLUMNS = ["id", "a", "b", "c, d", "=1+1", "x:y"]


@pytest.mark.parametrize(("text", "numbers"), [("3", [3]), ("1-3", [1, 2, 3]), ("6-7, 2,2", [2, 6, 7])])
def test_numbers_and_ranges(text, numbers):
    assert whole_numbers(text) == numbers


@pytest.mark.parametrize("text", ["", "0", "3-1", "-2", "2.5", "two", "1-", "1-99999999999"])
def test_other_text_is_no_number(text):
    with pytest.raises(ArgumentTypeError):
        whole_numbers(text)


def test_column_ranges_follow_the_file():
    assert column_list(["a:=1+1", "x:y"], COLUMNS) == COLUMNS[1:]
    assert column_list(['a,"c, d"'], COLUMNS) == column_list(["a", "c, d"], COLUMNS) == ["a", "c, d"]
    with pytest.raises(InputError, match="Write a:b"):
        column_list(["b:a"], COLUMNS)


def test_lists_are_for_all_items_or_for_one():
    lists = by_item("--x", ["9", "a=7,8", "=1+1=5"], COLUMNS)
    assert lists == {None: ["9"], "a": ["7", "8"], "=1+1": ["5"]}


def test_a_misspelt_item_is_not_taken_for_a_label():
    with pytest.raises(InputError, match="'aa'"):
        by_item("--missing", ["aa=7,9"], COLUMNS)


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("pass missing=[7, 9]; or categories=.", "pass --missing 7,9; or --categories."),
        ("pass missing={'a': [-9], 'b c': [7]}", "pass --missing a=-9 --missing 'b c=7'"),
        ("n_components=3 fails. Use variances='equal'", "--components 3 fails. Use --variances equal"),
        ("in items=[...], or drop_bad_keys=True.", "in --items, or --drop-bad-keys."),
        ("item by item: missing={item: [...]}.", "item by item: --missing ITEM=...."),
        ("Item 'id=3' is the file's. Use items=.", "Item 'id=3' is the file's. Use --items."),
        ("header=True or header=False", "--header or --no-header"),
        ("occasions=['a', 'b'], covariates=['x@1']", "--occasions a,b, --covariates x@1"),
        ("The table's id= and the file's", "The table's --id and the file's"),
        ("LatentGMM(n_components=2, factors=1) failed", "LatentGMM(n_components=2, factors=1) failed"),
    ],
)
def test_keywords_become_options(python, shell):
    assert as_options(python) == shell


@given(st.lists(st.text("ab ,'\"=]$\\-é", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_a_suggested_list_can_be_pasted(labels):
    option, text = shlex.split(as_options(f"categories={labels}"))
    assert option == "--categories"
    assert text_list(text) == by_item(option, [text], ["item"])[None] == labels
