import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayes_ordmix as bo
from bayes_ordmix import blocks
from bayes_ordmix.pymc.ops import split

pytestmark = pytest.mark.usefixtures("interpreted")
MODELS = Path(__file__).parents[2] / "models"


def ragged(*shape):
    """Answers to items with 2, 4 and 3 categories."""
    sizes = np.array([2, 4, 3]).reshape(3, *[1] * (len(shape) - 2))
    return bo.OrdinalData(np.random.default_rng(0).integers(sizes, size=shape) + 1)


def mixture(size, correlation=0.3):
    rng = np.random.default_rng(1)
    sds = rng.uniform(0.7, 1.4, (2, size))
    covariances = (correlation + (1 - correlation) * np.eye(size)) * sds[:, None] * sds[..., None]
    thresholds = np.array([0.1, -0.9, 0.0, 0.7, -0.4, 0.5])
    return np.array([0.4, 0.6]), rng.normal(0, 0.5, (2, size)), covariances, thresholds


def test_threshold_prior_is_that_of_sorted_normals():
    with pm.Model() as model:
        thresholds = blocks.ordered_thresholds("thresholds", ragged(50, 3), sigma=2.0)
        draws = pm.sample_prior_predictive(2000, random_seed=1).prior["thresholds"]
    assert [label.split(": ")[1] for label in draws["threshold"].values[:3]] == ["1|2", "1|2", "2|3"]
    for values, (rank, cuts) in zip(
        draws[0].T, [(1, 1), (1, 3), (2, 3), (3, 3), (1, 2), (2, 2)], strict=True
    ):
        assert stats.kstest(stats.norm.cdf(values / 2), stats.beta(rank, cuts + 1 - rank).cdf).pvalue > 1e-3

    point = mixture(3)[3]
    density = stats.norm.logpdf(point, scale=2).sum() + np.log(1 * 6 * 2)
    free = np.array([0.1, -0.9, np.log(0.9), np.log(0.7), -0.4, np.log(0.9)])
    assert model.compile_logp()({"thresholds_ordered__": free}) == pytest.approx(
        density + free[[2, 3, 5]].sum()
    )
    assert pm.logp(thresholds, point[::-1].copy()).eval() == -np.inf


def test_potentials_match_scipy():
    data, (weights, means, covariances, thresholds) = ragged(20, 3), mixture(3)
    edges = [np.r_[-np.inf, own, np.inf] for own in np.split(thresholds, [1, 4])]

    def log_probability(row, items):
        low, high = ([edges[i][row[i] + side] for i in items] for side in (0, 1))
        boxes = [
            stats.multivariate_normal(mean[items], own[np.ix_(items, items)], seed=0).cdf(
                high, lower_limit=low
            )
            for mean, own in zip(means, covariances, strict=True)
        ]
        return np.log(weights @ boxes)

    with pm.Model():
        pairwise = blocks.pairwise_potential("pairwise", data, weights, means, covariances, thresholds)
        full = blocks.full_potential("full", data, weights, means, covariances, thresholds)
        impossible = blocks.full_potential("impossible", data, weights, means, -covariances, thresholds)
    pairs = [list(pair) for pair in combinations(range(3), 2)]
    assert pairwise.eval() == pytest.approx(sum(log_probability(r, own) for r in data.codes for own in pairs))
    assert full.eval() == pytest.approx(sum(log_probability(row, [0, 1, 2]) for row in data.codes), abs=0.01)
    assert impossible.eval() == -np.inf


@pytest.mark.parametrize("correlation", [0.0, 0.3])
@pytest.mark.parametrize(
    ("potential", "options"),
    [
        (blocks.pairwise_potential, {}),
        (blocks.full_potential, {}),
        (blocks.full_potential, {"correlated": False}),
    ],
)
def test_gradients_match_differences(potential, options, correlation):
    parts, vector = mixture(6, correlation), pt.dvector()
    point = np.concatenate([part.ravel() for part in parts])
    with pm.Model():
        tensors = split(pt.specify_shape(vector, len(point)), [part.shape for part in parts])
        term = potential("likelihood", ragged(40, 3, 2), *tensors, **options)
    evaluate = pytensor.function([vector], [term, pt.grad(term, vector)])
    differences = [
        (evaluate(point + h)[0] - evaluate(point - h)[0]) / 2e-5 for h in 1e-5 * np.eye(len(point))
    ]
    np.testing.assert_allclose(evaluate(point)[1], differences, atol=1e-3)


def test_faults_are_named():
    weights, means, covariances, thresholds = mixture(3)
    with pm.Model():
        with pytest.raises(bo.InputError, match=r"means has shape \(3, 2\).*\(2, 3\)"):
            blocks.pairwise_potential("likelihood", ragged(50, 3), weights, means.T, covariances, thresholds)
        with pytest.raises(bo.InputError, match="nothing to calibrate"):
            blocks.calibrate()


def test_calibration_undoes_the_repeated_counting_of_independent_items():
    """Each of four independent items enters three pairs, so the variance is three times too small."""
    data = bo.OrdinalData(np.random.default_rng(0).integers(2, size=(20_000, 4)))
    with pm.Model() as model:
        thresholds = blocks.ordered_thresholds("thresholds", data)
        blocks.pairwise_potential("likelihood", data, [1.0], np.zeros((1, 4)), np.eye(4), thresholds)
        stretch = blocks.calibrate(starts=1, random_seed=1)
        with pytest.raises(bo.InputError, match="calibrated already"):
            blocks.calibrate()
    np.testing.assert_allclose(stretch.factors**2, 3, rtol=0.05)

    # One standard error of a probit at one half lowers the log density by one half.
    logp, (name, start) = model.compile_logp(), *model.initial_point().items()
    step = np.eye(4)[0] * np.sqrt(np.pi / 2 / 20_000) / model.rvs_to_transforms[thresholds].scale
    assert logp({name: start}) - logp({name: start + step}) == pytest.approx(0.5, rel=0.05)


def test_calibration_adds_up_the_potentials_of_two_samples():
    halves = [bo.OrdinalData(np.random.default_rng(seed).integers(2, size=(10_000, 4))) for seed in (0, 1)]
    with pm.Model():
        thresholds = blocks.ordered_thresholds("thresholds", halves[0])
        for name, data in zip(("first", "second"), halves, strict=True):
            blocks.pairwise_potential(name, data, [1.0], np.zeros((1, 4)), np.eye(4), thresholds)
        stretch = blocks.calibrate(starts=1, random_seed=1)
    np.testing.assert_allclose(stretch.factors**2, 3, rtol=0.05)


@pytest.mark.filterwarnings("error::bayes_ordmix.errors.ConvergenceWarning")
@pytest.mark.end_to_end
def test_a_calibrated_model_starts_pymcs_sampler_at_two_unequal_classes():
    """Shares of a half would be found by the prior alone."""
    script = runpy.run_path(str(MODELS / "latent_gmm.py"))
    with script["build"](script["example_data"](), 2):
        blocks.calibrate(starts=2, random_seed=1)
        options = {"nuts_sampler": "pymc", "progressbar": False, "compute_convergence_checks": False}
        weights = pm.sample(
            10, tune=10, chains=1, nuts={"max_treedepth": 3}, random_seed=1, **options
        ).posterior["weights"]
    assert weights.std("draw").min() > 0
    np.testing.assert_allclose(weights.mean(("chain", "draw")), [0.7, 0.3], atol=0.06)


def test_weights_by_person_have_their_own_slopes():
    data, (_, *shared), logits = ragged(12, 3), mixture(3), pt.matrix(shape=(12, 2))
    with pm.Model():
        term = blocks.full_potential("likelihood", data, pt.exp(logits), *shared, correlated=False)
    evaluate, point = (
        pytensor.function([logits], [term, pt.grad(term, logits)]),
        np.random.default_rng(0).normal(size=(12, 2)),
    )
    with pm.Model():
        alone = [
            blocks.full_potential(
                str(row), data.take([row]), np.exp(point[row]), *shared, correlated=False
            ).eval()
            for row in range(12)
        ]
    assert evaluate(point)[0] == pytest.approx(sum(alone))
    steps = 1e-5 * np.eye(24).reshape(24, 12, 2)
    differences = [(evaluate(point + step)[0] - evaluate(point - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(evaluate(point)[1].ravel(), differences, atol=1e-6)
