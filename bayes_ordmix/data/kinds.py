"""Items that are not ordinal.

A continuous item is coded as low, middle or high too, at half an SD either side of its mean. A model's two
thresholds for it then say where those two anchors lie on the latent scale, and so fix its unit.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import Answers, Label, key_of, number_in
from .evidence import Evidence
from .layout import as_names
from .messages import listing
from .scale import CONTINUOUS, NOMINAL, Scale

BANDS: list[Label] = ["low", "middle", "high"]
LEAST_WIDTH = 0.02  # in SDs; a box this narrow is the density to about eight digits
_HEAP_WIDTH = 1.2  # SDs for each share of persons at the commonest value
_LARGEST = 1e100  # squares stay finite


def read_kinds(continuous: Any, nominal: Any) -> dict[str, str]:
    """Return the kind of each item that the options name."""
    if both := [name for name in as_names(continuous) if name in as_names(nominal)]:
        raise InputError(f"{listing(both)} is in both continuous= and nominal=. Name it in one.")
    return dict.fromkeys(as_names(continuous), CONTINUOUS) | dict.fromkeys(as_names(nominal), NOMINAL)


def as_measurements(item: str, column: pd.Series) -> np.ndarray:
    """Return a continuous item's cells as numbers, NaN where blank."""
    cells = column if column.dtype.kind in "iufb" else column.astype("string").str.strip().replace("", pd.NA)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if (odd := cells.notna().to_numpy() & ~(np.abs(values) < _LARGEST)).any():
        found = cells[odd].unique().tolist()
        raise InputError(
            f"The continuous item {item!r} holds {listing(found)}, which are not finite numbers. Correct "
            f"them or, if they mean no answer, add missing={ {item: found[:8]} }."
        )
    return values


def measured_scale(item: str, values: np.ndarray, persons: np.ndarray | None) -> Scale:
    """Place the anchors, and set the width within which values count as equal.

    That is a hair's breadth unless values are heaped. Then it is wide enough that a class gains nothing by
    shrinking to the commonest value.
    """
    masses = (np.ones(len(values)) if persons is None else persons) * ~np.isnan(values)
    distinct, places = np.unique(values[masses > 0], return_inverse=True)
    if len(distinct) < 3:
        remedy = "Leave it out of continuous=" + " and of items=" * (len(distinct) < 2)
        raise InputError(f"The continuous item {item!r} has {len(distinct)} different values. {remedy}.")
    shares = np.bincount(places, masses[masses > 0]) / masses.sum()
    mean = float(shares @ distinct)
    sd = float(np.sqrt(shares @ (distinct - mean) ** 2))
    width = sd * max(LEAST_WIDTH, _HEAP_WIDTH * float(shares.max()))
    return Scale(list(BANDS), None, [], CONTINUOUS, [mean - sd / 2, mean + sd / 2], width)


def banded(item: str, values: np.ndarray, scale: Scale) -> Answers:
    """Return measurements as answers on their scale's three bands."""
    return Answers(item, list(BANDS), np.where(np.isnan(values), -1, np.searchsorted(scale.anchors, values)))


def with_any_order(each: Evidence) -> Evidence:
    """Declare a nominal item's categories, so that nothing asks about their order."""
    if each.declared is not None:
        return each

    def place(label: Any) -> tuple[float, str]:
        number = each.file_codes.get(key_of(label), number_in(label))
        return np.inf if number is None else number, str(key_of(label))

    return replace(each, declared=sorted(each.tally, key=place))


def spans(measurements: np.ndarray, scales: list[Scale]) -> np.ndarray:
    """Return each measurement as the kernels take it; `bayes_ordmix.kernels` describes the array."""
    found = np.zeros((*measurements.shape, 3))
    for variable, values in enumerate(measurements.T):
        if (scale := scales[variable % len(scales)]).kind == CONTINUOUS:
            (low, high), given = scale.anchors, ~np.isnan(values)
            ends = values[given, None] + [-scale.width / 2, scale.width / 2]
            found[given, variable, :2], found[given, variable, 2] = (
                (ends - low) / (high - low),
                np.log(scale.width),
            )
    return found


def measurements_of(spans: np.ndarray, scales: list[Scale]) -> np.ndarray:
    """Undo `spans`, which may have more axes in front."""
    anchors = np.resize([scale.anchors or [0.0, 0.0] for scale in scales], (spans.shape[-2], 2))
    values = anchors[:, 0] + spans[..., :2].mean(axis=-1) * (anchors[:, 1] - anchors[:, 0])
    return np.where(spans[..., 1] > spans[..., 0], values, np.nan)
