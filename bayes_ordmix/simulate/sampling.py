"""Drawing persons from a mixture, and cutting their values into answers."""

import numpy as np

from bayes_ordmix.errors import InputError
from bayes_ordmix.options import check_count
from bayes_ordmix.simulate.mixture import Mixture

MAX_ANSWERS = 200_000_000  # persons × variables: 1.6 GB of latent values

type Seed = int | np.random.SeedSequence | np.random.Generator | None


def check_drawable(mixture: Mixture, n_persons: int) -> None:
    check_count("n_persons", n_persons, 2, MAX_ANSWERS // mixture.means[0].size)
    covariances = mixture.covariances
    if not np.allclose(covariances, covariances.mT) or np.linalg.eigvalsh(covariances).min() <= 0:
        raise InputError("A component's covariances are not symmetric and positive definite. Correct them.")


def draw_persons(
    mixture: Mixture, n_persons: int, random_classes: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Classes (person,) and latent values (person, variable), in random order."""
    means = mixture.variable_means
    check_drawable(mixture, n_persons)
    if random_classes:
        sizes = rng.multinomial(n_persons, mixture.weights)
    else:
        sizes = np.diff(np.round(n_persons * np.cumsum(mixture.weights)).astype(int), prepend=0)
    classes = rng.permutation(np.repeat(np.arange(mixture.n_components), sizes))
    latent = rng.standard_normal((n_persons, means.shape[1]))
    for k, root in enumerate(np.linalg.cholesky(mixture.covariances)):
        members = classes == k
        latent[members] = means[k] + latent[members] @ root.T
    return classes, latent


def cut(latent: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Answers 1..c, as floats; the items' thresholds repeat over occasions."""
    answers = np.empty_like(latent)
    for variable, values in enumerate(latent.T):
        answers[:, variable] = 1 + np.searchsorted(thresholds[variable % len(thresholds)], values)
    return answers


def skip_at_random(answers: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """Blank each answer with this probability, in place."""
    if share:
        answers[rng.random(answers.shape) < share] = np.nan


def item_names(n_items: int) -> list[str]:
    return [f"item{number}" for number in range(1, n_items + 1)]
