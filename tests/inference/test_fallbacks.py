"""What a fit does when its first plan is too slow, diverges or would be biased."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayes_ordmix as bo
from bayes_ordmix.api import fitting
from bayes_ordmix.core.problems import Problem
from bayes_ordmix.inference import sampling
from bayes_ordmix.inference.gaps import gaps_bias_pairs
from bayes_ordmix.selection import location

SIMPLE = {"correlations": "equal", "variances": "equal"}


def test_auto_leaves_pairs_that_identify_the_model_weakly(quick, monkeypatch):
    monkeypatch.setattr(location, "reason_for_full", lambda model: None)  # as if the full one were slow
    weak = bo.simulate.ordinal_mixture(500, 6, 5, 3, 3.5, correlation=0.3, random_seed=0).data
    with pytest.warns(bo.ConvergenceWarning, match="too weakly"):
        assert not bo.LatentGMM(weak, 3, **SIMPLE, likelihood="pairwise").fit(**quick).converged
    fit = bo.LatentGMM(weak, 3, **SIMPLE).fit(**quick)
    assert fit.likelihood == "full"
    assert "too weakly" in fit.diagnostics.likelihood_reason

    strong = bo.simulate.ordinal_mixture(3000, 6, 5, 2, 8.0, random_seed=0).data
    assert bo.LatentGMM(strong, 2, **SIMPLE).fit(**quick).likelihood == "pairwise"


def test_laplace_stands_in_for_slow_nuts_only_where_it_passes(nuts_fit, monkeypatch):
    run = {"random_seed": 0, "progressbar": False}
    monkeypatch.setattr(fitting, "nuts_seconds", lambda _: 2 * fitting._SLOW)
    with pytest.warns(bo.DataWarning, match="Laplace approximation"):
        assert nuts_fit.model.fit(**run).diagnostics.method == "laplace"
    with pytest.warns(bo.ConvergenceWarning):
        assert nuts_fit.model.fit(draws=10, **run).diagnostics.method == "nuts"
    monkeypatch.setattr(fitting, "is_nearly_normal", lambda *_: False)
    assert nuts_fit.model.fit(**run).diagnostics.method == "nuts"


def test_auto_samples_where_that_is_quick_and_otherwise_approximates(nuts_fit, monkeypatch, recwarn):
    run = {"method": "auto", "random_seed": 0, "progressbar": False}
    assert nuts_fit.model.fit(**run).diagnostics.method == "nuts"
    monkeypatch.setattr(fitting, "nuts_seconds", lambda _: 1.2 * fitting.AUTO_SECONDS)
    fit = nuts_fit.model.fit(**run)
    assert (fit.diagnostics.method, fit.settings.method, fit.converged) == ("laplace", "laplace", True)
    monkeypatch.setattr(sampling, "is_nearly_normal", lambda *_: False)
    assert nuts_fit.model.fit(**run).diagnostics.method == "nuts"
    assert not recwarn


@pytest.mark.filterwarnings("ignore::bayes_ordmix.ConvergenceWarning")
@pytest.mark.parametrize(
    ("r_hat", "width", "method"), [(1.02, 1.0, "laplace"), (1.3, 1.0, "nuts"), (1.02, 2.0, "nuts")]
)
def test_auto_keeps_unfinished_chains_that_contradict_the_approximation(
    nuts_fit, monkeypatch, r_hat, width, method
):
    run = nuts_fit._outcome.run
    unfinished = replace(
        run,
        posterior=run.posterior.assign(means=width * run.posterior["means"]),
        measures=run.measures | {"r_hat": r_hat},
        problems={Problem.R_HAT: "R-hat is high"},
    )
    monkeypatch.setattr(sampling.Nuts, "run", lambda _: unfinished)
    fit = nuts_fit.model.fit("auto", random_seed=0, progressbar=False)
    assert (fit.diagnostics.method, fit.converged) == (method, method == "laplace")


def test_chains_start_again_with_smaller_steps_after_a_divergence(nuts_fit, monkeypatch):
    acceptances = []

    class DivergesOnce(sampling.Chain):
        def take(self, draws):
            taken = super().take(draws)
            acceptances.append(self._settings["target_accept"])
            return taken | {"diverging": np.full(draws, len(acceptances) == 1)}

    monkeypatch.setattr(sampling, "Chain", DivergesOnce)
    fit = nuts_fit.model.fit(random_seed=0, progressbar=False)
    assert sorted(set(acceptances)) == [0.75, 0.9]
    assert fit.converged
    sd = nuts_fit.posterior["means"].std(("chain", "draw"))
    gap = (fit.posterior["means"] - nuts_fit.posterior["means"].mean(("chain", "draw"))).mean(
        ("chain", "draw")
    )
    assert (abs(gap) / sd).max() < 0.2


def panel(selective, seed):
    """A third leave after the first occasion: at random, or more often the higher they answered."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(600, 1, 1)) + rng.normal(size=(600, 3, 2))
    answers = np.digitize(latent, [-1, 0, 1]).astype(float)
    first = stats.zscore(answers[..., 0].sum(axis=1))
    answers[rng.random(600) < stats.logistic.cdf(-0.8 + selective * first), :, 1] = np.nan
    return bo.OrdinalData(answers)


def test_pairs_fail_under_dropout_that_depends_on_answers(quick):
    with pytest.warns(bo.ConvergenceWarning, match="gaps depend on.*likelihood='full'"):
        bo.ThreeWayGMM(panel(1.0, 0), 1, likelihood="pairwise").fit(**quick)
    assert bo.ThreeWayGMM(panel(1.0, 0), 1).fit(**quick).converged
    assert bo.ThreeWayGMM(panel(0.0, 0), 1, likelihood="pairwise").fit(**quick).converged


def test_the_check_of_gaps_tells_selective_dropout_from_random():
    def alarms(selective):
        models = [bo.ThreeWayGMM(panel(selective, seed), 1) for seed in range(40)]
        return sum(
            gaps_bias_pairs(model.patterns, model.structure, np.random.default_rng(0)) for model in models
        )

    assert alarms(0.0) <= 1
    assert alarms(0.6) >= 36


def test_the_maximum_likelihood_is_free_of_eps_error():
    """Three correlated items are a one-factor model, which quadrature integrates."""
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.9 + 0.1 * np.eye(3), 5000)
    table = pd.DataFrame(latent > [-0.3, 0.0, 0.4]).value_counts().reset_index()
    found = bo.LatentGMM(bo.OrdinalData(table, counts="count"), 1).maximum_log_likelihood(
        starts=1, random_seed=0
    )
    signs, (nodes, masses) = 2.0 * table.iloc[:, :3].to_numpy() - 1, np.polynomial.hermite_e.hermegauss(150)

    def loss(parameters):
        probits = parameters[:3] + np.outer(nodes, parameters[3:])
        return -table["count"] @ np.log(
            stats.norm.cdf(signs[:, None] * probits).prod(axis=2) @ masses / masses.sum()
        )

    assert found == pytest.approx(-optimize.minimize(loss, np.r_[np.zeros(3), np.full(3, 2.0)]).fun, abs=0.5)
