"""How well the classes recur when the model is fitted to resamples of the persons (Hennig, 2007)."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ..core.target import Target
from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from ..inference.racing import race
from ..inference.solutions import Solution
from ..kernels.partitions import rand_index
from ..parallel import thread_map
from ..results.mixture_fit import MixtureFit
from ..scoring.patterns import full_engine

_STARTS = 4
_RECOVERED = 0.75  # the Jaccard index from which Hennig counts a class as found again


def _resampled(data: OrdinalData, rng: np.random.Generator) -> np.ndarray:
    """Return a factor on each row's weight: clusters or persons are drawn with replacement within strata."""
    units = SamplingUnits(data, np.arange(len(data.counts)))
    times = np.zeros(len(units.copies))
    for stratum in np.flatnonzero(units.sizes):
        members = units.strata == stratum
        times[members] = rng.multinomial(
            int(units.sizes[stratum]), units.copies[members] / units.sizes[stratum]
        )
    return (times / np.maximum(units.copies, 1))[units.unit_of_row]


def stability(fit: MixtureFit, resamples: int, rng: np.random.Generator) -> pd.DataFrame:
    model, patterns = fit.model, fit.model.patterns
    target, rows = (
        Target(model.parameterization, full_engine(model, single=True)),
        patterns.pattern_of_row >= 0,
    )
    size = len(fit.members)
    ours = target.engine.classify(fit._centre.at(0, patterns.covariates))[1].reshape(-1, size)
    guide = race(target, rng, 0, [], [ours]).best
    masses = Solution(guide, 0.0, frozenset(), patterns).frequencies

    def again(rng: np.random.Generator) -> np.ndarray:
        weights = patterns.row_weights(model.data) * _resampled(model.data, rng)
        frequencies = np.bincount(patterns.pattern_of_row[rows], weights[rows])
        drawn = patterns.part(np.flatnonzero(frequencies), frequencies[frequencies > 0])
        theirs = Solution(
            race(target.on(drawn), rng, _STARTS, [guide]).best, 0.0, frozenset(), patterns
        ).probabilities
        order = linear_sum_assignment((ours.T * masses) @ theirs, maximize=True)[1]
        first, second = ((each @ fit.members).argmax(axis=1) for each in (ours, theirs[:, order]))
        both, *alone = (
            np.bincount(first, masses * (first == second), fit.n_components),
            *(np.bincount(each, masses, fit.n_components) for each in (first, second)),
        )
        return np.append(both / np.maximum(sum(alone) - both, 1e-300), rand_index(first, second, masses))

    found = np.array(thread_map(again, rng.spawn(resamples), fit.cores))
    columns = {
        "mean": found.mean(axis=0),
        "lowest_tenth": np.quantile(found, 0.1, axis=0),
        "recovered": (found >= _RECOVERED).mean(axis=0),
    }
    return pd.DataFrame(columns, pd.Index([*fit.labels, "all"], name="component"))
