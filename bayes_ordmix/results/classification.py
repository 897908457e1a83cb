"""What the answers alone say of each person's class: the first step of a three-step analysis."""

from functools import cached_property

import numpy as np

from ..core.draws import spread_out
from ..data import OrdinalData
from ..data.design import row_frequencies
from ..errors import InputError
from ..parallel import thread_map
from ..scoring.patterns import PatternScorer
from .mixture_fit import MixtureFit
from .subsample import subsample

_DRAWS = 100
_MOST_PERSONS_PER_DRAW = 5_000  # enough to tell how far a draw moves an estimate
_LEAST_INFORMATION = 1e-8  # about a class or contrast, relative to the best known


class Classification:
    """The class probabilities of some rows, with no use of covariates, which may be the very thing studied.

    Attributes
    ----------
    probabilities : ndarray of shape (rows, K)
        At the posterior mean, whose class shares are `shares`.
    some : ndarray
        The places, among the rows, of those that `drawn` classifies; `some_weights` go with them.
    """

    def __init__(self, fit: MixtureFit, rows: np.ndarray, occasion: int = 0) -> None:
        self.fit, self.rows, self.data = fit, rows, fit.data.take(rows)
        self._columns = slice(occasion * fit.n_components, (occasion + 1) * fit.n_components)
        self._scorer = self._scorer_of(self.data)
        self.weights, self.probabilities = (
            row_frequencies(self.data),
            self._scorer.predict(0)[1][:, self._columns],
        )
        self.shares = fit.shares_on(occasion).mean(axis=0)
        information = (self.probabilities.T * self.weights) @ self.probabilities
        if np.linalg.matrix_rank(information, rtol=_LEAST_INFORMATION) < fit.n_components:
            raise InputError(
                "The persons whose values are known do not tell the classes apart. Use fewer components."
            )
        self.some, self._few = subsample(self.data, _MOST_PERSONS_PER_DRAW)
        self.some_weights, self._occasion = row_frequencies(self._few), occasion

    def _scorer_of(self, data: OrdinalData) -> PatternScorer:
        return self.fit._scorer(data, np.zeros((len(data.codes), 0)))

    @cached_property
    def drawn(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The probabilities of `some`, and the class shares, under each of a number of posterior draws."""
        fit, scorer = self.fit, self._scorer if self._few is self.data else self._scorer_of(self._few)
        shares = fit.shares_on(self._occasion)

        def under(draw: int) -> tuple[np.ndarray, np.ndarray]:
            return scorer.classify(fit.mixtures.at(draw))[1][
                scorer.patterns.pattern_of_row, self._columns
            ], shares[draw]

        return thread_map(under, spread_out(len(fit.mixtures), _DRAWS), fit.cores)
