"""The rule that chooses among scored candidates."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..data import OrdinalData
from ..data.scale import CONTINUOUS
from ..scoring.elpd import standard_error
from ..scoring.persons import survey_weights
from .candidates import Candidate

_CHARGE = 1 / 8  # nats per parameter and log person: a quarter of BIC's, on top of the penalty within elpd
_MISFIT_CHARGE = 1 / 250  # of the best gain over independent items, for each class
_FACTOR_MISFIT = 0.25  # of that, for each factor; with more, a class would pay by standing in for two
_FIRST_FACTOR, _WEAK_FACTOR = 2.0, 4.0  # nats
_WEAK, _STRONG = 1.0, 2.0  # a factor's variance over that of the error with which the items measure it
_CLOSE = 9.0  # nats of merit: the fixed charges of a weak factor, and odds of twenty to one
_STYLE_CHARGE, _LEAST_STRETCH = 5.0, 0.1  # nats; a shift with no stretch is only another factor


class Entry(NamedTuple):
    """A candidate's held-out scores, its size, any style's stretch, and its factors' strengths."""

    pointwise: np.ndarray
    elpd: float
    n_parameters: int
    stretch: float = 0.0
    strengths: tuple[float, ...] = ()


def independent_score(data: OrdinalData) -> float:
    """Return the log-likelihood of the answers' margins, which for measurements are normal."""
    masses, score, kinds = data.counts * survey_weights(data), 0.0, list(data.kinds.values())
    for variable, codes in enumerate(data.codes.T):
        table = np.bincount(codes + 1, masses)[1:]
        if kinds[variable % len(kinds)] == CONTINUOUS and table.sum():
            variance = np.cov(data.measurements[codes >= 0, variable], aweights=masses[codes >= 0], ddof=0)
            score -= 0.5 * table.sum() * (1 + np.log(2 * np.pi * variance + 1e-300))
        else:
            score += xlogy(table, table / max(table.sum(), 1e-300)).sum()
    return float(score)


class Rule:
    """`Selection.rule` puts it in words.

    The highest elpd among many nested models is mostly luck, which the charge per parameter outweighs. Where
    every model is a little wrong, a further class or factor gains in proportion to the sample, and so must
    its charge. K classes that overlap imply the correlations of K - 1 weak factors, with a few more
    parameters, so without the factors' fixed charges a tie would always hide groups. A survey's scores
    overstate the evidence by the design effect, so its charges are those of the effective sample, scaled up.
    """

    def __init__(
        self, data: OrdinalData, independent: float, entries: Mapping[Candidate, Entry], design_effect: float
    ) -> None:
        self.data, self.entries, self.design_effect = data, entries, design_effect
        n_effective = data.counts @ (data.codes.max(axis=1) >= 0) / design_effect
        self._per_parameter = _CHARGE * np.log(max(n_effective, 2))
        self._per_dimension = _MISFIT_CHARGE * max(
            max(each.elpd for each in entries.values()) - independent, 0
        )
        self._most_factors = max(1, *(each.family.factors for each in entries))

    def _factors(self, candidate: Candidate) -> int:
        """Free correlations count as the most factors that any candidate has."""
        return candidate.family.factors or self._most_factors * (candidate.family.correlations != "zero")

    def merit(self, candidate: Candidate) -> float:
        entry, factors = self.entries[candidate], self._factors(candidate)
        fixed = self._per_parameter * entry.n_parameters + _STYLE_CHARGE * candidate.response_style
        weak = np.interp(entry.strengths, (_WEAK, _STRONG), (1, 0)).sum() if entry.strengths else factors
        fixed += _FIRST_FACTOR * (factors > 0) + _WEAK_FACTOR * weak
        return (
            entry.elpd
            - self.design_effect * fixed
            - self._per_dimension
            * (candidate.n_components + _FACTOR_MISFIT * (factors + candidate.stable_trait))
        )

    @cached_property
    def _eligible(self) -> list[Candidate]:
        shown = [
            each
            for each, entry in self.entries.items()
            if not each.response_style or entry.stretch >= _LEAST_STRETCH
        ]
        return shown if any(not each.response_style for each in self.entries) else list(self.entries)

    def is_close(self, rival: Candidate, chosen: Candidate) -> bool:
        return self.merit(chosen) - self.merit(rival) < _CLOSE * self.design_effect

    def leader(self) -> Candidate:
        return max(self._eligible, key=self.merit)

    def preferences(self) -> list[Candidate]:
        """Return the choice, and then those as good."""
        leader, entries = self.leader(), self.entries
        pointwise = np.array([entries[each].pointwise for each in self._eligible])

        def as_good_as(bar: Candidate) -> list[Candidate]:
            errors = standard_error(self.data, pointwise - entries[bar].pointwise)
            pairs = zip(self._eligible, errors, strict=True)
            return [each for each, error in pairs if entries[bar].elpd - entries[each].elpd <= error]

        def complexity(candidate: Candidate) -> tuple[float, ...]:
            # Classes are the cheapest way to mimic differences between clusters, so there they count first.
            classes = max(candidate.n_components, leader.n_components * (self.data.cluster is None))
            traded = self._factors(candidate) > self._factors(leader)
            return classes, traded, entries[candidate].n_parameters, -entries[candidate].elpd

        choice = min(as_good_as(leader), key=complexity)
        others = dict.fromkeys(as_good_as(leader) + as_good_as(choice))
        return [choice, *sorted((each for each in others if each != choice), key=complexity)]
