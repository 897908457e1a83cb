"""The rule that chooses among scored candidates."""

from collections.abc import Sequence

import numpy as np

from ..data import OrdinalData
from ..scoring.elpd import standard_error, total

_CHARGE = 1 / 8  # nats per parameter and log person: a quarter of BIC's, on top of the penalty within elpd


def preferences(
    data: OrdinalData,
    pointwise: np.ndarray,
    n_components: Sequence[int],
    n_parameters: Sequence[int],
    design_effects: Sequence[float],
) -> list[int]:
    """Return the row of `pointwise` (candidates, rows) that `Selection.rule` picks, then those as good.

    The highest elpd among many nested models is mostly luck, which the charge outweighs.
    """
    elpd, effects = total(data, pointwise), np.array(design_effects)
    n_answered = data.counts @ (data.codes.max(axis=1) >= 0)
    leader = int(
        np.argmax(elpd - _CHARGE * np.log(np.maximum(n_answered / effects, 2)) * effects * n_parameters)
    )

    def as_good_as(row: int) -> set[int]:
        return set(
            np.flatnonzero(elpd[row] - elpd <= standard_error(data, pointwise - pointwise[row])).tolist()
        )

    def complexity(row: int) -> tuple[float, ...]:
        return (n_components[row] * (data.cluster is not None), n_parameters[row], -elpd[row])

    choice = min(as_good_as(leader), key=complexity)
    return [choice, *sorted((as_good_as(leader) | as_good_as(choice)) - {choice}, key=complexity)]
