"""A fit seen by group."""

from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from ..core.mixture import Mixture
from ..results.merging import merged_posterior
from ..scoring.elpd import HeldOut
from .fit import BayesianFit


class GroupedFit(BayesianFit):
    """What `by_group` returns. Its components are the groups, and its likelihood is still the classes'."""

    unit = "group"

    def __init__(self, classes: BayesianFit) -> None:
        groups, posterior = classes.class_groups, merged_posterior(classes._reported, classes.class_groups)
        super().__init__(classes.model, classes.settings, posterior, classes.diagnostics, classes.cores)
        self._classes, self.n_components = classes, classes.n_groups
        self.members, self.class_groups = (
            np.eye(self.n_components, dtype=bool)[groups],
            np.arange(self.n_components),
        )
        self.structure = classes.structure.merged()

    @property
    def mixtures(self) -> Mixture:
        return self._classes.mixtures

    @property
    def _centre(self) -> Mixture:
        return self._classes._centre

    @property
    def finding(self) -> str:
        return self._classes.finding

    @cached_property
    def _in_sample(self) -> tuple[np.ndarray, np.ndarray]:
        scores, probabilities = self._classes._in_sample
        return scores, probabilities @ self.members

    @cached_property
    def idata(self) -> xr.DataTree:
        tree = self._classes.idata.copy()
        tree["posterior"] = self.full_posterior
        return tree

    def _held_out(self, kind: str) -> HeldOut:
        return self._classes._held_out(kind)

    def to_tree(self) -> xr.DataTree:
        return self._classes.to_tree()

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        return cls(BayesianFit.from_tree(tree))
