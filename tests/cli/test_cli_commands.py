import errno
import io
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_ordmix as bo
from bayes_ordmix import report
from bayes_ordmix.cli import display, main
from bayes_ordmix.cli.folder import RECORD

QUICK = "--correlations zero --variances equal --method laplace --cores 1"
LABELS = ["strongly disagree", "disagree", "agree", "strongly agree"]
SIMULATION = bo.simulate.ordinal_mixture(400, 5, 4, 2, kl=8, weights=[3, 2], random_seed=0)
ITEMS = list(SIMULATION.table)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds survey.csv; return its status, output and lines of errors."""
    monkeypatch.chdir(tmp_path)
    survey().to_csv("survey.csv", index=False)

    def run(command):
        try:
            status = main(shlex.split(command))
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return status, out, err.splitlines()

    return run


def survey():
    table = SIMULATION.table.astype(int)
    return table.assign(id=[f"p{number:03}" for number in range(len(table))])


def test_help_imports_nothing_heavy():
    code = "import sys; from bayes_ordmix.cli.program import build_parser as b; b(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "rich"} & set(loaded.split())


def test_from_a_file_to_a_report_and_new_persons(run, tmp_path):
    rng = np.random.default_rng(0)
    table = survey().assign(age=SIMULATION.classes * 5 + rng.normal(40, 10, 400))
    table.to_csv("survey.csv", index=False)
    status, out, _ = run(f"fit survey.csv --id id --covariates age --components 2-3 {QUICK} --out results")
    assert status == 0
    assert (
        "400 persons × 5 items" in out
        and "1 < 2 < 3 < 4" in out
        and out.index("There are 2 groups") < out.index("Numerical checks")
    )
    assert {"report.html", "fit.nc", "selection.csv"} < {
        file.name for file in (tmp_path / "results").iterdir()
    }
    assert bo.load("results/fit.nc").model.coding.columns == ["age"]
    classes = pd.read_csv("results/classes.csv", index_col="id")
    assert bo.simulate.adjusted_rand_index(classes["class"][table["id"]], SIMULATION.classes) > 0.7

    table.iloc[::-7, ::-1].to_csv("new.csv", index=False)
    status, out, _ = run("predict results/fit.nc new.csv")
    predicted = pd.read_csv(io.StringIO(out), index_col="id")
    assert status == 0 and len(predicted) == 58
    pd.testing.assert_frame_equal(predicted, classes.loc[predicted.index], atol=1e-6)
    assert run("predict results/fit.nc new.csv --out scored.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("scored.csv", index_col="id"), predicted)


def test_factors_and_styles_have_options(run):
    options = {"factors": 2, "response_style": 0.4, "random_seed": 0}
    bo.simulate.ordinal_mixture(500, 6, 5, 1, **options).table.to_csv("traits.csv", index=False)
    status, out, _ = run(
        "fit traits.csv --components 1 --factors a=item1:item3 --factors b=item4,item5,item6 --method laplace"
    )
    assert status == 0 and "2 dimensions (a; b)" in out and "Response style" in out
    status, out, _ = run("fit traits.csv --components 1 --factors 1-2 --no-response-style --method laplace")
    assert status == 0 and "factors=2)" in out and "Response style" not in out
    assert "NAME=ITEMS" in run("fit traits.csv --factors two")[2][0]


def test_mixed_items_named_classes_and_three_steps(run, tmp_path):
    rng, classes = np.random.default_rng(0), SIMULATION.classes
    table = survey().assign(
        weight=rng.normal(70 + 12 * classes, 8),
        colour=rng.choice(["red", "green", "blue"], 400),
        age=rng.normal(40 + 8 * classes, 10),
        site=rng.integers(1, 4, 400),
        pain=rng.normal(2 * classes),
    )
    table.assign(age=table["age"].mask(rng.random(400) < 0.2)).to_csv("mixed.csv", index=False)
    status, out, _ = run(
        f"fit mixed.csv --items item1:item5 --continuous weight --nominal colour --label item1=Sleep "
        f"--categorical site --components 2 {QUICK} --predictors age,site --outcomes pain --adjust age "
        "--stability 3 --class-order 1,0 --class-names few,many --interval 0.95 --out results"
    )
    page = (tmp_path / "results" / "report.html").read_text("utf-8")
    assert status == 0 and all(word in out and word in page for word in ("few", "Sleep", "site[2]", "95%"))
    found = pd.read_csv("results/classes.csv")["class"]
    assert np.mean((found == "few") == (classes == 1)) > 0.9
    assert pd.read_csv("results/predictors.csv").query("covariate == 'age'")["upper"].item() < 1


def test_transitions_give_paths_and_classify_new_persons(run):
    panel = bo.simulate.transition_panel(300, 5, 3, 4, 2, kl=10, random_seed=0)
    panel.long_table().to_csv("panel.csv", index=False)
    options = f"--id id --occasion occasion --transitions --components 1-2 {QUICK}"
    status, out, _ = run(f"fit panel.csv {options} --out results")
    paths = pd.read_csv("results/paths.csv", index_col="id").drop(columns="probability")
    assert status == 0 and "TransitionGMM(n_components=2" in out
    assert bo.simulate.adjusted_rand_index(paths.to_numpy().ravel(), panel.classes.ravel()) > 0.8
    assert run("predict results/fit.nc panel.csv")[1].count("\n") == 1 + 3 * 300
    assert "--transitions" in run("fit panel.csv --id id --occasion occasion --stationary")[2][0]


def test_a_long_table_gets_the_three_way_model(run):
    panel = bo.simulate.three_way_mixture(300, 4, 3, 4, 2, 1, 1, random_seed=0)
    panel.long_table().to_csv("panel.csv", index=False)
    status, out, _ = run(f"fit panel.csv --id id --occasion occasion --components 2 --item-rank 1 {QUICK}")
    assert status == 0 and "× 3 occasions" in out and "ThreeWayGMM(n_components=2" in out


def test_the_suggested_remedies_give_the_result_of_the_clean_file(run):
    clean = survey()[ITEMS].astype(object)
    clean.iloc[:6, 0] = None
    clean.to_csv("clean.csv", index=False)
    coded = clean.copy()
    coded.iloc[:6, 0] = [-9, -8] * 3
    coded.to_csv("coded.csv", index=False)
    clean.map(lambda code: code and LABELS[code - 1]).to_csv("text.csv", index=False)

    def sizes(command):
        return re.search(r"Class sizes.*?\n\n", run(f"{command} --components 2 {QUICK}")[1], re.DOTALL)[0]

    for name, remedy in [("coded", "--missing -9,-8"), ("text", f"--categories '{','.join(LABELS)}'")]:
        status, _, (error,) = run(f"fit {name}.csv")
        assert status == 2 and remedy in error
        assert sizes(f"fit {name}.csv {remedy}") == sizes("fit clean.csv")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "COMMAND"),
        ("fit absent.csv", "no file 'absent.csv'"),
        ("fit survey.csv", "--items"),
        ("fit survey.csv --items nothing", "'nothing'"),
        ("fit survey.csv --id id --components 0", "--components"),
        ("fit survey.csv --id id --components 99", "--components"),
        ("fit survey.csv --id id --correlations some", "--correlations"),
        ("fit survey.csv --id id --cores 0", "--cores"),
        ("fit survey.csv --id id --seed -1", "--seed"),
        ("fit survey.csv --id id --item-rank 2", "--occasion"),
        ("fit survey.csv --id id --covariates age", "'age'"),
        ("fit survey.csv --id id --missing 7 9", "commas"),
        ("fit survey.csv --occasion id", "--occasion needs --id"),
        ("fit survey.csv --id id --out survey.csv/results", "Cannot write"),
        ("predict survey.csv survey.csv", "not a saved fit"),
        ("predict fit.nc survey.csv --out survey.csv", "replace the input"),
        ("study no_such_design", "no_such_design"),
    ],
)
def test_a_mistake_is_one_line(run, command, words):
    status, _, errors = run(command)
    assert status == 2 and len(errors) == 1 and words in errors[0]


def test_a_fault_in_a_design_names_its_key(run, tmp_path):
    design = tmp_path / "design.toml"
    design.write_text('[grid]\nn_components = 99\n[estimators]\nEEE = { model = "em" }')
    status, _, errors = run(f"study {design}")
    assert status == 2 and "n_components=99" in errors[0]


def test_a_warning_is_one_line(run):
    survey().assign(twin=survey()[ITEMS[0]]).to_csv("twins.csv", index=False)
    status, _, errors = run(f"fit twins.csv --id id --components 1 {QUICK}")
    assert status == 0
    assert errors[0].startswith("bayes-ordmix: warning: Items") and errors[0].endswith("out of --items.")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_the_earlier_result(run, tmp_path, monkeypatch, number):
    (tmp_path / "fit.nc").write_text("earlier")
    monkeypatch.setattr(report, "write_report", lambda *_, **__: signal.raise_signal(number))
    status, _, errors = run(f"fit survey.csv --id id --components 1 {QUICK} --out .")
    assert status == 130 and "interrupted" in errors[-1]
    assert "fit.unfinished.nc" in errors[-1] and bo.load("fit.unfinished.nc").n_components == 1
    assert {file.name for file in tmp_path.iterdir()} == {"fit.nc", "fit.unfinished.nc", "survey.csv", RECORD}
    assert (tmp_path / "fit.nc").read_text() == "earlier"


def disk_full(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "step", [(display, "show_findings"), (bo.EMBaseline, "fit"), (report, "write_report")]
)
def test_a_late_failure_does_not_lose_the_fit(run, tmp_path, monkeypatch, step):
    monkeypatch.setattr(*step, disk_full)
    status, _, (error,) = run(f"fit survey.csv --id id --components 2 {QUICK} --out results")
    assert status == 1 and "No space" in error and "fit.nc" in error
    assert {file.name for file in (tmp_path / "results").iterdir()} == {"fit.nc", RECORD}
    assert bo.load("results/fit.nc").n_components == 2


def test_a_failed_write_of_the_fit_is_one_line_and_leaves_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    status, _, errors = run(f"fit survey.csv --id id --components 1 {QUICK} --out results")
    assert (status, errors) == (1, ["bayes-ordmix: error: No space left on device: 'results'."])
    assert [file.name for file in tmp_path.iterdir()] == ["survey.csv"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_redirected_output_keeps_every_character(run, monkeypatch, encoding):
    survey().rename(columns={ITEMS[0]: "сон"}).to_csv("survey.csv", index=False)
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding) for _ in range(2))
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stderr", err)
    assert run(f"fit survey.csv --id id --components 1 {QUICK}")[0] == 0
    assert run("fit survey.csv --items 睡眠")[0] == 2
    assert "сон" in out.buffer.getvalue().decode() and "睡眠" in err.buffer.getvalue().decode()


def test_the_demo_finds_one_group_and_ranks_both_likelihoods_above_the_baseline(run):
    status, out, _ = run("demo")
    ranking = out.partition("Comparison by LOO")[2]
    assert (
        status == 0
        and out.count("There is one group") == 2
        and "differ in spread, but" in out
        and "Feeling down" in out
    )
    assert "Do not trust" not in out and ranking.index("factors and a style") < ranking.index(
        "correlated items"
    )
    assert ranking.index("full likelihood") < ranking.index("pairwise likelihood") < ranking.index("EM + BIC")
