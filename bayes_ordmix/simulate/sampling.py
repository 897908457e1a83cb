"""Drawing persons from a mixture, and cutting their values into answers."""

import numpy as np
from scipy.special import gammainccinv, ndtr

from bayes_ordmix.errors import InputError
from bayes_ordmix.options import check_between, check_choice, check_count
from bayes_ordmix.simulate.mixture import Mixture

MAX_ANSWERS = 200_000_000  # persons × variables: 1.6 GB of latent values

TRAITS = ("normal", "skewed", "floor")
_GAMMA_SHAPE, _FLOOR = 2.0, -0.25  # a skewness of 1.4; 40% of persons at the floor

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


def check_trait(mixture: Mixture, trait: str) -> None:
    check_choice("trait", trait, TRAITS)
    if trait != "normal" and mixture.factor_loadings is None:
        raise InputError(f"trait={trait!r} needs a trait. Give factors= of 1 or more.")


def reshape_traits(
    latent: np.ndarray, mixture: Mixture, classes: np.ndarray, trait: str, rng: np.random.Generator
) -> np.ndarray:
    """Return the latent values with each normal trait replaced by a monotone function of variance 1."""
    loadings, prior = mixture.factor_loadings, mixture.factor_correlations
    if trait == "normal" or loadings is None or prior is None:
        return latent
    gain = np.linalg.solve(mixture.covariances[0], loadings @ prior)  # the traits, given the values
    rest = rng.multivariate_normal(np.zeros(len(prior)), prior - prior @ loadings.T @ gain, len(latent))
    normal = (latent - mixture.means[classes]) @ gain + rest
    if trait == "skewed":
        shaped = (gammainccinv(_GAMMA_SHAPE, ndtr(-normal)) - _GAMMA_SHAPE) / np.sqrt(_GAMMA_SHAPE)
    else:
        below, height = ndtr(_FLOOR), np.exp(-(_FLOOR**2) / 2) / np.sqrt(2 * np.pi)
        mean, square = _FLOOR * below + height, _FLOOR**2 * below + _FLOOR * height + 1 - below
        shaped = (np.maximum(normal, _FLOOR) - mean) / np.sqrt(square - mean**2)
    return latent + (shaped - normal) @ loadings.T


def check_style(stretch: float, shift: float, n_categories: int | None) -> None:
    check_between("response_style", stretch, -2, 2)
    check_between("style_shift", shift, -2, 2)
    if n_categories is None and (stretch or shift):
        raise InputError(
            "A response style moves thresholds, and continuous values have none. Give n_categories."
        )


def as_styled(
    latent: np.ndarray, mixture: Mixture, classes: np.ndarray, stretches: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Return the values that, at the mixture's thresholds, give the answers of persons with these styles."""
    assert mixture.thresholds is not None
    centres = np.tile(mixture.thresholds.mean(axis=1), mixture.n_occasions)
    moved = latent + shifts[:, None] * np.sqrt(mixture.variances)[classes]
    return centres + (moved - centres) * np.exp(stretches)[:, None]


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
