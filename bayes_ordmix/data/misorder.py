"""Refuse categories that their labels or the answers show to be out of order, with the option to write."""

from collections import Counter
from collections.abc import Sized

import numpy as np

from ..errors import InputError
from .answers import Key, Label, key_of
from .coded import Coded
from .evidence import Evidence
from .messages import listing
from .order import find_misorder
from .scale import Scale
from .wording import contradicts_wording, likely_order


def refuse_misordered_labels(evidence: list[Evidence], scales: dict[str, Scale]) -> None:
    """Refuse the labels of a well-known scale if their codes run neither up it nor down it."""
    orders = {}
    for each in evidence:
        labels = scales[each.item].labels
        names = [each.name_of(label) for label in labels]
        if each.declared is None and contradicts_wording(names):
            orders[each.item] = [labels[names.index(name)] for name in likely_order(names) or []]
    if orders:
        first, *others = orders
        raise InputError(
            f"The categories of {first!r} run {' < '.join(map(repr, scales[first].labels))}, against the "
            f"meaning of their labels{_likewise(others)}. Declare their order with "
            f"categories={_for_these(orders, scales)}; a label that means no answer goes in missing=."
        )


def refuse_misordered_answers(data: Coded, evidence: list[Evidence]) -> None:
    """Refuse categories whose choosers do not lie, on the other items, between their neighbours'."""
    categories, items = data.categories, data.items
    keys = [tuple(map(key_of, categories[item])) for item in items] * data.n_occasions
    scales: dict[tuple[Key, ...], list[int]] = {}
    for variable, scale in enumerate(keys):
        if evidence[variable % len(items)].declared is None:
            scales.setdefault(scale, []).append(variable)
    uses = Counter(keys)
    extra = {
        variable: end
        for variable, scale in enumerate(keys)
        for end, rest in ((0, scale[1:]), (len(scale) - 1, scale[:-1]))
        if uses[rest] >= max(uses[scale], 2)
    }
    sizes = np.tile(data.n_categories, data.n_occasions)
    found = find_misorder(data.codes, data.counts, sizes, list(scales.values()), extra)
    if found is None:
        return
    first, *others = faulty = list(
        dict.fromkeys(items[variable % len(items)] for variable in found.variables)
    )
    labels = categories[first]
    order = [labels[category] for category in found.order]
    declared = _for_these(dict.fromkeys(faulty, order), categories)
    present = _for_these(dict.fromkeys(faulty, labels), categories)
    keep = f"If the present order is right, confirm it with categories={present}."
    if not found.suspects:
        raise InputError(
            f"The categories of {first!r} seem out of order{_likewise(others)}: on the other items, those "
            f"who chose them do not line up as {listing(labels, 12)}. The answers suggest the order "
            f"categories={declared}, or its reverse. {keep}"
        )
    suspects = [labels[category] for category in found.suspects]
    elsewhere = any(label in categories[item] for item in items if item not in faulty for label in suspects)
    missing = dict.fromkeys(faulty, suspects) if elsewhere else suspects
    raise InputError(
        f"The scale of {first!r} does not seem to end in {listing(suspects)}{_likewise(others)}: on the "
        "other items, those who chose that lie among those who gave less extreme answers. If it means no "
        f"answer, pass missing={missing}. If it belongs elsewhere in the scale, give the order; the answers "
        f"suggest categories={declared}. {keep}"
    )


def _likewise(items: list[str]) -> str:
    return f" (likewise {listing(items)})" if items else ""


def _for_these(orders: dict[str, list[Label]], every_item: Sized) -> object:
    """One list if it serves all items, and otherwise the dict."""
    first = next(iter(orders.values()))
    return first if len(orders) == len(every_item) and all(o == first for o in orders.values()) else orders
