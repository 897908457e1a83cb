"""Persons who answered nothing, and items that nobody answered on an occasion."""

import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo
from bayes_ordmix.cli import main
from bayes_ordmix.cli.predict import class_table

pytestmark = pytest.mark.filterwarnings("ignore::bayes_ordmix.errors.ConvergenceWarning")

SIMULATION = bo.simulate.three_way_mixture(300, 3, 3, 4, 2, 1, 1, random_seed=0)


@pytest.fixture(scope="module")
def fit(quick):
    table = SIMULATION.table.astype(float)
    table.iloc[:20] = table.iloc[:, 1] = np.nan
    with pytest.warns(bo.DataWarning, match="Nobody answered 'item1@2'"):
        data = bo.OrdinalData(table)
    return bo.ThreeWayGMM(data, 2, correlations="zero", variances="equal").fit(**quick, cores=1)


def test_blank_rows_are_in_no_class(fit):
    assert fit.class_sizes()["assigned"].sum() == 280
    assert ((fit.predict() == -1) == (np.arange(300) < 20)).all()
    assert class_table(fit)["class"].isna().sum() == fit.positions().isna().all(axis=1).sum() == 20
    np.testing.assert_allclose(fit.predict_proba().iloc[0], fit.class_sizes()["mean"], atol=0.01)


def test_an_empty_cell_has_no_estimate(fit):
    for table in (fit.expected_scores(), fit.latent_means(), fit.response_probabilities(), fit.item_checks()):
        rows = table.reset_index()
        assert (rows["mean"].isna() == ((rows["item"] == "item1") & (rows["occasion"] == 2))).all()
    assert fit.separation().notna().all(axis=None)
    assert fit.summary(["means"])["mean"].isna().sum() == 2


def test_an_empty_cell_neither_fails_the_fit_nor_blurs_the_items_other_cells(fit, quick):
    whole = bo.ThreeWayGMM(SIMULATION.data, 2, correlations="zero", variances="equal").fit(**quick)
    assert fit.converged
    sds = [each.latent_means()["sd"].xs("item1", level="item") for each in (fit, whole)]
    assert (sds[0] / sds[1]).max() < 1.3


def test_a_wide_panel_gets_the_three_way_model_on_the_command_line(tmp_path, capsys):
    table = SIMULATION.table
    table.set_axis([f"{item}_t{when}" for item, when in table], axis=1).to_csv(
        tmp_path / "x.csv", index=False
    )
    model = "--components 2 --item-rank 1 --correlations zero --method laplace"
    assert main(["fit", str(tmp_path / "x.csv"), "--wide", *model.split()]) == 0
    assert "ThreeWayGMM(n_components=2" in capsys.readouterr().out


def test_the_report_names_both(fit, tmp_path):
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "item1@2" in page and "having given no answer: 20 persons" in page and "no answers</td>" in page


def test_file_options_and_covariates_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = SIMULATION.long_table().replace({"occasion": {1: "autumn", 2: "winter", 3: "spring"}})
    table["x"] = np.random.default_rng(0).normal(size=len(table))
    table.to_csv("x.dat", sep=" ", header=False, index=False)
    names = ["--names", ",".join(table)]
    panel = "--id id --occasion occasion --occasions autumn,winter,spring --covariates x@winter"
    model = "--components 2 --correlations zero --variances equal --method laplace --cores 1 --out out"
    assert main(["fit", "x.dat", *names, *panel.split(), *model.split()]) == 0
    assert main(["predict", "out/fit.nc", "x.dat", *names, "--out", "again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv("out/classes.csv"), atol=1e-6)
    assert bo.load("out/fit.nc").model.coding.columns == ["x@winter"]
