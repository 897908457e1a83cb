"""Cross-validation by refits from scratch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import OrdinalData
from ..data.design import normalised
from ..errors import InputError
from .elpd import HeldOut
from .folds import Remainder, count_units, cross_validate, deal
from .persons import survey_weights


def kfold(
    data: OrdinalData,
    in_sample: np.ndarray,
    fit_and_score: Callable[[OrdinalData, OrdinalData, int], tuple[np.ndarray, bool]],
    k: int,
    random_seed: Any,
) -> HeldOut:
    """Score each fold by `fit_and_score(train, test, seed)`, which also says whether its fit converged."""
    if not isinstance(k, int | np.integer) or not 2 <= k <= count_units(data):
        raise InputError(
            f"k={k!r} folds cannot be made. Choose a whole number from 2 to {count_units(data)}."
        )
    rng = np.random.default_rng(random_seed)

    def refit(left: Remainder, rows: np.ndarray) -> tuple[np.ndarray, bool]:
        kept = np.flatnonzero(left.counts)
        train = data.take(kept, left.counts[kept])
        if data.strata is not None:
            train.weights = normalised(survey_weights(train) * left.factors[kept], train.counts)
        return fit_and_score(train, data.take(rows), int(rng.integers(2**31)))

    folds = deal(data, k, rng)
    scores, n_failed = cross_validate(data, folds, refit, 1)
    return HeldOut("kfold", scores, in_sample, k, None, len(folds), n_failed)
