"""Simulated answers."""

import numpy as np

from .correlations import as_matrices
from .markov import Markov
from .mixture import Mixture
from .patterns import NO_COVARIATES
from .standard import Standard, node_shares


def _choose(shares: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return (rng.random((size, 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _paths(
    mixture: Mixture, markov: Markov, covariates: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Draw a component for each person and wave, at one node for each person."""
    (size, n_waves), shares = shape, node_shares(mixture)
    first, steps = markov.chances(covariates, n_waves, markov.effects.shape[1])
    who = np.arange(size) % len(first), rng.integers(first.shape[1], size=size)
    classes = [_choose(first[who], size, rng)]
    for step in range(n_waves - 1):
        classes.append(_choose(steps[*who, step, classes[-1]], size, rng))
    return (np.transpose(classes) * len(shares) + _choose(shares[None], size, rng)[:, None]).ravel()


def draw_answers(
    mixture: Mixture, like: np.ndarray, spans: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw codes and spans from the mixture, with the gaps of the codes `like` and the widths of `spans`."""
    at, shapes, size = Standard.of(mixture), (like.shape, spans.shape), mixture.means.shape[1]
    if isinstance(mixture.membership, Markov):
        components = _paths(mixture, mixture.membership, covariates, (len(like), like.shape[1] // size), rng)
    else:
        components = _choose(np.exp(at.log_weights), len(like), rng)
    like, spans = like.reshape(-1, size), spans.reshape(len(components), min(size, spans.shape[1]), 3).copy()
    codes = np.empty(like.shape, np.int8)
    for k, correlations in enumerate(as_matrices(at.correlations, like.shape[1])):
        (values, axes), members, edges = np.linalg.eigh(correlations), components == k, at.edges[k]
        latent = rng.standard_normal((members.sum(), len(values))) @ (axes * np.sqrt(values.clip(0))).T
        if spans.size:
            widths, unit = spans[members, :, 1] - spans[members, :, 0], edges[:, 2] - edges[:, 1]
            latent += (rng.random(latent.shape) - 0.5) * widths * unit
            centres = (latent - edges[:, 1]) / unit * (widths > 0)
            spans[members, :, :2] = centres[..., None] + widths[..., None] * [-0.5, 0.5]
        codes[members] = sum((latent > cuts).view(np.int8) for cuts in edges.T[1:-1])
    codes[like < 0] = -1
    return codes.reshape(shapes[0]), spans.reshape(shapes[1])


def draw_codes(mixture: Mixture, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw the codes alone."""
    return draw_answers(mixture, like, np.zeros((len(like), 0, 3)), NO_COVARIATES, rng)[0]
