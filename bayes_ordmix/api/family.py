"""Read the options that name a covariance family and a response style."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from ..core.structure import CORRELATIONS, VARIANCES
from ..data import OrdinalData
from ..data.layout import as_names
from ..data.messages import listing
from ..data.other_columns import stem_of
from ..data.scale import NOMINAL, ORDINAL
from ..errors import InputError, NotIdentifiedError
from ..limits import MAX_FACTORS
from ..options import as_list, check_choice, check_count
from ..selection.candidates import ALL_VARYING, FREE, Family

type Scales = dict[str, list[str]]


def read_styles(response_style: Any, data: OrdinalData) -> tuple[bool, ...]:
    """Return the settings to try."""
    ordinal = data.n_categories[[kind == ORDINAL for kind in data.kinds.values()]]
    possible = bool(ordinal.max(initial=0) > 2) and len(ordinal) * data.n_occasions > 1
    styles = settings_to_try("response_style", response_style, possible)
    if styles[0] and not possible:
        raise NotIdentifiedError(
            "A response style needs several ordinal items, with three or more categories. Use "
            "response_style=False."
        )
    return styles


def shows_no_variance(data: OrdinalData) -> bool:
    """Whether every item is binary or nominal."""
    return all(
        size == 2 or kind == NOMINAL
        for size, kind in zip(data.n_categories, data.kinds.values(), strict=True)
    )


def read_scales(factors: Any, data: OrdinalData, flattened: bool) -> Scales:
    """Return each named scale's items; if the data are `flattened`, its variables."""
    if not isinstance(factors, Mapping):
        return {}
    if not 1 <= len(factors) <= MAX_FACTORS:
        raise InputError(f"factors= names {len(factors)} scales. Name from 1 to {MAX_FACTORS}.")
    known, scales = data.variables if flattened else data.items, {}
    meanings = {item: known[place :: data.n_items] for place, item in enumerate(data.items)}
    meanings |= {name: [name] for name in known}
    for scale, given in factors.items():
        names = as_names(given)
        if unknown := [name for name in names if name not in meanings]:
            raise InputError(
                f"The scale {scale!r} in factors= has {listing(unknown)}, which the items do not. "
                f"Choose among {listing(known)}."
            )
        members = list(dict.fromkeys(member for name in names for member in meanings[name]))
        if nominal := [
            name for name in names if data.kinds.get(stem_of(name), data.kinds.get(name)) == NOMINAL
        ]:
            raise InputError(
                f"{listing(nominal)} is nominal, and so loads on no factor. Leave it out of factors=."
            )
        if len(members) < 2:
            raise NotIdentifiedError(
                f"The scale {scale!r} in factors= has fewer than two items. Add some, or leave it out."
            )
        scales[str(scale)] = members
    if len(scales) < len(factors):
        raise InputError("Two scales in factors= have the same name. Rename one.")
    return scales


def one_family(n_components: int, correlations: Any, variances: Any, factors: Any) -> list[Family] | None:
    """Return a model's family as a list of one, or None if the data are to choose it."""
    if correlations is None and variances is None and factors is None:
        return [FREE] if n_components == 1 else None
    n_factors = _count_factors(0 if factors is None else factors)
    usual = Family("varying", "equal") if n_factors else ALL_VARYING
    named = {"correlations": correlations, "variances": variances, "factors": n_factors}
    family = usual._replace(**{name: value for name, value in named.items() if value is not None})
    check_choice("correlations", family.correlations, CORRELATIONS)
    check_choice("variances", family.variances, VARIANCES)
    return _possible([family])


def many_families(correlations: Any, variances: Any, factors: Any) -> list[Family] | None:
    """Return every combination that `select` is asked for, simplest first, or None if it is to search."""
    if correlations is None and variances is None and factors is None:
        return None
    numbers = sorted({_count_factors(each) for each in as_list("factors", 0 if factors is None else factors)})
    if correlations is None and variances is None:
        plain = [
            Family("zero", "equal"),
            Family("zero", "varying"),
            FREE,
            ALL_VARYING,
        ]  # tidyLPA's 1, 2, 3 and 6
        return [
            each
            for q in numbers
            for each in ([Family.of_factors(q), Family("varying", "equal", q)] if q else plain)
        ]
    chosen = []
    for name, given, choices in (
        ("correlations", correlations, CORRELATIONS),
        ("variances", variances, VARIANCES),
    ):
        values = as_list(name, choices if given is None else given)
        for value in values:
            check_choice(name, value, choices)
        chosen.append([choice for choice in choices if choice in values])
    return _possible([Family(*each, q) for q in numbers for each in product(chosen[0], chosen[1])])


def _count_factors(factors: Any) -> int:
    return len(factors) if isinstance(factors, Mapping) else check_count("factors", factors, 0, MAX_FACTORS)


def _possible(families: list[Family]) -> list[Family]:
    if possible := [each for each in families if not (each.factors and each.correlations == "zero")]:
        return possible
    raise InputError(
        "Factors make items correlate, and correlations='zero' forbids that. Leave one of them out."
    )


def settings_to_try(name: str, given: Any, matters: bool = True) -> tuple[bool, ...]:
    """Read an option that is True, False or "auto"."""
    if isinstance(given, str) and given == "auto":
        return (False, True)[: 1 + matters]
    if not isinstance(given, bool):
        raise InputError(f"{name}={given!r} cannot be used. Give True, False or 'auto'.")
    return (given,)
