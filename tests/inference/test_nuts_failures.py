from itertools import count

import numpy as np
import pytest

from bayes_ordmix import study
from bayes_ordmix.inference.nuts import Chain


def failing_after(calls):
    made = count()

    def density(point):
        if next(made) >= calls:
            raise ZeroDivisionError("in the density")
        return -0.5 * point @ point, -point

    return density


@pytest.mark.parametrize("calls", [0, 5, 400])
@pytest.mark.parametrize("lengths", [[500], [5, 400]])
def test_an_exception_in_the_density_is_raised_as_itself(calls, lengths, capfd):
    chain = Chain(failing_after(calls), np.ones(3), 0, 20, 500, 0.8, 5, lambda: None)
    with pytest.raises(ZeroDivisionError, match="in the density"):
        for draws in lengths:
            chain.take(draws)
    assert capfd.readouterr().err == ""


def test_a_study_records_it_and_goes_on(tmp_path, monkeypatch):
    begin = Chain.__init__
    monkeypatch.setattr(Chain, "__init__", lambda self, _, *rest: begin(self, failing_after(50), *rest))
    grid = {"n_persons": 200, "n_items": 4, "n_categories": 4, "n_components": 2, "kl": 8}
    estimators = {
        "latent": {"model": "latent", "method": "nuts", "correlations": "zero", "known_components": True},
        "EII": {"model": "em", "covariance": "EII", "known_components": True},
    }
    rows = study.run(study.Design(grid, estimators, 2), tmp_path, cores=1, progressbar=False).replicates
    assert rows["status"].tolist() == ["failed", "failed", "ok", "ok"]
    assert rows["message"][0] == "ZeroDivisionError: in the density"
