"""What the spacing of an item's numeric codes says: which are strays, and which points went unused."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np

from ..limits import MAX_CATEGORIES
from .answers import tidy_number

LONGEST_USUAL_SCALE = 12
# The codes that surveys give to refusals: 6 to 9, 77, 888, 97, 998 and the like.
_REFUSAL_CODE = re.compile(r"[6-9]|([5-9])\1+|9+[0-8]")
# A category with more persons than this is hardly ever followed by several empty ones.
_SPARSE = 30
_RARE = 0.02  # of an item's answers


def stray_codes(tallies: dict[str, dict[float, float]]) -> dict[str, dict[float, bool]]:
    """For each item, the codes that stand apart from its scale: True if surely, False if perhaps.

    `tallies` gives, for each item, the number of persons with each code, lowest code first.
    """
    strays: dict[str, dict[float, bool]] = {item: {} for item in tallies}
    for _ in range(2):  # the second time, one item's strays no longer excuse another's
        kept = {item: [c for c in tally if not strays[item].get(c)] for item, tally in tallies.items()}
        strays = {item: _strays_of(tally, codes_of_others(kept, item)) for item, tally in tallies.items()}
    return strays


def codes_of_others(codes: Mapping[str, Iterable[float]], item: str) -> list[list[float]]:
    """The codes of each item but this one."""
    return [used for name in codes if name != item and (used := list(codes[name]))]


def _strays_of(tally: dict[float, float], others: list[list[float]]) -> dict[float, bool]:
    codes = list(tally)
    step = min(np.diff(codes)) if len(codes) > 2 else 1
    strays = dict.fromkeys(_fractions(tally, others) + _adjoining_flags(codes, others), True)
    for cut, (low, high) in enumerate(pairwise(codes), start=1):
        skipped = round((high - low) / step, 1) - 1
        if skipped < 0.5:
            continue
        below, above = codes[:cut], codes[cut:]
        share = _share_using(low, high, others)
        if (
            _are_refusals(above)
            or _are_far_out(above, below, high - low, skipped)
            or _are_slips(above, low, tally)
        ):
            tail, edge = above, low
        elif (
            _are_negative_flags(below, above)
            or _are_far_out(below, above, high - low, skipped)
            or _are_slips(below, high, tally)
        ):
            tail, edge = below, high
        else:
            continue
        # The gap is part of the scale if other items use it and this one could well have left it empty.
        if tally[edge] <= _SPARSE * share or (skipped == 1 and share >= 0.5):
            continue
        # One point skipped in a thin upper tail happens by chance; 9 is the likeliest refusal code.
        by_chance = skipped == 1 and tail is above and tally[edge] <= (2 if 9 in tail else 5)
        strays |= {code: not by_chance or strays.get(code, False) for code in tail}
    return dict(sorted(strays.items()))


def _share_using(low: float, high: float, others: list[list[float]]) -> float:
    """The share of the other items that use a point inside the gap, and points on or near both sides."""
    reach = (high - low) / 2
    using = sum(
        any(low < code < high for code in codes) and codes[0] <= low + reach and codes[-1] >= high - reach
        for codes in others
    )
    return using / max(len(others), 1)


def _are_refusals(tail: list[float]) -> bool:
    return tail != [6] and all(_REFUSAL_CODE.fullmatch(str(code)) for code in tail)


def _are_negative_flags(tail: list[float], rest: list[float]) -> bool:
    bipolar = tail[0] == -rest[-1] and rest[-1] <= 5 and len(tail) >= sum(code > 0 for code in rest) - 1
    return tail[-1] < 0 <= rest[0] and are_whole(tail) and not bipolar


def _adjoining_flags(codes: list[float], others: list[list[float]]) -> list[float]:
    """-1 or -2 under 0-4: no item's scale reaches nearly as far below zero as this one does above it."""
    lowest = min(each[0] for each in [codes, *others])
    lopsided = are_whole(codes) and 0 in codes and -1 in codes and lowest >= -2 and codes[-1] >= 2 - lowest
    return [code for code in codes if code < 0] if lopsided else []


def _fractions(tally: dict[float, float], others: list[list[float]]) -> list[float]:
    """A rare 2.5 among whole numbers: a slip, or a mean put in for a missing answer."""
    fractions = [code for code in tally if not isinstance(code, int)]
    rare = sum(tally[code] for code in fractions) <= _RARE * sum(tally.values())
    shared = others and all(set(fractions) <= set(other) for other in others)
    return fractions if rare and len(tally) - len(fractions) > 2 and not shared else []


def _are_slips(tail: list[float], edge: float, tally: dict[float, float]) -> bool:
    """A few answers beyond a gap, after a category that many chose."""
    persons = sum(tally[code] for code in tail)
    few = persons <= max(_RARE * sum(tally.values()), 1) and 5 * persons <= tally[edge]
    return few and are_whole(list(tally)) and 2 * len(tail) < len(tally)


def _are_far_out(tail: list[float], rest: list[float], gap: float, skipped: float) -> bool:
    return len(tail) < len(rest) and are_whole(tail) and skipped >= 4 and gap > 1.5 * (rest[-1] - rest[0])


def are_whole(codes: list[float]) -> bool:
    """Whether all codes are whole numbers."""
    return all(isinstance(code, int) for code in codes)


def even_scale(codes: list[float], others: list[list[float]]) -> list[float] | None:
    """The evenly spaced scale that the sorted codes lie on, unused points included; None if there is none."""
    span = codes[-1] - codes[0]
    fewest = len(codes)
    if are_whole(codes) and span < LONGEST_USUAL_SCALE:
        # 1, 3, 5 is a five-point scale when most other items are.
        points = set(range(int(codes[0]), int(codes[-1]) + 1))
        if 2 * sum(points <= set(other) for other in others) > len(others):
            fewest = len(points)
    most = min(max(LONGEST_USUAL_SCALE, 2 * len(codes)), MAX_CATEGORIES)
    for size in range(fewest, most + 1):
        step = span / (size - 1)
        places = [(code - codes[0]) / step for code in codes]
        # Rounded codes, such as 0, 33, 67, 100, are even; filling a gap takes better evidence.
        tolerance = 0.03 if size == len(codes) else 1e-3
        if all(math.isclose(place, round(place), abs_tol=tolerance) for place in places):
            used = {round(place): code for place, code in zip(places, codes, strict=True)}
            if len(used) == len(codes):
                return [used.get(place, tidy_number(codes[0] + place * step)) for place in range(size)]
    return None
