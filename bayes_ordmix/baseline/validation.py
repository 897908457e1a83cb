"""Held-out scores, from quick refits that start at the fitted mixture."""

from dataclasses import replace

import numpy as np

from ..data import OrdinalData
from ..parallel import count_cores
from ..scoring.elpd import HeldOut
from ..scoring.folds import Remainder, count_units, cross_validate, deal, scatter
from ..scoring.persons import Groups
from .continuous import ContinuousData
from .em import EM, pack
from .families import Family
from .mixture import GaussianMixture
from .sample import tabulate

_N_FOLDS = 20  # a refit on 95% of the persons overstates the leave-one-out penalty by about 3%
_TOLERANCE = 1e-7  # nats a person; at 100,000 persons it understates that penalty by about 2%
_VALUES_IN_MEMORY = 50_000_000


def held_out_scores(
    data: OrdinalData | ContinuousData, family: Family, mixture: GaussianMixture, in_sample: np.ndarray
) -> HeldOut:
    """Return each row's score under a refit that left its person, or its cluster, out."""
    sample, positions, unit_masses = tabulate(data)
    groups = Groups.of(data, positions)
    masses, n_components = groups.data.counts * unit_masses[groups.first], len(mixture.weights)
    covariances = mixture.covariances[: family.n_matrices(n_components)]
    start = pack(mixture.weights, mixture.means - sample.centre, covariances)

    def refit(left: Remainder, rows: np.ndarray) -> tuple[np.ndarray, bool]:
        kept = np.bincount(positions[groups.first], masses * left.shares(groups.data))[: len(sample.masses)]
        em = EM(replace(sample, masses=kept), family, n_components)
        solution = em.converge(start, 1e-5 + _TOLERANCE * sample.size, through_collapse=True)
        refitted = GaussianMixture.from_centred(*em.unpack(solution.point), sample.centre)
        held = groups.data.take(rows)  # EP errs alike under the two, so its error needs no measuring again
        after, before = (each.scores(held, 1, corrected=False) for each in (refitted, mixture))
        return in_sample[groups.first[rows]] + after - before, solution.converged

    if data.cluster is None and data.strata is None:
        folds = scatter(groups.data, _N_FOLDS)
    else:
        folds = deal(groups.data, min(_N_FOLDS, count_units(groups.data)), np.random.default_rng(0))
    cores = min(count_cores(), 1 + _VALUES_IN_MEMORY // sample.values.size)  # each refit copies the rows
    scores, n_failed = cross_validate(groups.data, folds, refit, cores)
    return HeldOut("loo", scores[groups.of_row], in_sample, _N_FOLDS, None, len(folds), n_failed)
