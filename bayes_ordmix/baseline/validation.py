"""Held-out scores, from quick refits that start at the fitted mixture."""

from dataclasses import replace

import numpy as np

from ..data import OrdinalData
from ..parallel import count_cores, thread_map
from .continuous import ContinuousData
from .em import EM, pack
from .families import Family
from .mixture import GaussianMixture
from .sample import tabulate

N_FOLDS = 20  # a refit on 95% of the persons overstates the leave-one-out penalty by about 3%
_VALUES_IN_MEMORY = 50_000_000


def held_out_scores(
    data: OrdinalData | ContinuousData, family: Family, mixture: GaussianMixture
) -> np.ndarray:
    """Each row's score under a refit that left its person out.

    Persons with the same answers and weight are interchangeable. Each such group is dealt over the folds,
    by a fixed stream of numbers, and shares its mean score: so neither row order nor ``counts`` matters.
    """
    sample, positions, unit_masses = tabulate(data)
    levels, level = np.unique(unit_masses, return_inverse=True)
    _, first, group = np.unique(positions * len(levels) + level, return_index=True, return_inverse=True)
    persons = np.bincount(group, data.counts).astype(np.int64)
    n_components, n_rows = len(mixture.weights), len(sample.masses)
    covariances = mixture.covariances[: family.n_matrices(n_components)]
    start = pack(mixture.weights, mixture.means - sample.centre, covariances)

    def score(fold: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        groups, held = fold
        rows = first[groups]
        removed = np.bincount(positions[rows], held * unit_masses[rows], minlength=n_rows)[:n_rows]
        kept = np.where(removed < sample.masses * (1 - 1e-12), sample.masses - removed, 0.0)
        em = EM(replace(sample, masses=kept), family, n_components)
        refit = em.unpack(em.polish(start, through_collapse=True).point)
        return GaussianMixture.from_centred(*refit, sample.centre).scores(data.take(rows), cores=1)

    folds = _deal(persons)
    cores = min(count_cores(), 1 + _VALUES_IN_MEMORY // sample.values.size)  # each refit copies the rows
    totals = np.zeros(len(persons))
    for (groups, held), scores in zip(folds, thread_map(score, folds, cores), strict=True):
        totals[groups] += held * scores
    return (totals / np.maximum(persons, 1))[group]


def _deal(persons: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, the groups that have persons in it, and how many."""
    folds, left = [], persons.copy()
    for fold in range(N_FOLDS):
        # A stream per fold: blank rows, which come last, then leave the others' folds as they were.
        held = np.random.default_rng(fold).binomial(left, 1 / (N_FOLDS - fold))
        left -= held
        if len(groups := np.flatnonzero(held)):
            folds.append((groups, held[groups]))
    return folds
