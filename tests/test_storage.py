import os
import subprocess
import sys
from pathlib import Path

import arviz as az
import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_ordmix as bo


@pytest.fixture(scope="module")
def saved(nuts_fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("fits") / "fit.nc"
    nuts_fit.save(path)
    return path


def test_a_loaded_fit_is_the_saved_one_and_arviz_opens_it(nuts_fit, saved):
    loaded = bo.load(saved)
    assert loaded.diagnostics == nuts_fit.diagnostics
    pd.testing.assert_frame_equal(loaded.predict_proba(), nuts_fit.predict_proba())
    pd.testing.assert_frame_equal(loaded.summary(), nuts_fit.summary())
    assert bo.compare({"a": loaded, "b": nuts_fit})["elpd"].nunique() == 1
    assert az.loo(xr.load_datatree(saved)).elpd == pytest.approx(nuts_fit.loo().elpd)


def test_a_three_way_fit_with_ids_and_covariates_survives_two_saves(quick, tmp_path):
    simulation = bo.simulate.three_way_mixture(300, 4, 2, 4, 2, 1, 1, random_seed=0)
    table = simulation.table.set_axis([f"p{n}" for n in range(300)])
    covariates = pd.DataFrame(
        {"age": np.arange(300) % 40, "site": pd.Categorical(["z", "a", "m"] * 100, ["z", "m", "a"])},
        table.index,
    )
    fit = bo.ThreeWayGMM(table, 2, item_rank=1, occasion_rank=1, covariates=covariates).fit(**quick, draws=50)
    fit.save(tmp_path / "fit.nc")
    bo.load(tmp_path / "fit.nc").save(tmp_path / "fit.nc")
    loaded = bo.load(tmp_path / "fit.nc")
    assert loaded.model.coding == fit.model.coding
    pd.testing.assert_series_equal(loaded.score_samples(), fit.score_samples())
    assert loaded.kfold(2).elpd == pytest.approx(fit.kfold(2).elpd)


def test_damaged_foreign_and_newer_files_get_clear_errors(saved, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "fit.nc"
    middle = len(whole) // 2
    for content in (b"", whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :]):
        path.write_bytes(content)
        with pytest.raises(bo.InputError, match="damaged"):
            bo.load(path)
    xr.Dataset({"x": ("n", [1])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(bo.InputError, match="not a saved fit"):
        bo.load(tmp_path / "other.nc")
    (tmp_path / "newer.nc").write_bytes(whole)
    with h5netcdf.File(tmp_path / "newer.nc", "a") as file:
        file.attrs["bayes_ordmix_format"] = 99
    with pytest.raises(bo.InputError, match="Upgrade"):
        bo.load(tmp_path / "newer.nc")


def test_an_interrupted_save_keeps_the_earlier_file(nuts_fit, tmp_path, monkeypatch):
    def interrupted(path, _):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "fit.nc").write_bytes(b"earlier")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        nuts_fit.save(tmp_path / "fit.nc")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("fit.nc", b"earlier")]


def test_a_failed_write_is_an_ordinary_error_that_leaves_the_earlier_file(saved, tmp_path):
    pytest.importorskip("resource")
    script = f"""
import resource, bayes_ordmix as bo
fit = bo.load({str(saved)!r})
for limit in (0, 5_000, {saved.stat().st_size // 2}):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        fit.save("fit.nc")
    except OSError as error:
        print(error.filename)
"""
    (tmp_path / "fit.nc").write_bytes(b"earlier")
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["fit.nc"] * 3, "")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("fit.nc", b"earlier")]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_every_writer_keeps_the_permissions_of_the_file_it_replaces(nuts_fit, tmp_path):
    modes = {"fit.nc": 0o600, "report.html": 0o640, "class_sizes.csv": 0o660}
    for name, mode in modes.items():
        (tmp_path / name).touch()
        (tmp_path / name).chmod(mode)
        os.utime(tmp_path / name, (0, 0))
    nuts_fit.save(tmp_path / "fit.nc")
    nuts_fit.report(tmp_path / "report.html")
    nuts_fit.export(tmp_path)
    for name, mode in modes.items():
        found = (tmp_path / name).stat()
        assert found.st_mode & 0o777 == mode and found.st_size and found.st_mtime


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_a_groups_rights_never_pass_to_another_group(nuts_fit, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path = tmp_path / "fit.nc"
    path.touch(0o640)
    os.chown(path, 4321, 4322)
    nuts_fit.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (4321, 4322, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    nuts_fit.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
