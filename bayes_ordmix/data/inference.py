"""Work out each item's scale from its answers and from what the user or the file declares."""

import math
import re
from dataclasses import dataclass
from statistics import median

import numpy as np

from ..errors import InputError
from ..limits import MAX_CATEGORIES
from .answers import Answers, Key, Label, as_label, key_of, number_in, too_many_values
from .messages import NOT_AN_ITEM, listing, warn
from .scale import Scale, is_missing
from .spacing import LONGEST_USUAL_SCALE, are_whole, even_scale, stray_codes
from .wording import is_non_answer, likely_order

_BOOKKEEPING_NAME = re.compile(r"(.*[_. ])?id|age|(sampl\w+|survey)?[_. ]?(weights?|wt|wgt)|unnamed: \d+")


@dataclass
class Evidence:
    """All that is known about one item."""

    item: str
    tally: dict[Label, float]  # persons for each answer, missing codes left out
    order: list[Label] | None
    declared: list[Label] | None
    missing: list[Label]
    file_codes: dict[Key, float]
    value_labels: dict[float, str]

    @classmethod
    def gather(
        cls,
        answers: Answers,
        counts: np.ndarray | None,
        declared: list[Label] | None,
        missing: list[Label],
        value_labels: dict[float, str],
    ) -> "Evidence":
        file_codes = {key_of(label): code for code, label in value_labels.items()}
        # A missing code and its label stand for each other.
        missing = missing + [
            name
            for code, label in value_labels.items()
            if is_missing(label, missing, code)
            for name in (code, label)
            if name not in missing
        ]
        tally = dict(zip(answers.labels, answers.tally(counts).tolist(), strict=True))
        tally = {label: persons for label, persons in tally.items() if not is_missing(label, missing)}
        order = answers.order and [label for label in answers.order if not is_missing(label, missing)]
        return cls(answers.item, tally, order, declared, missing, file_codes, value_labels)

    def numbers(self, labels: list[Label]) -> list[float] | None:
        """A different number for each label, if they have them."""
        found = [self.file_codes.get(key_of(label), number_in(label)) for label in labels]
        numbers = [+number for number in found if number is not None]  # + makes an int of a bool
        return numbers if len(set(numbers)) == len(labels) else None

    def coded_tally(self) -> dict[float, float] | None:
        """Persons for each numeric code, in order, if it is the codes that order this item."""
        numbers = self.numbers(list(self.tally))
        if self.declared is not None or numbers is None:
            return None
        if self.order is not None:
            ranks = self.numbers(self.order)
            if ranks is None or ranks != sorted(ranks):
                return None
        return dict(sorted(zip(numbers, self.tally.values(), strict=True)))


def infer_scales(evidence: list[Evidence], items_named: bool) -> dict[str, Scale]:
    """The scale of every item, or an `InputError` for a column whose scale is in doubt."""
    for each in evidence:
        _check_variety(each, items_named)
    tallies = {each.item: tally for each in evidence if (tally := each.coded_tally())}
    others = {item: [list(codes) for name, codes in tallies.items() if name != item] for item in tallies}
    strays = {item: stray_codes(tally, others[item]) for item, tally in tallies.items()}
    _refuse_strays(evidence, tallies, strays)

    scales, uneven = {}, []
    for each in evidence:
        if each.item in tallies:
            codes = list(tallies[each.item])
            points = _declared_points(each, codes) or even_scale(codes, others[each.item])
            if points is None:
                uneven.append(each.item)
            scales[each.item] = _coded_scale(each, points or codes)
        else:
            scales[each.item] = _listed_scale(each, evidence)
    bare = [each.item for each in evidence if each.item in tallies and each.order is None]
    _refuse_measurements({item: list(tallies[item]) for item in bare}, scales, uneven, items_named)
    _raise_doubts({each.item: scales[each.item] for each in evidence if each.declared is None}, uneven)
    return scales


def _check_variety(each: Evidence, items_named: bool) -> None:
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
            "List the items in items=[...], with this column only if it is one."
        )


def _refuse_strays(
    evidence: list[Evidence], tallies: dict[str, dict[float, float]], strays: dict[str, list[float]]
) -> None:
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
    raise InputError(
        f"Item {first.item!r} holds {shown}, apart from its other codes {listing(rest, 12)}{also}. "
        f"If such codes mean no answer, {'add' if first.missing else 'pass'} missing={missing}; if they are "
        f"answers, list the whole scale in categories=. {NOT_AN_ITEM}."
    )


def _declared_points(each: Evidence, codes: list[float]) -> list[float] | None:
    """The scale that an ordered categorical or a file's labels give, if it covers the codes in use."""
    if each.order is None:
        return None
    points = each.numbers(each.order) or []
    if not each.value_labels:
        return points
    # Files also label codes that are no part of the scale: keep the unused ones that continue it.
    points = [p for p in points if p in codes or not is_non_answer(each.value_labels.get(p, ""))]
    step = min(np.diff(codes).min(), np.diff(points).min())
    first, last = points.index(codes[0]), points.index(codes[-1])
    while first > 0 and points[first] - points[first - 1] <= step:
        first -= 1
    while last + 1 < len(points) and points[last + 1] - points[last] <= step:
        last += 1
    return points[first : last + 1]


def _coded_scale(each: Evidence, points: list[float]) -> Scale:
    if inside := [point for point in points if is_missing(point, each.missing)]:
        warn(
            f"missing= removes {listing(inside)} from the middle of the scale of {each.item!r}. If that is "
            "a real answer there, give the missing codes item by item: missing={item: [...]}."
        )
    points = [point for point in points if point not in inside]
    known = each.order or list(each.tally)
    names: dict[float, Label] = dict(zip(each.numbers(known) or [], known, strict=True))
    labels = [names.get(point, point) for point in points]
    return _checked(each.item, Scale(labels, points, each.missing))


def _listed_scale(each: Evidence, evidence: list[Evidence]) -> Scale:
    labels = each.order if each.declared is None else each.declared
    if labels is None and set(map(key_of, each.tally)) == {"no", "yes"}:
        labels = likely_order(list(each.tally))
    if labels is None:
        raise _no_order(each, evidence)
    if len(set(map(key_of, labels))) < len(labels):
        if each.declared is not None:
            raise InputError(f"categories= repeats a category of {each.item!r}: {labels}. List each once.")
        labels = list({key_of(label): label for label in labels}.values())
    if both := [label for label in labels if is_missing(label, each.missing)]:
        raise InputError(
            f"Item {each.item!r} has {listing(both)} in both categories= and missing=. Remove it from one."
        )
    return _checked(each.item, Scale(labels, each.numbers(labels), each.missing))


def _checked(item: str, scale: Scale) -> Scale:
    if len(scale.labels) > MAX_CATEGORIES:
        raise InputError(
            f"Item {item!r} has {len(scale.labels)} categories; the limit is {MAX_CATEGORIES}. "
            "Merge neighbouring categories."
        )
    return scale


def _no_order(each: Evidence, evidence: list[Evidence]) -> InputError:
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
    labels = list(pooled.values() if shared_scale else each.tally)
    blanks = [label for label in labels if is_non_answer(label)]
    labels = [label for label in labels if label not in blanks]
    guess = likely_order(labels)
    categories = guess or labels if shared_scale else {each.item: guess or labels}
    return InputError(
        f"Column {each.item!r} holds text with no order. Give its labels from lowest to highest"
        f"{'' if guess else ', by rearranging these'}: categories={categories}"
        f"{f', missing={blanks}' if blanks else ''}. {NOT_AN_ITEM}."
    )


def _refuse_measurements(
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
                f"measurement. {NOT_AN_ITEM}; if it is, list its scale in categories={{{item!r}: [...]}}."
            )


def _raise_doubts(scales: dict[str, Scale], uneven: list[str]) -> None:
    if uneven:
        warn(
            f"The codes of {listing(uneven)} are unevenly spaced ({listing(scales[uneven[0]].labels, 12)}). "
            "Each is taken as a category; confirm that with categories=, or correct it with missing=."
        )
    doubtful = {item: [x for x in scale.labels if is_non_answer(x)] for item, scale in scales.items()}
    if labels := sorted({str(label) for found in doubtful.values() for label in found}):
        raise InputError(
            f"{listing(labels)} would be a point on the scale of "
            f"{listing(item for item in doubtful if doubtful[item])}. If it means no answer, pass "
            f"missing={labels}; if it has a place in the order, list the scale in categories=."
        )


def per_item(option: object, name: str, items: list[str], columns: list[str]) -> dict[str, list[Label]]:
    """`categories=` or `missing=`, one list for all items or a dict of lists, as a dict of lists."""
    if option is None:
        return {}
    given = option if isinstance(option, dict) else dict.fromkeys(items, option)
    if unknown := [item for item in given if str(item) not in items and str(item) not in columns]:
        raise InputError(f"{name}= names {listing(unknown)}, not among the items ({listing(items)}).")
    lists = {}
    for item, values in given.items():
        if name == "categories" and (isinstance(values, set | frozenset | str) or not np.iterable(values)):
            raise InputError(f"categories= needs a list from lowest to highest, not {values!r}.")
        several = np.iterable(values) and not isinstance(values, str)
        lists[str(item)] = [as_label(value) for value in (values if several else [values])]
    return lists
