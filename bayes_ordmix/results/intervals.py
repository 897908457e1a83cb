"""Estimates with intervals, in the columns that every table shares."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError

COLUMNS = ("mean", "sd", "lower", "upper")


def tails(ci_prob: float) -> tuple[float, float]:
    """Return the probabilities at the ends of an equal-tailed interval."""
    if not isinstance(ci_prob, Real) or not 0 < ci_prob < 1:
        raise InputError(f"ci_prob={ci_prob!r} cannot be used. Give a probability such as 0.9.")
    return (1 - ci_prob) / 2, (1 + ci_prob) / 2


def summarise(draws: np.ndarray, ci_prob: float) -> np.ndarray:
    """Replace the leading axis of draws by a last axis of `COLUMNS`."""
    return np.stack([draws.mean(axis=0), draws.std(axis=0), *np.quantile(draws, tails(ci_prob), axis=0)], -1)


def labelled(summaries: np.ndarray, **levels: Any) -> pd.DataFrame:
    """Return summaries as a table. Each level's labels broadcast to the shape of the estimates."""
    shape = summaries.shape[:-1]
    labels = {
        name: np.broadcast_to(np.array(level, dtype=object), shape).ravel().tolist()
        for name, level in levels.items()
    }
    index = pd.DataFrame(labels).set_index(list(levels)).index
    return pd.DataFrame(summaries.reshape(-1, len(COLUMNS)), index, COLUMNS)


def down(size: int, depth: int = 1) -> np.ndarray:
    """Return the numbers below `size` along an axis that has `depth` axes after it."""
    return np.arange(size).reshape(-1, *[1] * depth)
