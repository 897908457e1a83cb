import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from numpy.testing import assert_allclose, assert_array_equal

from bayes_ordmix import DataWarning, InputError, read
from bayes_ordmix.data import read_table

CSV = "id,a,b,w\n11,1,0,0.5\n12,2,,1.5\n13,3,1,1.25\n14,1,2,0.75\n"
CODES = [[0, 0], [1, -1], [2, 1], [0, 2]]
TABLE = pd.DataFrame(
    {"id": [11, 12, 13, 14], "a": [1, 2, 3, 1], "b": [0, None, 1, 2], "w": [0.5, 1.5, 1.25, 0.75]}
)
OFTEN = {1: "never", 2: "sometimes", 3: "often", 4: "always"}


def assert_clean(path):
    data = read(path, id="id", weights="w")
    assert data.items == ["a", "b"] and data.index.tolist() == [11, 12, 13, 14]
    assert_array_equal(data.codes, CODES)
    assert_allclose(data.weights, TABLE["w"])


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", " , "),
        "\ufeff" + CSV,
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n"),
        CSV.replace("\n", ",,\n") + ",,,,,\n",
        "Survey, spring 2020\n\n" + CSV,
        ("Survey\n\n" + CSV).replace("\n", "\r"),
        "Survey,,,\n,,,\n" + CSV,
        "sep=;\n" + CSV.replace(",", ";"),
        CSV.replace(",,", ",*,").replace(",", "  "),
        CSV + "\nSource: our survey\n",
    ],
)
def test_text_files_as_people_save_them(text, tmp_path):
    (tmp_path / "x.csv").write_bytes(text.encode())
    assert_clean(tmp_path / "x.csv")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.xlsx", lambda path: TABLE.to_excel(path, index=False)),
        ("x.xlsx", lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1)),
        ("x.parquet", TABLE.to_parquet),
        ("x.SAV", lambda path: pyreadstat.write_sav(TABLE, path)),
        ("x.dta", lambda path: TABLE.to_stata(path, write_index=False)),
        ("x.xpt", lambda path: pyreadstat.write_xport(TABLE, path)),
        ("x.rds", lambda path: rdata.write_rds(path, TABLE.set_axis(pd.Index(list(TABLE), object), axis=1))),
    ],
)
def test_every_format(name, write, tmp_path):
    write(tmp_path / name)
    assert_clean(tmp_path / name)


def test_excel_error_cells_are_blank_and_further_sheets_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        TABLE.assign(b=[0, "#DIV/0!", 1, 2]).to_excel(book, sheet_name="answers", index=False)
        TABLE.to_excel(book, sheet_name="notes")
    with pytest.warns(DataWarning, match="'answers', 'notes'"):
        assert_clean(tmp_path / "x.xlsx")


def test_ids_keep_their_zeros(tmp_path):
    (tmp_path / "x.csv").write_text("id,a\n007,01\n7,02\n")
    data = read(tmp_path / "x.csv", id="id")
    assert data.index.tolist() == ["007", "7"] and data.categories == {"a": [1, 2]}


def test_none_is_an_answer(tmp_path):
    (tmp_path / "x.csv").write_text("pain\nNone\nMild\nNA\nSevere\n")
    assert read(tmp_path / "x.csv", categories=["None", "Mild", "Severe"]).codes.T.tolist() == [[0, 1, -1, 2]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", b"", "empty"),
        ("x.csv", "a,Ѓ\n1,2\n".encode("cp1251"), "encoding="),
        ("x.csv", b"a,b,a\n2,1,1\n", "more than one column named 'a'"),
        ("x.csv", b"a,b\n", "no rows"),
        ("x.dat", b"1 2 1\n2 1\n1 1 2\n", "Row 2 .* fewer than 3"),
        ("x.csv", b"a,b\n1,2,1\n2,1,1\n", "more cells"),
        ("x.csv", b"a,b\n1,2\n2,1,1\n", "line 3"),
        ("x.docx", b"", r"\.csv"),
        *[
            (f"x.{kind}", b"damaged", "Cannot read")
            for kind in ("xlsx", "xls", "sav", "por", "dta", "xpt", "sas7bdat", "rds", "parquet")
        ],
    ],
)
def test_a_bad_file_names_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def write_sav(path, answers, labels, missing=()):
    pyreadstat.write_sav(
        pd.DataFrame({"q": answers}),
        path,
        column_labels=["How often?"],
        variable_value_labels={"q": labels},
        missing_ranges={"q": list(missing)} if missing else None,
    )
    return path


def test_spss_labels_and_missing_codes(tmp_path):
    labels = {**OFTEN, 5: "skipped", 9: "lost"}
    data = read(write_sav(tmp_path / "x.sav", [3, 1, 5, 2], labels, missing=[5]))
    assert data.categories == {"q": list(OFTEN.values())} and data.item_labels == {"q": "How often?"}
    assert_array_equal(data.values().T, [[3, 1, np.nan, 2]])
    for new in (read_table(write_sav(tmp_path / "y.sav", [4], OFTEN)), [[4]], [["Always"]]):
        assert data.encode(new).codes.tolist() == [[3]]


@pytest.mark.parametrize("code", [5, 8])
@pytest.mark.parametrize("labels", [OFTEN, {1: "never", 4: "always"}], ids=["all labelled", "ends labelled"])
def test_a_labelled_but_undeclared_missing_code(code, labels, tmp_path):
    path = write_sav(tmp_path / "x.sav", [1, 2, 3, 4, code], {**labels, code: "Don't know"})
    with pytest.raises(InputError, match=r"Don't know.*missing="):
        read(path)
    for missing in ([code], ["don't know"]):
        assert read(path, missing=missing).codes.T.tolist() == [[0, 1, 2, 3, -1]]


def test_stata_labels_and_extended_missing_codes(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"q": [2, 1, "d", 4]}),
        tmp_path / "x.dta",
        variable_value_labels={"q": {**OFTEN, "d": "DK"}},
        missing_user_values={"q": ["d"]},
    )
    assert read(tmp_path / "x.dta").codes.T.tolist() == [[1, 0, -1, 3]]


PHQ9 = [f"DPQ0{number}0" for number in range(1, 10)]
AGREEMENT = ["strongly disagree", "disagree", "agree", "strongly agree"]


@pytest.mark.reference_data
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "items", "options", "persons", "sizes"),
    [
        ("anes2000_election.csv", slice(12), {}, 1785, {4}),
        ("bfi.csv", slice(25), {}, 2800, {6}),
        ("carcinoma.csv", None, {}, 118, {2}),
        ("values.csv", None, {}, 216, {2}),
        ("dermatology.csv", slice(33), {}, 366, {2, 3, 4}),
        ("wisconsin_biopsy.csv", slice(9), {}, 699, {10}),
        ("efc.sav", slice(5, 14), {}, 908, {4}),
        ("gss2018_confidence.dta", slice(13), {"weights": "wtssall"}, 2348, {3}),
        ("gss_happiness_counts.csv", None, {"counts": "count"}, 1517, {3, 4, 5}),
        ("ltm_science.csv", None, {"categories": AGREEMENT}, 392, {4}),
        ("phq9_gad7_2wave_long.csv", None, {"id": "id", "occasion": "time"}, 403, {4}),
        ("gss_panel2010_confidence_long.csv", slice(2, 15), {"id": "id", "occasion": "wave"}, 2044, {3}),
    ],
)
def test_real_files(shared, name, items, options, persons, sizes):
    table = read_table(shared / "data" / name)
    data = read(shared / "data" / name, items and table.columns[items], **options)
    assert data.n_persons == persons and set(data.n_categories) == sizes
    assert_array_equal(data.encode(table).codes, data.codes)


@pytest.mark.reference_data
def test_nhanes_reads_alike_from_both_files(shared):
    with pytest.raises(InputError, match=r"missing=\[7, 9\]"):
        read(shared / "data/nhanes_DPQ_J.xpt", PHQ9)
    design = {"weights": "WTMEC2YR", "cluster": "SDMVPSU", "strata": "SDMVSTRA"}
    data = read(shared / "data/nhanes_phq9_2017.csv", PHQ9, missing=[7, 9], **design)
    assert_array_equal(read(shared / "data/nhanes_DPQ_J.xpt", PHQ9, missing=[7, 9]).codes, data.codes)
    assert len(set(data.cluster)) == 30


@pytest.mark.reference_data
def test_a_real_panel_with_bad_keys(shared):
    keys = {"id": ["study", "id"], "occasion": "time"}
    with pytest.raises(InputError, match=r"\('HOME', 23, 2\)"):
        read(shared / "data/sai_long.csv", **keys)
    with pytest.warns(DataWarning):
        assert read(shared / "data/sai_long.csv", drop_bad_keys=True, **keys).codes.shape[1] == 20 * 4
