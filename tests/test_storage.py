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
    def interrupted(self, path, **_):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    (tmp_path / "fit.nc").write_bytes(b"earlier")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", interrupted)
    with pytest.raises(KeyboardInterrupt):
        nuts_fit.save(tmp_path / "fit.nc")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("fit.nc", b"earlier")]
