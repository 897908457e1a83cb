"""Work out each item's scale from its answers and from what the user or the file declares."""

import numpy as np

from ..errors import InputError
from ..limits import MAX_CATEGORIES
from .answers import Label, key_of
from .evidence import Evidence
from .messages import listing, warn
from .misorder import refuse_misordered_labels
from .refusals import check_variety, no_order, refuse_measurements, refuse_non_answers, refuse_strays
from .scale import Scale, is_missing
from .spacing import codes_of_others, even_scale
from .wording import likely_order, non_answers


def infer_scales(evidence: list[Evidence], items_named: bool) -> dict[str, Scale]:
    """The scale of every item, or an `InputError` for a column whose scale is in doubt."""
    for each in evidence:
        check_variety(each, items_named)
    tallies = {each.item: tally for each in evidence if (tally := each.coded_tally())}
    refuse_strays(evidence, tallies)

    scales, uneven = {}, []
    for each in evidence:
        if each.item in tallies:
            codes = list(tallies[each.item])
            points = _declared_points(each, codes) or even_scale(codes, codes_of_others(tallies, each.item))
            if points is None:
                uneven.append(each.item)
            scales[each.item] = _coded_scale(each, points or codes)
        else:
            scales[each.item] = _listed_scale(each, evidence)
    bare = [each.item for each in evidence if each.item in tallies and each.order is None]
    refuse_measurements({item: list(tallies[item]) for item in bare}, scales, uneven, items_named)
    refuse_non_answers([each for each in evidence if each.declared is None], scales)
    refuse_misordered_labels(evidence, scales)
    if uneven:
        warn(
            f"The codes of {listing(uneven)} are unevenly spaced ({listing(scales[uneven[0]].labels, 12)}). "
            "Each is taken as a category; confirm that with categories=, or correct it with missing=."
        )
    return scales


def _declared_points(each: Evidence, codes: list[float]) -> list[float] | None:
    """The scale that an ordered categorical or a file's labels give, if it covers the codes in use."""
    if each.order is None:
        return None
    points = each.numbers(each.order) or []
    if not each.value_labels:
        return points
    # Files also label codes that are no part of the scale: keep the unused ones that continue it.
    unwanted = non_answers([each.name_of(point) for point in points])
    points = [point for point in points if point in codes or each.name_of(point) not in unwanted]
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
        raise no_order(each, evidence)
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
