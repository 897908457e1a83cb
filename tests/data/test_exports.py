"""Files as survey platforms, spreadsheets and statistics packages write them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayes_ordmix import InputError, OrdinalData, read
from bayes_ordmix.data import read_table

pytestmark = pytest.mark.filterwarnings("error::bayes_ordmix.errors.DataWarning")

CODES = np.random.default_rng(0).integers(0, 4, (240, 3))
ITEMS = ["a", "b", "c"]
TABLE = pd.DataFrame(CODES + 1, columns=ITEMS)
OFTEN = ["Never", "Rarely", "Often", "Always"]
QUALTRICS = 'Response ID,How calm?,"How tense,\nreally?",How glad?\n'
IMPORT_IDS = ",".join(['"{""ImportId"":""QID1""}"'] * 4) + "\n"


def rows(table=TABLE, **options):
    return table.to_csv(header=False, lineterminator="\n", **options)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="x.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("headings", [QUALTRICS + IMPORT_IDS, QUALTRICS])
def test_qualtrics(saved, headings, words):
    table = TABLE.map(lambda code: OFTEN[code - 1]) if words else TABLE
    path = saved("ResponseId,a,b,c\n" + headings + rows(table.rename("R_{}".format)))
    data = read(path, id="ResponseId", categories=OFTEN if words else None)
    assert_array_equal(data.codes, CODES)
    assert data.item_labels == {"a": "How calm?", "b": "How tense, really?", "c": "How glad?"}


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
def test_surveymonkey(saved, name, tmp_path):
    table = TABLE.assign(d=TABLE["a"][::-1].to_numpy(), e=TABLE["b"][::-1].to_numpy())
    path = saved("Respondent ID,Food?,,Rooms?,,Overall?\n,Price,Taste,Price,View,Response\n" + rows(table))
    grid = pd.read_csv(path, header=None)
    grid.to_excel(tmp_path / "x.xlsx", header=False, index=False)
    data = read(tmp_path / name, id="Respondent ID")
    assert data.items == ["Food? - Price", "Taste", "Rooms? - Price", "View", "Overall?"]
    assert data.item_labels["View"] == "Rooms? - View"
    assert_array_equal(data.codes[:, :3], CODES)


def test_limesurvey_answer_codes(saved):
    path = saved("id;G1[SQ1];G1[SQ2];G1[SQ3]\n" + rows(TABLE.map("AO0{}".format), sep=";"))
    assert_array_equal(read(path, id="id").codes, CODES)


def test_a_repeated_name_blocks_only_its_own_columns(saved):
    path = saved("id,a,b,c,Complete?,Complete?\n" + rows(TABLE.assign(x=1, y=2)))
    data = read(path, ITEMS)
    assert_array_equal(data.codes, CODES)
    assert list(data.other) == ["id"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pd.concat([pd.DataFrame([["How calm?", "How tense?", "How glad?"]], columns=ITEMS), TABLE]), {}),
        (pd.concat([TABLE, pd.DataFrame([ITEMS], columns=ITEMS), TABLE]), {"missing": ITEMS}),
        (pd.concat([pd.DataFrame([["Response"] * 3], columns=ITEMS), TABLE]), {"missing": ["Response"]}),
        (pd.concat([TABLE, TABLE.sum().to_frame().T]), {}),
        (pd.concat([TABLE, TABLE.mean().round(2).to_frame().T]), {}),
        (pd.concat([TABLE.assign(n=2), pd.DataFrame({"a": ["Total"], "n": 480})]), {"counts": "n"}),
        (pd.concat([TABLE.assign(n=2), pd.DataFrame({"n": [480]})]), {"counts": "n"}),
    ],
)
def test_headings_and_totals_are_no_persons(table, options):
    with pytest.raises(InputError, match=r"row at index \d+ .* no person"):
        OrdinalData(table.reset_index(drop=True), **options)


def test_margins_are_no_persons_but_total_can_be_an_answer():
    margins = (
        pd.crosstab(TABLE["a"], TABLE["b"], margins=True, margins_name="Total").stack().reset_index(name="n")
    )
    with pytest.raises(InputError, match="labelled 'Total'"):
        OrdinalData(margins, counts="n")
    need = ["None", "Some", "Much", "Total"]
    table = TABLE.map(lambda code: need[code - 1]).value_counts().reset_index()
    assert OrdinalData(table, counts="count", categories=need).n_persons == 240


def test_a_pattern_that_half_the_persons_gave_is_no_total():
    table = pd.DataFrame({"a": ["Good", "Poor", "Average"], "b": [1, 2, 2], "n": [3, 4, 7]})
    assert OrdinalData(table, counts="n", categories={"a": ["Poor", "Average", "Good"]}).n_persons == 14


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["€", "ÄÖÜ", "très"])
def test_usual_encodings(saved, encoding, word):
    path = saved(f"a,b,{word}\n" + rows(TABLE[:30], index=False), encoding=encoding)
    assert read(path).items == ["a", "b", word]


def test_other_encodings_are_named(saved):
    path = saved("да,b,c\n" + rows(index=False), encoding="cp1251")
    assert read(path, encoding="cp1251").items[0] == "да"
    with pytest.raises(InputError, match="unknown"):
        read(path, encoding="klingon")


@pytest.mark.parametrize(
    ("name", "write"), [("x.sav", pyreadstat.write_sav), ("x.xpt", pyreadstat.write_xport)]
)
def test_a_byte_from_another_encoding_in_a_labelled_file(name, write, tmp_path):
    write(TABLE.assign(note="cafXs"), tmp_path / name, column_labels={"a": "trXs calme"})
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content.replace(b"cafXs", b"caf\xe9s").replace(b"trXs", b"tr\xe8s"))
    data = read(tmp_path / name, ITEMS)
    assert_array_equal(data.codes, CODES)
    assert data.item_labels == {"a": "très calme"}


def test_spss_portable(tmp_path):
    pyreadstat.write_por(TABLE.rename(columns=str.upper), tmp_path / "x.por")
    assert_array_equal(read(tmp_path / "x.por").codes, CODES)


def test_a_named_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        pd.DataFrame({"read me": ["notes"]}).to_excel(book, sheet_name="about")
        TABLE.to_excel(book, sheet_name="wave 1", index=False)
    assert_array_equal(read(tmp_path / "x.xlsx", sheet="wave 1").codes, CODES)
    with pytest.raises(InputError, match="'about', 'wave 1'"):
        read(tmp_path / "x.xlsx", sheet="wave")


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_a_file_with_no_header_keeps_its_first_person(saved, separator):
    path = saved(rows(sep=separator, index=False), "x.dat")
    assert read(path).items == ["V1", "V2", "V3"] and read(path, names=ITEMS).items == ITEMS
    assert_array_equal(read(path).codes, CODES)
    words = saved(rows(TABLE.map(lambda code: OFTEN[code - 1]), index=False))
    assert_array_equal(read(words, categories=OFTEN).codes, CODES)


def test_a_first_row_that_could_be_either(saved):
    path = saved("1,2,3\n" + rows(index=False))
    with pytest.raises(InputError, match="header=True or header=False"):
        read(path)
    assert (read(path, header=True).n_persons, read(path, header=False).n_persons) == (240, 241)
    assert read(saved("0,1,2\n" + rows(index=False))).items == ["0", "1", "2"]
    assert read(saved("3,7,12\n" + rows(index=False))).items == ["3", "7", "12"]
    assert read(saved(rows(TABLE.assign(w=np.linspace(0.5, 2, 240)))), ["V2", "V3"]).n_persons == 240


@pytest.mark.parametrize("odd", ["0001", "12E3", "12345678901234567890123"])
@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
def test_ids_are_kept_wherever_they_stand(odd, name, tmp_path):
    ids = [*map(str, range(1000, 1239)), odd]
    table = TABLE.assign(id=ids)
    (table.to_csv if name == "x.csv" else table.to_excel)(tmp_path / name, index=False)
    assert read(tmp_path / name, id="id").index.tolist() == ids


def test_points_that_may_mark_thousands(saved):
    table = TABLE.assign(w=["2.914", "968"] * 120)
    path, expected = saved("a;b;c;w\n" + rows(table, sep=";", index=False)), np.array([2914, 968]) / 1941
    assert read(path, ITEMS).n_persons == 240
    with pytest.raises(InputError, match=r"'2.914'.*decimal="):
        read(path, weights="w")
    assert_allclose(read(path, weights="w", decimal=",").weights[:2], expected)
    path = saved("a;b;c;w;x\n" + rows(table.assign(x="1,5"), sep=";", index=False))
    assert_allclose(read(path, ITEMS, weights="w").weights[:2], expected)


@given(st.lists(st.integers(0, 10**9), min_size=2, max_size=9), st.sampled_from([".,", ",."]))
def test_numbers_in_either_notation(tmp_path_factory, cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(".,", marks)) for amount in cents]
    path = tmp_path_factory.mktemp("numbers") / "x.csv"
    path.write_text("a;w\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert_allclose(read_table(path)["w"], np.array(cents) / 100)


@pytest.mark.parametrize("closing", [11, 60, None])
def test_stray_quotes_lose_nobody(saved, closing):
    notes = ['"so so' if row == 10 else 'wide 5"' if row == closing else "ok" for row in range(240)]
    lines = [f"{a},{b},{c},{note}\n" for (a, b, c), note in zip(CODES, notes, strict=True)]
    with pytest.raises(InputError, match="quote on line 12"):
        read(saved("a,b,c,note\n" + "".join(lines)), ITEMS)


def test_a_comment_may_have_lines_and_commas(saved):
    table = TABLE.assign(note="Well, yes, and no,\nthen again, who knows")
    assert_array_equal(read(saved(table.to_csv(index=False)), ITEMS).codes, CODES)


@pytest.mark.parametrize(
    ("codes", "labels"),
    [
        ([1, 2, 3, 4, 5], ["Not at all", "-", "-", "Fully", "Don't know"]),
        (list("12345"), [*OFTEN, "Don't know"]),
        ([1, 2, 3, 4, 5], [*OFTEN, "Not sure"]),
        ([1, 2, 3, 4, 5], [*OFTEN, "Does not apply to me"]),
        ([1, 2, 3, 4, 5], [*OFTEN, "Weiß nicht / keine Angabe"]),
    ],
)
def test_labels_of_no_answer(codes, labels, tmp_path):
    table = pd.DataFrame({"q": codes})
    pyreadstat.write_sav(
        table, tmp_path / "x.sav", variable_value_labels={"q": dict(zip(codes, labels, strict=True))}
    )
    read_table(tmp_path / "x.sav").to_parquet(tmp_path / "x.parquet")
    for name in ("x.sav", "x.parquet"):
        with pytest.raises(InputError, match=f"{labels[-1]}.*missing="):
            read(tmp_path / name)
        assert read(tmp_path / name, missing=labels[-1:]).codes.T.tolist() == [[0, 1, 2, 3, -1]]


def test_letter_codes_go_by_their_labels(tmp_path):
    labels = dict(zip("NROAX", [*OFTEN, "Refused"], strict=True))
    pyreadstat.write_sav(
        pd.DataFrame({"q": list(labels)}), tmp_path / "x.sav", variable_value_labels={"q": labels}
    )
    with pytest.raises(InputError, match=r"'Never', 'Rarely', 'Often', 'Always'.*missing=\['Refused'\]"):
        read(tmp_path / "x.sav")
    assert read(tmp_path / "x.sav", categories=OFTEN, missing="Refused").codes.T.tolist() == [
        [0, 1, 2, 3, -1]
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ["Disagree", "Not sure", "Agree"],
        ["Does not apply", "Applies a little", "Applies fully"],
        ["Not sure", "Fairly sure", "Very sure"],
        ["Always", "Sometimes", "Occasionally", "Never"],
    ],
)
def test_labels_that_only_look_like_faults(labels):
    table = pd.DataFrame({"q": pd.Categorical(labels, labels, ordered=True)})
    assert OrdinalData(table).categories == {"q": labels}


def test_the_order_that_parquet_leaves_out_is_asked_for(tmp_path):
    TABLE.astype(pd.CategoricalDtype([4, 3, 2, 1], ordered=True)).to_parquet(tmp_path / "x.parquet")
    with pytest.raises(InputError, match=r"Parquet.*categories="):
        read(tmp_path / "x.parquet")
    assert_array_equal(read(tmp_path / "x.parquet", categories=[4, 3, 2, 1]).codes, 3 - CODES)


def test_a_stata_count_with_gaps_is_numeric(tmp_path):
    children = pd.array([None, *range(239)], dtype="Int16")
    TABLE.assign(children=children).to_stata(tmp_path / "x.dta", write_index=False)
    assert read_table(tmp_path / "x.dta")["children"].dtype.kind == "f"
