"""Columns that must not pass for ordinal items, and what to tell the user about them."""

import math
import re
from statistics import median

import numpy as np

from ..errors import InputError
from ..limits import MAX_CATEGORIES
from .answers import key_of, number_in, too_many_values
from .evidence import Evidence
from .messages import NOT_AN_ITEM, listing, warn
from .scale import Scale
from .spacing import LONGEST_USUAL_SCALE, are_whole, stray_codes
from .wording import is_non_answer, likely_order, non_answers

_BOOKKEEPING_NAME = re.compile(r"(.*[_. ])?id|age|(sampl\w+|survey)?[_. ]?(weights?|wt|wgt)|unnamed: \d+")


def check_variety(each: Evidence, items_named: bool) -> None:
    """Refuse a column with too few or too many different values, or with a telling name."""
    given = [label for label, persons in each.tally.items() if persons > 0]
    if len(given) < 2:
        state = f"is constant: every answer is {given[0]!r}" if given else "is empty: it has no answers"
        raise InputError(f"Item {each.item!r} {state}. Leave it out of items=[...].")
    if each.declared is not None:
        return
    all_differ = len(given) > LONGEST_USUAL_SCALE and max(each.tally.values()) == 1
    if len(each.tally) > MAX_CATEGORIES or all_differ:
        raise too_many_values(each.item, given, len(each.tally))
    if infinite := [label for label in given if isinstance(label, float) and math.isinf(label)]:
        raise InputError(f"Item {each.item!r} holds {listing(infinite)}. Correct it, or add it to missing=.")
    if not items_named and _BOOKKEEPING_NAME.fullmatch(each.item.casefold()):
        raise InputError(
            f"Column {each.item!r} ({listing(given, 4)}) is named like an id, an age or a weight. "
            "List the items in items=[...], with this column only if it is one; a measurement goes in "
            "continuous=."
        )


def refuse_lost_orders(evidence: list[Evidence], lost: list[str]) -> None:
    """Refuse the items that a file calls ordered without giving their order."""
    if faulty := [each for each in evidence if each.item in lost and each.declared is None]:
        codes = {each.item: sorted(each.tally, key=key_of) for each in faulty}
        alike = len(faulty) == len(evidence) and len(set(map(tuple, codes.values()))) == 1
        raise InputError(
            f"Parquet does not keep the order of a categorical of numbers, as {listing(codes)} had. Give it, "
            f"by rearranging these if need be: categories={codes[faulty[0].item] if alike else codes}."
        )


def refuse_strays(evidence: list[Evidence], tallies: dict[str, dict[float, float]]) -> None:
    """Refuse codes that stand apart from their scale; warn if they may be its thin end."""
    found = stray_codes(tallies)
    strays = {item: list(codes) for item, codes in found.items()}
    faulty = [each for each in evidence if strays.get(each.item)]
    if not faulty:
        return
    first = faulty[0]
    every = sorted({code for codes in strays.values() for code in codes})
    # One list for all items would erase real answers where another item uses the same code.
    clash = any(code in every and code not in strays[item] for item in tallies for code in tallies[item])
    missing = {each.item: strays[each.item] for each in faulty} if clash else every
    shown = ", ".join(
        f"{code} ({first.value_labels[code]})" if code in first.value_labels else str(code)
        for code in strays[first.item]
    )
    rest = [code for code in tallies[first.item] if code not in strays[first.item]]
    also = f" (likewise {listing(each.item for each in faulty[1:])})" if faulty[1:] else ""
    message = (
        f"Item {first.item!r} holds {shown}, apart from its other codes {listing(rest, 12)}{also}. "
        f"If such codes are typos or mean no answer, {'add' if first.missing else 'pass'} missing={missing}; "
        "if they are answers, list the whole scale in categories=."
    )
    if any(sure for codes in found.values() for sure in codes.values()):
        raise InputError(f"{message} {NOT_AN_ITEM}.")
    warn(f"{message} They are taken as answers.")


def no_order(each: Evidence, evidence: list[Evidence]) -> InputError:
    """The error for unordered text, with the option to write."""
    words = [label for label in each.tally if number_in(label) is None]
    if words and len(each.tally) - len(words) >= max(len(words), 2):
        return InputError(
            f"Item {each.item!r} holds the text {listing(words)} among numeric codes. If it means no "
            f"answer, pass missing={words}; otherwise correct it, or give the order in categories=."
        )
    keys = set(map(key_of, each.tally))
    alike = [other for other in evidence if keys & set(map(key_of, other.tally))]
    pooled = {key_of(label): label for other in alike for label in other.tally}
    shared_scale = len(alike) == len(evidence) and len(pooled) <= len(keys) + 2
    labels = [each.name_of(label) for label in (pooled.values() if shared_scale else each.tally)]
    blanks = [label for label in labels if is_non_answer(label)]
    labels = [label for label in labels if label not in blanks]
    guess = likely_order(labels)
    categories = guess or labels if shared_scale else {each.item: guess or labels}
    return InputError(
        f"Column {each.item!r} holds text with no order. Give its labels from lowest to highest"
        f"{'' if guess else ', by rearranging these'}: categories={categories}"
        f"{f', missing={blanks}' if blanks else ''}. If they have no order, name the column in nominal=. "
        f"{NOT_AN_ITEM}."
    )


def refuse_measurements(
    bare_codes: dict[str, list[float]], scales: dict[str, Scale], uneven: list[str], items_named: bool
) -> None:
    """Refuse ages, weights and totals with few values: they are coded unlike the other items."""
    high = [
        item
        for item, codes in bare_codes.items()
        if are_whole(codes) and codes[-1] > LONGEST_USUAL_SCALE and min(np.diff(codes)) == 1
    ]
    unusual = {*high, *uneven}
    usual_length = median(len(scale.labels) for scale in scales.values())
    for item, codes in bare_codes.items():
        if item not in unusual:
            continue
        continuous = item in uneven and len(codes) > LONGEST_USUAL_SCALE
        odd_one_out = 2 * len(unusual) <= len(scales)
        unlike_ratings = codes[0] > 10 or any(round(code, 2) != code for code in codes)
        long = item in uneven or len(codes) > 1.5 * usual_length
        if continuous or (odd_one_out and (unlike_ratings or (long and not items_named))):
            raise InputError(
                f"Column {item!r} ({listing(codes, 5)}) looks like an id, an age, a weight or another "
                f"measurement. {NOT_AN_ITEM}; if it is, add continuous={[item]}, or list its scale in "
                f"categories={{{item!r}: [...]}}."
            )


def refuse_non_answers(evidence: list[Evidence], scales: dict[str, Scale]) -> None:
    """Refuse a scale that has "Don't know" or the like as one of its points."""
    doubtful = {}
    for each in evidence:
        doubtful[each.item] = non_answers([each.name_of(label) for label in scales[each.item].labels])
    if labels := sorted({str(label) for found in doubtful.values() for label in found}):
        raise InputError(
            f"{listing(labels)} would be a point on the scale of "
            f"{listing(item for item in doubtful if doubtful[item])}. If it means no answer, pass "
            f"missing={labels}; if it has a place in the order, list the scale in categories=."
        )
