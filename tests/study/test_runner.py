import argparse
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import pytest

from bayes_ordmix import InputError, study
from bayes_ordmix.study import command
from bayes_ordmix.study.estimators import EMEstimator
from bayes_ordmix.study.replicate import Replicate

GRID = {"n_persons": 300, "n_items": 3, "n_categories": [7, "continuous"], "n_components": 2, "kl": 8}
ESTIMATORS = {"EII": {"model": "em", "covariance": "EII", "max_components": 3}}


def run(out, repetitions=3, grid=GRID, estimators=ESTIMATORS, seed=0, **options):
    design = study.Design(grid, estimators, repetitions, seed)
    return study.run(design, out, **({"cores": 1, "progressbar": False} | options))


def assert_same(first, second):
    first, second = (results.replicates.drop(columns="seconds") for results in (first, second))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return run(tmp_path_factory.mktemp("serial"))


def test_an_easy_design_is_recovered(serial):
    continuous = serial.where(n_categories="continuous").replicates
    assert continuous["accuracy"].tolist() == [1, 1, 1]
    assert continuous["ari"].min() > 0.8
    assert continuous["mean_error"].nunique() == 3
    assert continuous["mean_error"].mean() == pytest.approx(0.8 * 0.5 / 150**0.5, rel=0.6)


def test_two_cores_give_the_same_results(serial, tmp_path):
    assert_same(run(tmp_path, cores=2), serial)


def test_a_cluster_gives_the_same_results(serial, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert_same(run(tmp_path, scheduler=cluster.scheduler_address), serial)


def test_a_killed_run_resumes_with_nothing_lost_or_repeated(tmp_path, monkeypatch):
    script = f"from bayes_ordmix.study import *; run(Design({GRID}, {ESTIMATORS}, 9999), 'out', cores=1)"
    saved = []
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as process:
        while len(saved) < 3 and process.poll() is None:
            time.sleep(0.02)
            with suppress(InputError):
                saved = study.load(tmp_path / "out").replicates
        process.kill()
    saved = study.load(tmp_path / "out").replicates
    repetitions = int(saved["repetition"].max()) + 3
    uninterrupted = run(tmp_path / "other", repetitions)

    calls, original = [], Replicate.run
    monkeypatch.setattr(Replicate, "run", lambda self: calls.append(self) or original(self))
    assert_same(run(tmp_path / "out", repetitions), uninterrupted)
    assert len(calls) == 2 * repetitions - len(saved)


def test_more_repetitions_extend_a_study(serial, tmp_path):
    run(tmp_path, 1)
    assert_same(run(tmp_path, 3), serial)


def test_a_time_limit_leaves_a_study_to_resume(serial, tmp_path):
    assert run(tmp_path, minutes=1e-12).replicates.empty
    assert_same(run(tmp_path), serial)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"grid": GRID | {"kl": 2}}, {"estimators": {"EII": {"model": "em"}}}]
)
def test_a_changed_design_is_refused(tmp_path, change):
    before = run(tmp_path, 1)
    with pytest.raises(InputError, match=f"differs in: {next(iter(change))}\\."):
        run(tmp_path, **change)
    assert_same(study.load(tmp_path), before)


def test_a_failed_fit_is_recorded_and_counts_as_wrong(serial, tmp_path, monkeypatch):
    original = EMEstimator.estimate

    def fail_on_ordinal_data(self, simulation, random_seed):
        if simulation.midpoints is not None:
            raise FloatingPointError("overflow")
        return original(self, simulation, random_seed)

    monkeypatch.setattr(EMEstimator, "estimate", fail_on_ordinal_data)
    results = run(tmp_path)
    assert set(results.where(n_categories=7).replicates["message"]) == {"FloatingPointError: overflow"}
    summary = results.summary([]).loc["EII"]
    assert summary[["fitted", "failed", "accuracy"]].tolist() == [3, 3, 0.5]
    assert summary["accuracy_se"] == pytest.approx((0.25 / 6) ** 0.5)

    monkeypatch.undo()
    assert_same(run(tmp_path), results)
    assert_same(run(tmp_path, retry_failed=True), serial)


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    figures = study.save_figures(run("~/out", 1), "~/out")
    assert {file.parent for file in figures} == set(tmp_path.iterdir()) == {tmp_path / "out"}


def test_a_damaged_or_absent_study_is_explained(tmp_path):
    with pytest.raises(InputError, match="holds no study"):
        study.load(tmp_path)
    (tmp_path / "study.sqlite").write_text("not a database " * 99)
    with pytest.raises(InputError, match="Cannot use"):
        run(tmp_path)


def test_the_command_writes_tables_and_figures(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(
        '[grid]\nmixture = "mine"\nn_categories = "continuous"\n'
        "[mixtures.mine]\nweights = [0.3, 0.7]\nmeans = [[0, 0], [5, 5]]\n"
        "covariances = [[[1, 0], [0, 1]], [[1, 0.5], [0.5, 1]]]\n"
        '[estimators]\nVVV = { model = "em", covariance = "VVV", known_components = true }\n'
    )
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    options = ["--out", str(tmp_path), "--repetitions", "2", "--cores", "1"]
    command.run(parser.parse_args([str(tmp_path / "mine.toml"), *options]))
    assert "2 of 2 fits, 2 ok" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "summary.csv")["weight_error"].item() < 0.01
    assert (tmp_path / "figures" / "accuracy_map_n1000.png").read_bytes().startswith(b"\x89PNG")

    for file in (files := [file for file in tmp_path.rglob("*") if file.is_file()]):
        file.chmod(0o600)
    modes = [file.stat().st_mode for file in files]
    command.run(parser.parse_args([str(tmp_path / "mine.toml"), *options]))
    assert [file.stat().st_mode for file in files] == modes


def test_the_commands_options_need_no_heavy_import():
    script = "import sys, bayes_ordmix.study.command; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
