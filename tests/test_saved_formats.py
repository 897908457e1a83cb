"""What users saved with an earlier release opens whole, and gives what it gave then."""

import json
import runpy
import shutil
from pathlib import Path

import arviz as az
import pandas as pd
import pytest

import bayes_ordmix as bo

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = runpy.run_path(str(FIXTURES / "saved_files.py"))
FITS = sorted(FIXTURES.glob("format_*/*.nc"))
STUDIES = sorted(FIXTURES.glob("format_*/study"))
pytestmark = [
    pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning"),  # some have few draws
    pytest.mark.filterwarnings("ignore:The model's class weights differ"),
]


def name(path):
    return f"{path.parent.name}/{path.stem}"


def recorded(path):
    tables = json.loads(path.with_suffix(".json").read_text("utf-8"))
    return {title: pd.DataFrame(**table) for title, table in tables.items()}


def assert_gives(found, expected):
    """A later release may add tables, rows and columns. Kernels round by processor, in single precision."""
    for title, table in expected.items():
        if title == "item_checks":  # these are simulated afresh, from a stream that NumPy may change
            table = table.drop(columns=["sd", "lower", "upper"])
        now = SAVED["as_text_labelled"](found[title]).loc[table.index, table.columns]
        for column, values in table.items():
            wanted = values.dropna().tolist()
            if values.dtype.kind == "f":
                wanted = pytest.approx(wanted, rel=1e-4, abs=1e-4)
            assert now[column].isna().tolist() == values.isna().tolist(), (title, column)
            assert now[column].dropna().tolist() == wanted, (title, column)


@pytest.mark.parametrize(("folder", "count"), [("format_1", 11), ("format_2", 13), ("format_3", 17)])
def test_no_fixture_is_missing(folder, count):
    kept = {path.stem for path in FITS + STUDIES if path.parent.name == folder}
    assert len(kept) == count and kept == {path.stem for path in FIXTURES.glob(f"{folder}/*.json")}


@pytest.mark.parametrize("path", FITS, ids=name)
def test_a_saved_fit_gives_what_it_gave_also_when_saved_again(path, tmp_path):
    expected = recorded(path)
    new = expected.pop("new")
    fit = bo.load(path)
    assert_gives(SAVED["fit_values"](fit, new), expected)
    fit.save(tmp_path / "again.nc")
    assert_gives(SAVED["fit_values"](bo.load(tmp_path / "again.nc"), new), expected)


@pytest.mark.parametrize("path", [path for path in FITS if "baseline" not in path.stem], ids=name)
def test_a_saved_fit_makes_a_report(path, tmp_path):
    bo.load(path).report(tmp_path / "report.html")
    share = recorded(path)["class_sizes"]["mean"].iloc[0]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{share:.3f}" in page and "<img" in page


def test_format_1_scores_that_arviz_would_misread_are_guarded():
    for stem in ("pairwise", "survey", "subsampled_loo"):
        with pytest.raises(TypeError, match=r"use fit\.loo"):
            az.loo(bo.load(FIXTURES / "format_1" / f"{stem}.nc").idata)


def test_saved_fits_of_the_same_persons_can_be_compared():
    paths = {stem: FIXTURES / "format_1" / f"{stem}.nc" for stem in ("nuts", "zero_correlations", "baseline")}
    table = bo.compare({stem: bo.load(path) for stem, path in paths.items()})
    expected = {stem: recorded(path)["elpd"].loc["loo"].item() for stem, path in paths.items()}
    assert table["elpd"].to_dict() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("path", STUDIES, ids=name)
def test_a_saved_study_opens_and_resumes(path, tmp_path):
    folder, expected = shutil.copytree(path, tmp_path / "study"), recorded(path)
    assert_gives(SAVED["study_values"](bo.study.load(folder)), expected)
    longer = bo.study.Design(**SAVED["STUDY"] | {"repetitions": 3})
    rows = bo.study.run(longer, folder, cores=1, progressbar=False).replicates
    assert len(rows) == longer.n_fits and "failed" not in set(rows["status"])
    earlier = rows[rows["repetition"] < 2].reset_index(drop=True)
    assert_gives({"replicates": earlier}, {"replicates": expected["replicates"]})
