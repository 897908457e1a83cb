import copy
import pickle

import pandas as pd
import pytest

import bayes_ordmix as bo


@pytest.fixture(scope="module")
def fit(two_classes, quick):
    fit = bo.LatentGMM(two_classes.data, 2, correlations="zero", variances="equal").fit(**quick, draws=20)
    assert "likelihood" in fit.model.pymc_model.named_vars
    return fit


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_a_fit_and_its_model_can_be_copied_after_the_pymc_model_was_built(fit, duplicate):
    graph, twin = fit.model.pymc_model, duplicate(fit)
    pd.testing.assert_frame_equal(twin.predict_proba(), fit.predict_proba())
    assert twin.loo().elpd == pytest.approx(fit.loo().elpd)
    assert duplicate(fit.model).pymc_model.named_vars.keys() == graph.named_vars.keys()
    assert fit.model.pymc_model is graph
