"""The Laplace check, on densities whose shape is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from bayes_ordmix.inference.modes import Mode
from bayes_ordmix.inference.normality import is_nearly_normal

SIZE = 60


class Density:
    """A log density with its peak at zero and unit curvature there; the first parameter is a class logit."""

    engine, structure = SimpleNamespace(seconds=0.0), SimpleNamespace(n_components=2)

    def __init__(self, fall):
        self.fall = fall

    def share_gradients(self, free):
        return np.outer([1, -1], np.eye(SIZE)[0])

    def __call__(self, free):
        steps = 1e-5 * np.eye(SIZE)
        return -self.fall(free), np.array([self.fall(free - h) - self.fall(free + h) for h in steps]) / 2e-5


def passes(fall):
    centre, axes = np.zeros(SIZE), np.diag(np.r_[np.ones(SIZE - 1), 3.0])
    mode = Mode(Density(lambda free: fall(free / axes.diagonal())), centre, 0.0, axes, True)
    return is_nearly_normal(mode, np.random.default_rng(0))


def with_one(place, fall):
    return lambda z: fall(z[place]) + (z @ z - z[place] ** 2) / 2


def test_a_normal_density_passes_and_so_does_the_skew_of_one_rare_category():
    assert passes(lambda z: z @ z / 2)
    assert passes(with_one(-1, lambda z: np.exp(z) - 1 - z))


@pytest.mark.parametrize(
    "fall",
    [
        pytest.param(lambda z: np.log1p(z**2).sum() / 2, id="heavy tails everywhere"),
        pytest.param(
            lambda z: z @ z / 2 * (1 + 0.6 * np.tanh(z.sum())), id="skew that mirrored points cancel"
        ),
        pytest.param(with_one(-1, lambda z: z**2 / 2 + 2 * z**4), id="a wall along the widest axis"),
        pytest.param(with_one(-1, lambda z: z**2 / 2 / (1 + 4 * z**2)), id="a plateau along the widest axis"),
        pytest.param(with_one(0, lambda z: np.log1p(z**2) / 2), id="a heavy-tailed share"),
        pytest.param(
            lambda z: np.log1p(z[0] ** 2) / 2 + (z[1] - 0.25 * z[0] ** 2) ** 2 / 2 + z[2:] @ z[2:] / 2,
            id="a heavy-tailed share on a curved ridge",
        ),
    ],
)
def test_other_shapes_fail(fall):
    assert not passes(fall)
