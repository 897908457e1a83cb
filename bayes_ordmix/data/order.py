"""Whether the answers bear out the order of the categories.

Those who chose a category should lie, on the other items, between those who chose its neighbours. Classes
and response styles bend that line too, so a bend counts only in the forms that faulty codes take: a steady
rise whose last category falls back among the others, or a zigzag that the items of one scale share.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_MOST_CELLS = 500_000  # larger tables are thinned
_FEWEST_CHOOSERS = 5
_LEAST_RISE = 0.7  # from the lowest category to the highest, in standard deviations of the other answers
_SCALING_ROUNDS = 6


@dataclass(frozen=True)
class Standard:
    """How plain a fall must be."""

    errors: float  # in standard errors
    share: float  # of the rise before it


_FOR_A_SCALE = Standard(5, 0.2)  # several variables agree
_FOR_AN_EXTRA_CODE = Standard(2.7, 0.2)  # the other items have the same scale without it
_FOR_ONE_VARIABLE = Standard(5.5, 0.4)


@dataclass(frozen=True)
class Misorder:
    """Variables of one scale whose categories are out of order."""

    variables: list[int]
    suspects: list[int]  # the end categories that fall back; none for a zigzag
    order: list[int]  # all categories, as the answers order them


@dataclass(frozen=True)
class Places:
    """Where the choosers of each category lie on the other items, as arrays (..., categories)."""

    means: np.ndarray
    precisions: np.ndarray  # zero for a category with too few choosers

    def __getitem__(self, key: int | list[int]) -> "Places":
        return Places(self.means[key], self.precisions[key])

    def pooled(self) -> "Places":
        """The average over variables. They share their persons, so they count for less than their number."""
        total = self.precisions.sum(axis=0)
        means = (self.means * self.precisions).sum(axis=0) / np.maximum(total, 1e-300)
        return Places(means, total / np.sqrt(np.maximum((self.precisions > 0).sum(axis=0), 1)))

    def merged(self, categories: slice) -> tuple[float, float]:
        """The mean and variance for the choosers of these categories together."""
        total = self.precisions[categories].sum()
        return (
            (self.means[categories] @ self.precisions[categories] / total, 1 / total)
            if total
            else (0, np.inf)
        )


class _Answers:
    """The rows that are looked at, and their scores under any scoring of the categories."""

    def __init__(self, codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> None:
        rows = np.flatnonzero(counts)
        if len(rows) * len(sizes) > _MOST_CELLS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_CELLS // len(sizes), replace=False))
        self.sizes, self.shape = sizes, (len(sizes), sizes.max() + 1)  # the last category is no answer
        self.cells = codes[rows] % self.shape[1] + np.arange(len(sizes)) * self.shape[1]
        self.counts = counts[rows, None].astype(float)
        self.tallies = self.totals(np.ones(1))

    def totals(self, values: np.ndarray) -> np.ndarray:
        weights = np.broadcast_to(values * self.counts, self.cells.shape).ravel()
        return np.bincount(self.cells.ravel(), weights, np.prod(self.shape)).reshape(self.shape)[:, :-1]

    def ranks(self, without: slice = slice(0)) -> np.ndarray:
        """Scores that follow the declared order; NaN for the categories left out of longer scales."""
        scores = np.full(self.tallies.shape, np.nan)
        for variable, size in enumerate(self.sizes):
            ranks = np.arange(size, dtype=float)
            if size - len(ranks[without]) >= 2:
                ranks[without] = np.nan
            scores[variable, :size] = ranks
        return scores

    def scored(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standardised answers, zero where there is none, and where there is one."""
        known = ~np.isnan(scores)
        tallies, scores = self.tallies * known, np.nan_to_num(scores)
        shares = tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1)
        centred = known * (scores - (shares * scores).sum(axis=1, keepdims=True))
        standard = centred / np.sqrt(np.maximum((shares * centred**2).sum(axis=1, keepdims=True), 1e-12))
        values, given = (np.pad(each, ((0, 0), (0, 1))).ravel()[self.cells] for each in (standard, known))
        return values, given.astype(float)

    def places(self, scores: np.ndarray) -> Places:
        """Place each category on the other answers, each weighted by its correlation with the variable."""
        values, given = self.scored(scores)
        weights = (values * self.counts).T @ values / np.maximum((given * self.counts).T @ given, 1)
        np.fill_diagonal(weights, 0)
        sums, reach = values @ weights, given @ np.abs(weights)
        spread = np.sqrt(
            (self.counts * sums**2).sum(axis=0) / np.maximum((self.counts * reach**2).sum(0), 1e-300)
        )
        sums /= np.maximum(spread, 1e-12)
        total, squared_reach = np.maximum(self.totals(reach), 1e-150), self.totals(reach**2)
        means = self.totals(sums) / total
        squares = self.totals((sums - reach * np.pad(means, ((0, 0), (0, 1))).ravel()[self.cells]) ** 2)
        # A few choosers can agree by chance, so none are taken to vary less than the average.
        usual = squares.sum(axis=1, keepdims=True) / np.maximum(
            squared_reach.sum(axis=1, keepdims=True), 1e-300
        )
        precisions = total**2 / np.maximum(
            np.maximum(squares, 1e-3 * squared_reach), usual * squared_reach + 1e-300
        )
        return Places(means, precisions * (self.totals(reach > 0) >= _FEWEST_CHOOSERS))

    def is_a_blend(self, scores: np.ndarray, variable: int, kept: np.ndarray, suspects: np.ndarray) -> bool:
        """Whether the suspects' choosers are like a blend of the lowest and highest on every other item.

        A class of their own would differ from the others in another direction.
        """
        values, given = (np.delete(each, variable, axis=1) for each in self.scored(scores))
        chosen = self.cells[:, variable] % self.shape[1]
        cut = np.clip(
            np.searchsorted(self.tallies[variable, kept].cumsum(), self.tallies[variable, kept].sum() / 2),
            1,
            len(kept) - 1,
        )
        members = (
            np.array([np.isin(chosen, part) for part in (kept[:cut], kept[cut:], suspects)]) * self.counts.T
        )
        sizes = np.maximum(members @ given, 1)
        low, high, suspect = means = members @ values / sizes
        noise = (np.maximum(members @ values**2 / sizes - means**2, 0.25) / sizes).sum(axis=0)
        axis, offset = high - low, suspect - low
        aside = offset - axis * (offset @ axis) / max(axis @ axis, 1e-300)
        return aside @ aside - 2 * noise.sum() < 0.02 * (axis @ axis)


def find_misorder(
    codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, scales: list[list[int]], extra: dict[int, int]
) -> Misorder | None:
    """The first misorder that the answers show beyond reasonable doubt.

    Parameters
    ----------
    codes, counts : ndarray
        As in `OrdinalData`.
    sizes : ndarray
        Each variable's number of categories.
    scales : list of list of int
        The variables to check, grouped by scale.
    extra : dict
        For variables with an end category that most others lack, that category.
    """
    scales = [variables for variables in scales if sizes[variables[0]] > 2]
    if not scales or len(sizes) < 3:
        return None
    answers = _Answers(codes, counts, sizes)
    return _zigzag(answers, scales) or _fallen_end(answers, scales, extra)


def _fallen_end(answers: _Answers, scales: list[list[int]], extra: dict[int, int]) -> Misorder | None:
    for ends in (slice(-2, None), slice(2), slice(-1, None), slice(1)):
        # The suspects are left out of the other answers too: those who do not know one item seldom know the next.
        scores = answers.ranks(without=ends)
        everyone = answers.places(scores)
        for variables in scales:
            size = answers.sizes[variables[0]]
            suspects = np.arange(size)[ends]
            kept = np.setdiff1d(np.arange(size), suspects)
            if len(kept) < 2 + (len(suspects) > 1):
                continue
            # Turn a bottom end into a top end.
            upward = Places(everyone.means[:, :size], everyone.precisions[:, :size])
            if ends.start is None:
                upward = Places(-upward.means[:, ::-1], upward.precisions[:, ::-1])
            found = _falling(upward, variables, len(kept), [v for v in variables if extra.get(v) in suspects])
            blends = [v for v in found[:9] if answers.is_a_blend(scores, v, kept, suspects)]
            if 2 * len(blends) > len(found[:9]):
                means = everyone[found].pooled().means
                order = list(kept)
                for suspect in suspects:
                    order.insert(int((means[order] < means[suspect]).sum()), suspect)
                return Misorder(found, suspects.tolist(), [int(category) for category in order])
    return None


def _falling(places: Places, variables: list[int], n_kept: int, with_extra: list[int]) -> list[int]:
    """The variables whose categories after the first `n_kept` fall back."""
    informative = [
        v for v in variables if _rise(places[v], n_kept) > _LEAST_RISE and places.precisions[v, n_kept:].any()
    ]
    if len(informative) >= 3 and _falls(places[informative].pooled(), n_kept, _FOR_A_SCALE):
        agreeing = sum(_falls(places[v], n_kept, Standard(0, 0.05), steadily=False) for v in informative)
        if agreeing >= 0.8 * len(informative):
            return informative + [v for v in variables if v not in informative]
    odd = [v for v in informative if v in with_extra]
    if odd and _falls(places[odd].pooled(), n_kept, _FOR_AN_EXTRA_CODE):
        return odd + [v for v in with_extra if v not in odd]
    return [v for v in informative if n_kept >= 4 and _falls(places[v], n_kept, _FOR_ONE_VARIABLE)]


def _rise(places: Places, n_kept: int) -> float:
    means = places.means[:n_kept][places.precisions[:n_kept] > 0]
    return means[-1] - means[0] if len(means) > 1 else 0.0


def _falls(places: Places, n_kept: int, standard: Standard, steadily: bool = True) -> bool:
    """Whether the kept categories rise, and each later one lies well below the highest of them."""
    rise, means, precisions = _rise(places, n_kept), places.means, places.precisions
    seen = np.flatnonzero(precisions[:n_kept])
    if steadily:
        if any(
            means[a] - means[b] > 2 * np.sqrt(1 / precisions[a] + 1 / precisions[b]) + 0.05 * rise
            for a, b in pairwise(seen)
        ):
            return False
    tops = [places.merged(slice(first, n_kept)) for first in seen[len(seen) // 2 :]]
    return all(
        precisions[suspect] > 0
        and any(
            top - means[suspect]
            > max(standard.share * rise, standard.errors * np.sqrt(variance + 1 / precisions[suspect]))
            for top, variance in tops
        )
        for suspect in range(n_kept, len(means))
    )


def _zigzag(answers: _Answers, scales: list[list[int]]) -> Misorder | None:
    """Let the answers score the categories of each scale, and see whether the scores go up and down."""
    scales = [variables for variables in scales if len(variables) >= 3 and answers.sizes[variables[0]] > 3]
    scores = answers.ranks()
    for _ in range(_SCALING_ROUNDS if scales else 0):
        places = answers.places(scores)
        for variables in scales:
            pooled = places[variables].pooled()
            scores[variables] = np.where(pooled.precisions > 0, pooled.means, np.nan)
    for variables in scales:
        pooled = places[variables].pooled()
        seen = np.flatnonzero(pooled.precisions)
        means, variances = pooled.means[seen], 1 / pooled.precisions[seen]
        if len(seen) < answers.sizes[variables[0]] or np.ptp(means) < 2 * _LEAST_RISE:
            continue
        steps = np.diff(means)
        plain = np.abs(steps) > np.maximum(
            _FOR_A_SCALE.errors * np.sqrt(variances[1:] + variances[:-1]), 0.12 * np.ptp(means)
        )
        agreement = (np.diff(places.means[variables][:, seen]) * steps > 0).mean(axis=0)
        turns = np.count_nonzero(np.diff(np.sign(steps[plain & (agreement >= 0.8)])))
        # A liking for the ends or the middle of a scale shows alike on both of its sides.
        lopsided = np.var(means - means[::-1]) / 4 > 0.15 * np.var(means)
        if turns >= 2 and lopsided:
            return Misorder(variables, [], np.argsort(means).tolist())
    return None
