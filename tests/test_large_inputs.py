"""Memory and file sizes follow the job, not the counts or the square of the items."""

import arviz as az
import numpy as np
import pytest

import bayes_ordmix as bo


def test_huge_counts_are_never_expanded(two_classes, quick, tmp_path):
    table = two_classes.table.value_counts().reset_index()
    data = bo.OrdinalData(table.assign(count=table["count"] * 10**7), counts="count")
    fits = {
        size: bo.LatentGMM(data, size, correlations="zero", response_style=False).fit(**quick, draws=25)
        for size in (1, 2)
    }
    fits["baseline"] = bo.EMBaseline(data, 2).fit(random_seed=0)
    loo = fits[2].loo()
    assert loo.elpd_i.size == len(table)
    assert loo.elpd == pytest.approx(float(loo.elpd_i.sum()))
    assert loo.elpd == pytest.approx(data.counts @ fits[2].score_samples(), rel=1e-6)
    spread = np.std(np.repeat(fits[2].score_samples().to_numpy(), table["count"]))
    assert loo.se == pytest.approx(spread * np.sqrt(data.n_persons), rel=1e-3)
    assert bo.compare(fits).loc[2, "elpd"] == pytest.approx(loo.elpd)
    assert fits[1].kfold(2).elpd == pytest.approx(fits[1].loo().elpd, rel=1e-6)
    with pytest.raises(TypeError, match=r"use fit\.loo"):
        az.loo(fits[2].idata)
    fits[2].save(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").stat().st_size < 5e6
    assert bo.load(tmp_path / "fit.nc").loo().elpd == loo.elpd


@pytest.mark.parametrize("shape", [(60,), (30, 2)])
def test_a_long_scale_with_zero_correlations_keeps_its_variances_alone(quick, tmp_path, shape):
    rng = np.random.default_rng(0)
    second = (np.arange(400) < 150).reshape(-1, *[1] * len(shape))
    codes = np.digitize(rng.normal(size=(400, *shape)) * (1 + second) + second, [-1, 0, 1, 2])
    data = bo.OrdinalData(codes, categories=list(range(5)))
    kind = bo.LatentGMM if len(shape) == 1 else bo.ThreeWayGMM
    fit = kind(data, 2, correlations="zero").fit(**quick, draws=25)
    assert not {"covariances", "item_covariances"} & set(fit.idata["posterior"])
    variances = (fit.mixtures.sds**2).mean(axis=(0, 2))
    assert variances[1] / variances[0] == pytest.approx(4, rel=0.15)
    np.testing.assert_allclose(fit.mixtures.at(3).covariances()[1], np.diag(fit.mixtures.sds[3, 1] ** 2))
    fit.save(tmp_path / "fit.nc")
    loaded = bo.load(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").stat().st_size < 2e6
    np.testing.assert_allclose(loaded.predict_proba(), fit.predict_proba())
    assert loaded.tables().keys() == fit.tables().keys()
    with pytest.raises(bo.InputError, match="fixed at zero"):
        fit.correlations()
