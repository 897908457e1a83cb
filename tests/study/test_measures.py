from dataclasses import replace

import numpy as np
import pytest

from bayes_ordmix import simulate, study
from bayes_ordmix.study.estimators import Estimate, to_label_scale
from bayes_ordmix.study.measures import measure


@pytest.mark.parametrize("n_categories", [3, 8])
def test_labels_alone_restore_the_data_scale(n_categories):
    sim = simulate.ordinal_mixture(n_categories=n_categories, correlation=0.3, random_seed=0)
    restored = to_label_scale(sim.truth.standardized(), sim.midpoints)
    np.testing.assert_allclose(restored.means, sim.truth.means, atol=1e-12)
    np.testing.assert_allclose(restored.covariances, sim.truth.covariances)


def test_binary_items_have_no_data_scale():
    sim = simulate.ordinal_mixture(n_categories=2, random_seed=0)
    assert to_label_scale(sim.truth.standardized(), sim.midpoints) is None


def test_errors_and_coverage_follow_the_matched_components():
    sim = simulate.ordinal_mixture(n_items=4, weights=[3, 2, 1], random_seed=0)
    shuffled = sim.truth.reordered(np.array([2, 0, 1]))
    standard = sim.truth.standardized().reordered(np.array([2, 0, 1]))
    noise = np.linspace(-0.01, 0.01, 21)
    centres = vars(standard) | {"thresholds": standard.thresholds.ravel(), "variances": standard.variances}
    draws = {
        name: np.add.outer(noise, centres[name]) for name in ("weights", "means", "variances", "thresholds")
    }
    draws["means"][:, :, 0] += 0.0095  # the truth is now at the 2.5% point: outside a 90% interval
    biased = replace(shuffled, means=shuffled.means + 0.1, covariances=shuffled.covariances + 0.2 * np.eye(4))
    found = measure(Estimate(standard, biased, 2 - sim.classes, True, draws), sim)
    expected = {"accuracy": 1, "ari": 1, "mean_error": 0.1, "variance_error": 0.2, "covariance_error": 0}
    expected |= {"weight_error": 0, "weight_coverage": 1, "mean_coverage": 0.75, "threshold_coverage": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_components_with_one_mean_are_matched_by_covariance():
    sim = simulate.from_mixture(simulate.appendix_c_mixture("covariances"), random_seed=0)
    swapped = sim.truth.reordered(np.array([1, 0]))
    assert measure(Estimate(swapped.standardized(), swapped, sim.classes, True), sim)["covariance_error"] == 0


def test_the_latent_model_chooses_its_own_number_of_components(tmp_path):
    grid = {"n_items": 4, "n_categories": 4, "n_components": [1, 2], "kl": 8}
    latent = {"model": "latent", "correlations": "zero", "max_components": 3}
    results = study.run(study.Design(grid, {"latent": latent}, 1), tmp_path, cores=1, progressbar=False)
    assert results.replicates["estimated_components"].tolist() == [1, 2]


def test_the_latent_model_is_measured_or_marked(tmp_path):
    grids = [
        {"n_persons": 10_000, "n_items": 4, "n_components": 2, "kl": 5, "n_categories": [3, "continuous"]},
        {"n_items": 2, "n_categories": 2},
        {"mixture": "one_item"},
    ]
    latent = {"model": "latent", "correlations": "zero", "known_components": True}
    results = study.run(study.Design(grids, {"latent": latent}, 1), tmp_path, cores=1, progressbar=False)
    rows = results.replicates.set_index("n_categories")
    assert rows["status"].to_dict() == {
        2: "not identified",
        3: "ok",
        5: "not identified",
        "continuous": "not applicable",
    }
    assert rows.loc[3, "mean_error"] < 0.03
    assert rows.loc[3, "variance_error"] < 0.03
    assert rows.loc[3, "threshold_coverage"] >= 0.5
