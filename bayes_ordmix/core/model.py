"""A model of given persons, as inference, scores and tables see it."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..data import OrdinalData
from ..data.covariates import CellCoding, CovariateCoding
from ..progress import Progress
from .parameterization import Parameterization
from .patterns import Patterns
from .structure import Structure

if TYPE_CHECKING:
    import xarray as xr


class Model(ABC):
    """A latent Gaussian mixture seen through ordered thresholds.

    Attributes
    ----------
    data : OrdinalData
    n_components, n_parameters : int
    likelihood : str
        As requested; a fit tells which one "auto" took.
    """

    data: OrdinalData
    structure: Structure
    coding: CovariateCoding | CellCoding
    likelihood: str
    n_parameters: int
    _kinds: ClassVar[dict[str, type["Model"]]] = {}

    def __init_subclass__(cls) -> None:
        Model._kinds[cls.__name__] = cls

    @property
    def n_components(self) -> int:
        return self.structure.n_components

    @property
    def three_way(self) -> bool:
        return self.structure.n_occasions > 1

    @property
    def item_names(self) -> list[str]:
        """Of the structure's items. A two-way model of a panel has one for each item and occasion."""
        return self.data.items if self.three_way or self.structure.n_waves > 1 else self.data.variables

    @property
    @abstractmethod
    def parameterization(self) -> Parameterization: ...

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.of(self.data, self.coding.design(self.data.other))

    def prepared(self, cores: int | None, progress: Progress) -> list[Any]:
        """Make any choice that was left to the data, and return modes that may guide a fit."""
        return []

    @property
    def factor_names(self) -> list[Any]:
        return list(range(self.structure.n_factors))

    @abstractmethod
    def describe(self) -> str:
        """Return the model as one line."""

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The keywords that rebuild this model, without its covariates."""

    @abstractmethod
    def _stored_covariates(self) -> "xr.Dataset":
        """Return what `_restored` needs besides the data and the options."""

    @classmethod
    @abstractmethod
    def _restored(cls, data: OrdinalData, options: dict[str, Any], covariates: "xr.Dataset") -> Self:
        """Return a saved fit's model."""

    def for_persons(self, data: OrdinalData, likelihood: str) -> Self:
        """Return the same model for other persons, whose covariates are among their other columns."""
        model = copy.copy(self)
        vars(model).pop("patterns", None)
        model.data, model.likelihood = data, likelihood
        return model
