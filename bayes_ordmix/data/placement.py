"""Where those who chose a category lie on the other items."""

from dataclasses import dataclass

import numpy as np

_MOST_CELLS = 500_000  # larger tables are thinned
_FEWEST_CHOOSERS = 4
_TINY = 1e-100


@dataclass(frozen=True)
class Places:
    """The choosers' mean, in standard deviations of the other answers, as arrays (..., categories)."""

    means: np.ndarray
    precisions: np.ndarray  # zero for a category with too few choosers

    def __getitem__(self, key: int | list[int] | tuple[slice, slice]) -> Places:
        return Places(self.means[key], self.precisions[key])

    def mirrored(self) -> Places:
        return Places(-self.means[..., ::-1], self.precisions[..., ::-1])

    def pooled(self) -> Places:
        """The average over variables. They share their persons, so they count for less than their number."""
        total = self.precisions.sum(axis=0)
        means = (self.means * self.precisions).sum(axis=0) / (total + _TINY)
        return Places(means, total / np.sqrt(np.maximum((self.precisions > 0).sum(axis=0), 1)))

    def merged(self, categories: slice) -> tuple[float, float]:
        """The mean and its variance for the choosers of these categories together."""
        total = self.precisions[categories].sum() + _TINY
        return self.means[categories] @ self.precisions[categories] / total, 1 / total


class AnswerSample:
    """The rows that are looked at. Scores are arrays (variables, categories), NaN for one to leave out."""

    def __init__(self, codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> None:
        rows = np.flatnonzero(counts)
        if len(rows) * len(sizes) > _MOST_CELLS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_CELLS // len(sizes), replace=False))
        self.sizes, self._shape = sizes, (len(sizes), sizes.max() + 1)  # the last category is no answer
        self.codes, self.counts = codes[rows], counts[rows, None].astype(float)
        self._cells = self.codes % self._shape[1] + np.arange(len(sizes)) * self._shape[1]
        self.tallies = self._totals(np.ones(1))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        """Sum values (rows, variables) over the choosers of each category."""
        weights = np.broadcast_to(values * self.counts, self._cells.shape).ravel()
        return np.bincount(self._cells.ravel(), weights, np.prod(self._shape)).reshape(self._shape)[:, :-1]

    def _of_answers(self, by_category: np.ndarray) -> np.ndarray:
        return np.pad(by_category.astype(float), ((0, 0), (0, 1))).ravel()[self._cells]

    def ranks(self, without: slice = slice(0), most: float = 1) -> np.ndarray:
        """Scores in the declared order, `without` some categories where they hold at `most` this share."""
        scores = np.full(self.tallies.shape, np.nan)
        for variable, size in enumerate(self.sizes):
            ranks, tally = np.arange(size, dtype=float), self.tallies[variable, :size]
            if size - len(ranks[without]) >= 2 and tally[without].sum() <= most * tally.sum():
                ranks[without] = np.nan
            scores[variable, :size] = ranks
        return scores

    def scored(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standardised answers, zero where there is none, and a one wherever there is."""
        known = ~np.isnan(scores)
        tallies, scores = self.tallies * known, np.nan_to_num(scores)
        shares = tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1)
        centred = known * (scores - (shares * scores).sum(axis=1, keepdims=True))
        variances = np.maximum((shares * centred**2).sum(axis=1, keepdims=True), 1e-12)
        return self._of_answers(centred / np.sqrt(variances)), self._of_answers(known)

    def places(self, scores: np.ndarray, other_scores: np.ndarray | None = None) -> Places:
        """Place each category on the other answers, each weighted by its correlation with the variable.

        The other answers take `other_scores`, if those are given.
        """
        values, given = self.scored(scores)
        others, others_given = (values, given) if other_scores is None else self.scored(other_scores)
        shares = 1 / np.maximum((others_given * self.counts).T @ given, 1)
        np.fill_diagonal(shares, 0)
        weights = (others * self.counts).T @ values * shares
        # A person's place is sums / reach, and counts in proportion to the reach of their answers. Their
        # part in the weights is taken out, or any scoring would seem to fit a small sample.
        sums, reach = others @ weights - values * (others**2 @ shares), others_given @ np.abs(weights)
        spreads = np.sqrt(self.counts.T @ sums**2 / (self.counts.T @ reach**2 + _TINY))
        sums /= np.maximum(spreads, 1e-12)
        total, squared_reach = self._totals(reach), self._totals(reach**2)
        means = self._totals(sums) / (total + _TINY)
        squares = self._totals((sums - reach * self._of_answers(means)) ** 2)
        # A few choosers can agree by chance, so none are taken to vary less than the average.
        usual = squares.sum(axis=1, keepdims=True) / (squared_reach.sum(axis=1, keepdims=True) + _TINY)
        precisions = total**2 / (np.maximum(squares, np.maximum(usual, 1e-3) * squared_reach) + _TINY)
        return Places(means, precisions * (self._totals(reach > 0) >= _FEWEST_CHOOSERS))

    def is_unrelated(self, variables: list[int], kept: np.ndarray, suspects: np.ndarray) -> bool:
        """Whether the suspects are a minority's, and as frequent whatever else a person answers."""
        codes = self.codes[:, variables]
        chosen, others = np.isin(codes, suspects).sum(axis=1), (codes >= 0).sum(axis=1) - 1
        parts = [kept[:1], kept[1:-1], kept[-1:]] if len(kept) > 2 else [kept[:1], kept[1:]]
        members = np.array([np.isin(codes, part).sum(axis=1) for part in parts]) * self.counts.T
        totals = members @ others + _TINY
        rates = members @ chosen / totals
        variances = (members**2 / self.counts.T * (chosen - rates[:, None] * others) ** 2).sum(
            axis=1
        ) / totals**2
        overall = (members @ chosen).sum() / totals.sum()
        even = np.abs(rates - overall) < 0.1 * overall + 2.5 * np.sqrt(variances)
        return bool(even.all() and self.counts.T @ chosen < self.counts.T @ (others + 1) / 4)

    def strangeness(
        self, scores: np.ndarray, variable: int, kept: np.ndarray, suspects: np.ndarray
    ) -> tuple[float, float]:
        """How the suspects' choosers differ from a blend of the lower and the upper half of the others.

        Returns their squared distance from the line between the halves, as a share of its squared length,
        and by how much their answers' mean square exceeds the blend's. Both are less what noise explains.
        """
        values, given = (np.delete(each, variable, axis=1) for each in self.scored(scores))
        running = self.tallies[variable, kept].cumsum()
        half = np.abs(running[:-1] - running[-1] / 2).argmin() + 1
        parts = kept[:half], kept[half:], suspects
        members = np.array([np.isin(self.codes[:, variable], part) for part in parts]) * self.counts.T
        sizes = np.maximum(members @ given, 1)
        low, high, suspect = means = members @ values / sizes
        squares = members @ values**2
        noise = (np.maximum(squares / sizes - means**2, 0.25) / sizes).sum()
        axis = high - low
        length = axis @ axis + _TINY
        along = (suspect - low) @ axis / length
        aside = suspect - low - along * axis
        extremity, along = squares.sum(axis=1) / sizes.sum(axis=1), np.clip(along, 0, 1)
        excess = extremity[2] - (1 - along) * extremity[0] - along * extremity[1]
        return (aside @ aside - 2 * noise) / length, excess - 1.5 / np.sqrt(sizes[2].sum())
