"""Draws of a mixture, on the reported scale or as free parameters, in the form that kernels take."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Self

import numpy as np
import xarray as xr

from ..data import OrdinalData
from ..kernels.boxes import padded_edges, standardize_edges
from ..kernels.likelihoods import Components
from .covariates import CovariateCoding
from .layout import Layout


def joined_chains(posterior: xr.Dataset, name: str) -> np.ndarray:
    """Return a variable with its chains end to end."""
    values = posterior[name].to_numpy()
    return values.reshape(-1, *values.shape[2:])


class Draws(ABC):
    """Mixtures, a row per draw."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def centre(self) -> Self:
        """Return the mean mixture, as a single draw."""

    @abstractmethod
    def components(self, draw: int, covariates: np.ndarray) -> Components:
        """Return a draw as the kernels take it, for persons with these rows of the design."""

    def spread_out(self, most: int) -> np.ndarray:
        """Return the numbers of at most this many draws, evenly spaced."""
        return np.linspace(0, len(self), min(most, len(self)), endpoint=False).astype(int)


@dataclass(frozen=True)
class FreeDraws(Draws):
    """Draws of a layout's free parameters."""

    layout: Layout
    free: np.ndarray

    def __len__(self) -> int:
        return len(self.free)

    def centre(self) -> Self:
        return type(self)(self.layout, self.free.mean(axis=0, keepdims=True))

    def components(self, draw: int, covariates: np.ndarray) -> Components:
        return self.layout.forward(self.free[draw], covariates)[0]


@dataclass(frozen=True)
class Mixtures(Draws):
    """Mixtures over the data's variables, a row per draw. A two-way mixture has one occasion.

    Attributes
    ----------
    logits : ndarray of shape (draws, K)
        Class logits at the mean of the covariates.
    effects : ndarray of shape (draws, K, columns)
        Their slopes on the columns of `CovariateCoding.design`.
    means : ndarray of shape (draws, K, variables)
    item_covariances, occasion_covariances : ndarray of shape (draws, K, n, n)
        For over 50 variables with zero correlations, the first is the diagonal alone: (draws, K, n).
    thresholds : ndarray of shape (draws, thresholds)
    n_cuts : ndarray
        The number of thresholds of each item.
    """

    logits: np.ndarray
    effects: np.ndarray
    means: np.ndarray
    item_covariances: np.ndarray
    occasion_covariances: np.ndarray
    thresholds: np.ndarray
    n_cuts: np.ndarray

    @classmethod
    def of(cls, posterior: xr.Dataset, data: OrdinalData, coding: CovariateCoding) -> Self:
        """Read a fit's posterior or prior group, chain after chain."""
        rows = partial(joined_chains, posterior)
        logits, means, n_cuts = np.log(rows("weights")), rows("means"), data.n_categories - 1
        effects = np.zeros((*logits.shape, len(coding.columns)))
        if "covariate_effects" in posterior:
            logits = np.pad(rows("covariate_intercepts"), ((0, 0), (1, 0)))
            effects[:, 1:] = rows("covariate_effects") * coding.scales
        if "occasion" in posterior.dims:
            means = means.swapaxes(2, 3).reshape(*logits.shape, -1)
            factors = (
                rows("item_variances" if "item_variances" in posterior else "item_covariances"),
                rows("occasion_covariances"),
            )
        else:
            factors, n_cuts = (
                (
                    rows("variances" if "variances" in posterior else "covariances"),
                    np.ones((*logits.shape, 1, 1)),
                ),
                np.tile(n_cuts, data.n_occasions),
            )
        return cls(logits, effects, means, *factors, rows("thresholds"), n_cuts)

    def __len__(self) -> int:
        return len(self.logits)

    def centre(self) -> Self:
        means = [getattr(self, field.name).mean(axis=0, keepdims=True) for field in fields(self)[:-1]]
        return type(self)(*means, self.n_cuts)  # type: ignore[call-arg]

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.tile(padded_edges(self.thresholds, self.n_cuts), (1, self.occasion_covariances.shape[2], 1))

    def variances(self) -> np.ndarray:
        """Return the variances of the variables, as (draws, K, variables)."""
        items, occasions = (
            each if each.ndim == 3 else each.diagonal(axis1=2, axis2=3)
            for each in (self.item_covariances, self.occasion_covariances)
        )
        return (occasions[..., None] * items[:, :, None]).reshape(self.means.shape)

    def covariances(self, draw: int) -> np.ndarray:
        """Return the covariances of the variables, as (K, variables, variables)."""
        items = self.item_covariances[draw]
        items = items if items.ndim == 3 else items[..., None] * np.eye(items.shape[1])
        products = self.occasion_covariances[draw][:, :, None, :, None] * items[:, None, :, None]
        return products.reshape(*self.means.shape[1:], -1)

    def components(self, draw: int, covariates: np.ndarray) -> Components:
        logits = self.logits[draw] + (
            covariates @ self.effects[draw].T if covariates.size else np.zeros((1, 1))
        )
        scaled = standardize_edges(self._edges[draw], self.means[draw], self.covariances(draw))
        return Components(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), *scaled)
