"""The search for the best mode of each candidate, from several starts."""

from collections.abc import Iterator

import numpy as np

from .em import EM, Solution, pack
from .families import FAMILIES, Family
from .sample import Sample

PILOT_ROWS = 3000  # starts are tried on this many distinct rows
_SEEDING_ROWS = 400
_K_MEANS_STEPS = 5
_PILOT_STEPS = 12


def best_mode(
    sample: Sample,
    pilot: Sample,
    family: Family,
    n_components: int,
    n_starts: int,
    tolerance: float,
    rng: np.random.Generator,
) -> Solution:
    """Run every start briefly on ``pilot``, then the best to convergence; if it collapses, the next."""
    em = EM(pilot, family, n_components)
    starts = _starts(pilot, family, n_components, n_starts if n_components > 1 else 1, rng)
    trials = [em.advance(start, _PILOT_STEPS) for start in starts]
    if pilot is not sample:  # the pilot's sampling error would otherwise decide between close modes
        em = EM(sample, family, n_components)
        trials = [em.advance(trial.point, 2) for trial in trials]
    best, *others = sorted(trials, key=lambda trial: (trial.collapsed, -trial.log_likelihood))
    for start in [best, *(other for other in others if not other.collapsed)]:
        solution = em.converge(start.point, tolerance)
        if not solution.collapsed:
            break
    return solution


def _starts(
    sample: Sample, family: Family, n_components: int, n_starts: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Starting points from a soft k-means: a few steps of the EII mixture on standardised rows.

    Its one variance cannot shrink along a single item, so it finds clusters rather than an item's categories.
    """
    scale = np.sqrt(family.variances(sample.variances))
    standard = sample.divided_by(scale)
    k_means = EM(standard, FAMILIES["EII"], n_components)
    even = np.full(n_components, 1 / n_components)
    for centres in _spread_centres(standard, n_components, n_starts, rng):
        clusters = k_means.advance(pack(even, centres, np.eye(len(scale)) / 4), _K_MEANS_STEPS)
        weights, means, covariance = k_means.unpack(clusters.point)
        yield pack(weights, means * scale, (covariance * scale**2).repeat(family.n_matrices(n_components), 0))


def _spread_centres(sample: Sample, n_centres: int, n_sets: int, rng: np.random.Generator) -> np.ndarray:
    """Sets of rows that lie far apart (k-means++), as an array (set, centre, variable)."""
    rows = sample.values[rng.choice(len(sample.values), _SEEDING_ROWS, p=sample.masses / sample.size)]
    rows = np.where(np.isnan(rows), 0.0, rows)
    norms = (rows**2).sum(axis=1)
    chosen = np.empty((n_sets, n_centres), np.int64)
    nearest = np.ones((n_sets, _SEEDING_ROWS))
    for centre in range(n_centres):
        cumulative = nearest.cumsum(axis=1)
        picks = chosen[:, centre] = (cumulative < rng.random((n_sets, 1)) * cumulative[:, -1:]).sum(axis=1)
        distances = np.maximum(norms[picks, None] + norms - 2 * rows[picks] @ rows.T, 0.0)
        nearest = np.minimum(nearest, distances) if centre else distances
    return rows[chosen]
