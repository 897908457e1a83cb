"""A fit whose classes are merged into groups, reordered or named."""

import json
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from ..core.mixture import Mixture
from ..results.merging import merged_posterior
from ..scoring.elpd import HeldOut
from .fit import BayesianFit


class FitView(BayesianFit):
    """What `by_group` and `relabelled` return. Class k of the model is in component ``places[k]``."""

    def __init__(self, classes: BayesianFit, places: np.ndarray, names: list[str] | None = None) -> None:
        posterior, size = merged_posterior(classes._reported, places), int(places.max()) + 1
        super().__init__(classes.model, classes.settings, posterior, classes.diagnostics, classes.cores)
        self._classes, self.n_components, self.doubt = classes, size, classes.doubt
        self.members, self.names = np.eye(size, dtype=bool)[places], names
        self.class_groups = classes.class_groups[self.members.argmax(axis=0)]
        if size < len(places):
            self.unit, self.structure, self.class_groups = (
                "group",
                classes.structure.merged(),
                np.arange(size),
            )

    def _view(self, places: np.ndarray, names: list[str] | None = None) -> BayesianFit:
        return FitView(self._classes, self.members @ places, names)

    @property
    def mixtures(self) -> Mixture:
        return self._classes.mixtures

    @property
    def _centre(self) -> Mixture:
        return self._classes._centre

    @property
    def finding(self) -> str:
        as_classes = self.unit == "group" and (
            self.n_groups == 1 or (self.members.argmax(axis=1) == self._classes.class_groups).all()
        )
        return self._classes.finding if as_classes else super().finding

    @cached_property
    def _in_sample(self) -> tuple[np.ndarray, np.ndarray]:
        scores, probabilities = self._classes._in_sample
        return scores, (probabilities.reshape(-1, len(self.members)) @ self.members).reshape(len(scores), -1)

    @cached_property
    def idata(self) -> xr.DataTree:
        tree = self._classes.idata.copy()
        tree["posterior"] = self.full_posterior
        return tree

    def _held_out(self, kind: str) -> HeldOut:
        return self._classes._held_out(kind)

    def to_tree(self) -> xr.DataTree:
        tree = self._classes.to_tree()
        tree.attrs["view"] = json.dumps([self.members.argmax(axis=1).tolist(), self.names])
        return tree

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        places, names = json.loads(tree.attrs["view"])
        return cls(BayesianFit.from_tree(tree), np.array(places), names)
