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
    design_effect: float,
) -> list[int]:
    """Return the row of `pointwise` (candidates, rows) that `Selection.rule` picks, then those as good.

    The highest elpd among many nested models is mostly luck, which the charge outweighs. A survey's scores
    overstate the evidence by the design effect, so the charge is that of its effective sample, scaled up.
    """
    elpd, n_effective = total(data, pointwise), data.counts @ (data.codes.max(axis=1) >= 0) / design_effect
    charge = _CHARGE * np.log(max(n_effective, 2)) * design_effect
    leader = int(np.argmax(elpd - charge * np.array(n_parameters)))

    def as_good_as(row: int) -> set[int]:
        errors = standard_error(data, pointwise - pointwise[row])
        return set(np.flatnonzero(elpd[row] - elpd <= errors).tolist())

    def complexity(row: int) -> tuple[float, ...]:
        # Classes are the cheapest way to mimic differences between clusters, so there they count first.
        classes = (
            n_components[row] if data.cluster is not None else max(n_components[row], n_components[leader])
        )
        return classes, n_parameters[row], -elpd[row]

    choice = min(as_good_as(leader), key=complexity)
    return [choice, *sorted((as_good_as(leader) | as_good_as(choice)) - {choice}, key=complexity)]
