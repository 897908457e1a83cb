"""Checks of the options that the simulators share."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from bayes_ordmix.errors import InputError

MAX_ANSWERS = 200_000_000  # persons × variables: 1.6 GB of latent values

type Seed = int | np.random.SeedSequence | np.random.Generator | None


def check_count(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")


def check_between(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(f"{name} is {value!r}. Give a number above {low:.3g} and below {high:.3g}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{name} is {value!r}. Give a share from 0 up to, but not including, 1.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} is {value!r}. Give true or false.")


def falling_weights(weights: ArrayLike | None, n_components: int) -> np.ndarray:
    """Weights that sum to one, largest first as fits report them; equal if not given."""
    given = np.ones(n_components) if weights is None else np.asarray(weights)
    if (
        given.dtype.kind not in "iuf"
        or given.shape != (n_components,)
        or not all(0 < w < np.inf for w in given)
    ):
        raise InputError(f"weights is {weights!r}. Give {n_components} positive numbers, one per component.")
    return np.sort(given)[::-1] / given.sum()
