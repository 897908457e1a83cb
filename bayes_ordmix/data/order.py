"""Whether the answers bear out the order of the categories.

Those who chose a category should lie, on the other items, between those who chose its neighbours. Classes
and response styles bend that line too, so a bend counts only in the forms that faulty codes take: a steady
rise whose last category falls back among the others, or a zigzag that the items of one scale share.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from .placement import AnswerSample, Places

_LEAST_RISE = 0.7  # from the lowest category to the highest, in standard deviations of the other answers
_MOST_SUSPECT = 0.45  # a category with a larger share of the answers is a floor or a ceiling
_MOST_ASIDE, _MOST_EXTREMITY = 0.02, 0.05  # beyond these, its choosers are a class or have a style
_AGREEMENT = 0.75  # the share of a scale's variables that must show its fault
_FEWEST_PERSONS, _FEWEST_SUSPECTS = 80, 8
_VARIABLES_TO_PROBE = 7
_SCALING_ROUNDS = 6


@dataclass(frozen=True)
class Standard:
    """How plain a fall must be."""

    errors: float  # in standard errors
    share: float  # of the rise before it
    last_steps: float = -np.inf  # the share of that rise in its last third: a smooth bend levels off first


_FOR_A_SCALE = Standard(3.5, 0.2, 0.08)  # several variables agree
_FOR_NO_ANSWER = Standard(3.5, 0.2)  # likewise, and all kinds of person choose it alike
_FOR_HABITUAL_NO_ANSWER = Standard(4.5, 0.3, 0.08)  # likewise, but the same persons choose it throughout
_FOR_AN_EXTRA_CODE = Standard(2.5, 0.2)  # most items have the same scale without it
_FOR_ONE_VARIABLE = Standard(4.5, 0.35, 0.08)


@dataclass(frozen=True)
class Misorder:
    """Variables of one scale whose categories are out of order."""

    variables: list[int]
    suspects: list[int]  # the end categories that fall back; none for a zigzag
    order: list[int]  # all categories, as the answers order them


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
    if not scales or len(sizes) < 3 or counts.sum() < _FEWEST_PERSONS:
        return None
    sample = AnswerSample(codes, counts, sizes)
    ends = slice(-2, None), slice(2), slice(-1, None), slice(1)
    fallen = (found for end in ends if (found := _fallen_end(sample, scales, end, extra)))
    return _zigzag(sample, scales) or next(fallen, None)


def _fallen_end(
    sample: AnswerSample, scales: list[list[int]], end: slice, extra: dict[int, int]
) -> Misorder | None:
    """Variables whose categories at this end lie among their other ones."""
    # If a whole scale has the fault, the suspects must not count in the other answers either.
    scores = sample.ranks(end, _MOST_SUSPECT)
    if_shared, if_alone = sample.places(scores), sample.places(scores, sample.ranks())
    for variables in scales:
        size = sample.sizes[variables[0]]
        suspects = np.arange(size)[end]
        kept = np.setdiff1d(np.arange(size), suspects)
        tested = [variable for variable in variables if np.isnan(scores[variable, suspects[0]])]
        if len(kept) <= len(suspects) or sample.tallies[tested][:, suspects].sum() < _FEWEST_SUSPECTS:
            continue
        shared, alone = (
            each[:, :size] if suspects[0] else each[:, :size].mirrored() for each in (if_shared, if_alone)
        )
        with_extra = [variable for variable in tested if extra.get(variable) in suspects]
        if 2 * len(tested) > len(variables) and _fall_as_a_scale(
            shared, alone, tested, len(kept), partial(sample.is_unrelated, tested, kept, suspects)
        ):
            faulty, probed = variables, tested
        elif with_extra and _falls(alone[with_extra].pooled(), len(kept), _FOR_AN_EXTRA_CODE):
            faulty = probed = with_extra
        else:
            faulty = probed = [
                variable
                for variable in (tested if len(kept) >= 4 else [])
                if all(_falls(each[variable], len(kept), _FOR_ONE_VARIABLE) for each in (shared, alone))
            ]
        if not faulty:
            continue
        strange = [sample.strangeness(scores, v, kept, suspects) for v in probed[:_VARIABLES_TO_PROBE]]
        if (np.median(strange, axis=0) < (_MOST_ASIDE, _MOST_EXTREMITY)).all():
            means, order = if_shared[probed].pooled().means, kept.tolist()
            for suspect in suspects.tolist():
                order.insert(int((means[order] < means[suspect]).sum()), suspect)
            return Misorder(faulty, suspects.tolist(), order)
    return None


def _fall_as_a_scale(
    shared: Places, alone: Places, variables: list[int], n_kept: int, is_unrelated: Callable[[], bool]
) -> bool:
    """Whether the suspects fall back in most variables, when left out of the other answers and when not."""

    def fall(standard: Standard, *views: Places) -> bool:
        return all(_fall_together(places, variables, n_kept, standard) for places in views)

    if fall(_FOR_A_SCALE, shared, alone):
        return True
    # Those who do not know one item seldom know the next, which makes them look extreme in `alone`.
    return (fall(_FOR_NO_ANSWER, shared, alone) or fall(_FOR_HABITUAL_NO_ANSWER, shared)) and is_unrelated()


def _fall_together(places: Places, variables: list[int], n_kept: int, standard: Standard) -> bool:
    telling = [
        variable
        for variable in variables
        if _rise(places[variable], n_kept) > _LEAST_RISE / 2 and places.precisions[variable, n_kept:].any()
    ]
    if len(telling) < 3 or not _falls(places[telling].pooled(), n_kept, standard):
        return False
    falling = [
        places[variable].merged(slice(n_kept, None))[0]
        < places[variable].merged(slice(n_kept // 2, n_kept))[0]
        for variable in telling
    ]
    return bool(np.mean(falling) >= _AGREEMENT)


def _rise(places: Places, n_kept: int) -> float:
    means = places.means[:n_kept][places.precisions[:n_kept] > 0]
    return means[-1] - means[0] if len(means) > 1 else 0.0


def _falls(places: Places, n_kept: int, standard: Standard) -> bool:
    """Whether the first `n_kept` categories rise steadily, and each later one lies well below their top."""
    rise, means, variances = _rise(places, n_kept), places.means, 1 / (places.precisions + 1e-100)
    seen = np.flatnonzero(places.precisions[:n_kept])
    if rise < _LEAST_RISE or any(
        means[low] - means[high] > 2 * np.sqrt(variances[low] + variances[high]) + 0.05 * rise
        for low, high in pairwise(seen)
    ):
        return False
    middle = means[seen[(len(seen) - 1) // 2 : len(seen) // 2 + 1]]
    if means[seen[-1]] - means[seen[-1 - max(len(seen) // 3, 1)]] < standard.last_steps * rise:
        return False
    tops = [places.merged(slice(first, n_kept)) for first in seen[len(seen) // 2 :]]
    average = places.merged(slice(n_kept))[0]
    for mean, variance in zip(means[n_kept:], variances[n_kept:], strict=True):
        # No answer belongs with the average person, and a category added late in the middle or at the bottom.
        distance = min(abs(mean - average), max(middle[0] - mean, mean - middle[-1]), mean - means[seen[0]])
        falls = any(
            top - mean > max(standard.share * rise, standard.errors * np.sqrt(top_variance + variance))
            for top, top_variance in tops
        )
        if not falls or distance > 0.1 * rise + 2 * np.sqrt(variance):
            return False
    return True


def _zigzag(sample: AnswerSample, scales: list[list[int]]) -> Misorder | None:
    """Let the answers score the categories of each scale, and see whether the scores go up and down."""
    scales = [variables for variables in scales if len(variables) >= 3 and sample.sizes[variables[0]] > 3]
    if not scales:
        return None
    scores = sample.ranks()
    places = as_declared = sample.places(scores)
    for _ in range(_SCALING_ROUNDS):
        for variables in scales:
            pooled = places[variables].pooled()
            scores[variables] = np.where(pooled.precisions > 0, pooled.means, np.nan)
        places = sample.places(scores)
    for variables in scales:
        each = places[variables][:, : sample.sizes[variables[0]]]
        means, precisions = each.pooled().means, each.pooled().precisions
        if not precisions.all() or np.ptp(means) < 2 * _LEAST_RISE:
            continue
        steps, errors = np.diff(means), np.sqrt(1 / precisions[1:] + 1 / precisions[:-1])
        plain = np.abs(steps) > np.maximum(_FOR_A_SCALE.errors * errors, 0.18 * np.ptp(means))
        shared = (np.diff(each.means) * steps > 0).mean(axis=0) >= _AGREEMENT
        turns = np.count_nonzero(np.diff(np.sign(steps[plain & shared])))
        # A liking for the ends or the middle of a scale shows alike on both of its sides.
        lopsided = np.var(means - means[::-1]) / 4 > 0.15 * np.var(means)
        # Any scoring can find a zigzag among several classes, so the declared one must not rise throughout.
        declared = as_declared[variables].pooled().means[: len(means)]
        if turns >= 2 and lopsided and np.diff(declared).min() < -0.15 * np.ptp(declared):
            return Misorder(variables, [], np.argsort(means).tolist())
    return None
