"""The log posterior density of the free parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..kernels.boxes import corrected_log_probabilities
from ..kernels.likelihoods import FullLikelihood, Likelihood, PairwiseLikelihood, ep_seconds
from .layout import Layout
from .sample import Sample
from .structure import Structure

_CHUNK_VALUES = 4_000_000  # per-pattern slopes held at once


def make_likelihood(
    name: str, sample: Sample, structure: Structure, cores: int | None = 1, single: bool = False
) -> Likelihood:
    """Return the "full" or "pairwise" likelihood of a sample."""
    if name == "full":
        return FullLikelihood(sample.codes, sample.frequencies, cores=cores, single=single)
    return PairwiseLikelihood(sample.codes, sample.frequencies, max(structure.n_categories))


def nominal_seconds(name: str, sample: Sample, structure: Structure) -> float:
    """Return roughly what one gradient costs. A formula, not a timing, so that seeds reproduce."""
    size, n_components, n_patterns = structure.n_variables, structure.n_components, len(sample.codes)
    if name == "pairwise":
        per_pair = 8e-9 * max(structure.n_categories) ** 2 + (
            3e-9 * n_patterns if sample.covariates.size else 0
        )
        return 2e-5 + per_pair * n_components * size * (size - 1) / 2
    if not structure.correlated:
        return 2e-5 + n_patterns * (1e-8 + 1e-9 * size)
    answered = (sample.codes[:: max(1, n_patterns // 2000)] >= 0).sum(axis=1)
    return 2e-5 + n_patterns * n_components * float(np.mean(ep_seconds(answered)))


@dataclass(frozen=True)
class Target:
    """Prior plus log-likelihood, before any calibration.

    Samplers need the density of the free parameters, and set `sampled`. Modes are sought without its
    Jacobian from marginal probits to thresholds, which would move the peak, though not the mass, to
    smaller class shares with every item.
    """

    layout: Layout
    sample: Sample
    likelihood: Likelihood
    sampled: bool = False

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log density, up to a constant, and its gradient."""
        layout, covariates = self.layout, self.sample.covariates
        components, state = layout.forward(free, covariates)
        value, slopes = self.likelihood.total(components)
        prior, gradient = layout.add_prior(free, covariates, components, state, slopes, self.sampled)
        return prior + value, gradient

    @property
    def seconds(self) -> float:
        """The nominal cost of a call."""
        return nominal_seconds(self.likelihood.name, self.sample, self.layout.structure)

    def on(self, sample: Sample) -> "Target":
        """Return the same model's target for other persons."""
        if sample is self.sample:
            return self
        return replace(self, sample=sample, likelihood=self.likelihood.of(sample.codes, sample.frequencies))

    @property
    def uses_ep(self) -> bool:
        return self.likelihood.name == "full" and self.layout.structure.correlated

    def ep_bias(self, free: np.ndarray, cores: int | None) -> tuple[float, np.ndarray]:
        """Return what EP misses in all, and each pattern's accurate log probability in each component."""
        at = self.layout.forward(free, self.sample.covariates)[0]
        approximate, corrections = corrected_log_probabilities(self.sample.codes, *at[1:], cores)
        joint = at.log_weights + approximate
        missed = np.logaddexp.reduce(joint + corrections, axis=1) - np.logaddexp.reduce(joint, axis=1)
        return float(self.sample.frequencies @ missed), approximate + corrections

    def log_likelihood(self, free: np.ndarray) -> float:
        return self.likelihood.total(self.layout.forward(free, self.sample.covariates)[0])[0]

    def pattern_gradients(self, free: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of patterns, with the gradient of each one's own term."""
        structure = self.layout.structure
        width = (
            structure.n_components
            * structure.n_variables
            * (structure.n_variables / 2 + max(structure.n_categories))
        )
        step = max(16, int(_CHUNK_VALUES / max(width, self.layout.size)))
        for start in range(0, len(self.sample.codes), step):
            rows = slice(start, start + step)
            part = self if step >= len(self.sample.codes) else self.on(self.sample.part(rows))
            components, state = self.layout.forward(free, part.sample.covariates)
            gradients = np.zeros((len(part.sample.codes), self.layout.size))
            slopes = part.likelihood.term_slopes(components)
            self.layout.backward(gradients, part.sample.covariates, components, state, slopes)
            yield rows, gradients

    def outer_products(self, free: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the outer products of the patterns' gradients."""
        total = np.zeros((self.layout.size, self.layout.size))
        for rows, gradients in self.pattern_gradients(free):
            gradients *= np.sqrt(weights[rows, None])
            total += gradients.T @ gradients
        return total
