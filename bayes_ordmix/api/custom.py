"""A user's own PyMC model, as a model like the built-in ones."""

import copy
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr

from ..core.parameterization import Parameterization
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.covariates import CellCoding, CovariateCoding
from ..data.panel_covariates import PanelCoding
from ..errors import InputError
from .model import BayesianModel

if TYPE_CHECKING:
    import pymc as pm


class CustomModel(BayesianModel):
    """A PyMC model with one of the package's potentials. `from_pymc` makes it."""

    def __init__(
        self,
        data: OrdinalData,
        structure: Structure,
        likelihood: str,
        variables: list[str],
        n_parameters: int,
        cells: np.ndarray | None,
        graph: Parameterization | None = None,
        coding: CovariateCoding | None = None,
    ) -> None:
        self.structure, self.likelihood, self.n_parameters = structure, likelihood, n_parameters
        self.data, self.coding, self._variables, self._graph = (
            data,
            coding or CovariateCoding({}, [], []),
            variables,
            graph,
        )
        if cells is not None:
            self.data, self.coding = copy.copy(data), CellCoding(int(cells.max()) + 1)
            self.data.other = data.other.assign(**{CellCoding.COLUMN: cells})

    @property
    def parameterization(self) -> Parameterization:
        if self._graph is None:
            raise InputError(
                "A saved fit holds draws, not the PyMC model that gave them, so it cannot be fitted again. "
                "Build the model and pass it to from_pymc."
            )
        return self._graph

    @property
    def options(self) -> dict[str, Any]:
        described = {
            "likelihood": self.likelihood,
            "variables": self._variables,
            "n_parameters": self.n_parameters,
        }
        return described | {"structure": asdict(self.structure)}

    def _stored_covariates(self) -> xr.Dataset:
        if isinstance(self.coding, PanelCoding):
            return self.coding.to_dataset(self.data.other)
        by_person = isinstance(self.coding, CellCoding)
        return xr.Dataset(
            {"cells": ("row", self.data.other[CellCoding.COLUMN].to_numpy())} if by_person else {}
        )

    @classmethod
    def _restored(cls, data: OrdinalData, options: dict[str, Any], covariates: xr.Dataset) -> Self:
        fields = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in options["structure"].items()
        }
        cells = covariates["cells"].to_numpy() if "cells" in covariates else None
        if "values" in covariates:
            data.other = CovariateCoding.stored_table(covariates, data.index)  # type: ignore[assignment]
            options = options | {"coding": PanelCoding.learn(data.other, data)}
        return cls(data, **(options | {"structure": Structure(**fields)}), cells=cells)  # type: ignore[arg-type]

    def describe(self) -> str:
        return f"from_pymc(n_components={self.n_components}, variables: {', '.join(self._variables)})"

    def __repr__(self) -> str:
        return (
            f"{self.describe()}\n{self.data.n_persons:,} persons, {self.structure.n_variables} variables, "
            f"{self.n_parameters} parameters, likelihood {self.likelihood!r}\nNext: fit = model.fit()"
        )


def from_pymc(model: "pm.Model") -> CustomModel:
    """Give a PyMC model the workflow of a built-in one: starts, calibration, checks, scores and tables.

    Parameters
    ----------
    model : pm.Model
        It has continuous variables and one of the potentials in `blocks`. All its
        other terms count as the prior. It is read as it is now, and is not changed.

    Returns
    -------
    CustomModel
        Its `fit` is that of `LatentGMM`. The posterior holds the model's own variables, relabelled along
        any ``component`` dimension, and the standardised ones of a built-in fit. Where two differ and have
        one name, the latter starts with ``standardised_``.

    Raises
    ------
    InputError
        If the model is not of that kind, or has no finite density at its initial point.
    """
    from ..pymc.graph import Graph
    from ..pymc.reading import only_term

    graph = Graph(model, only_term(model))
    variables, term = [rv.name for rv in model.free_RVs], graph.term
    return CustomModel(
        term.data, graph.structure, term.engine.name, variables, graph.size, graph.cells, graph, term.coding
    )
