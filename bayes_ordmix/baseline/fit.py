"""The fitted baseline."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data import OrdinalData
from ..results.base import Fit
from .choice import lowest_bic
from .continuous import ContinuousData
from .families import FAMILIES
from .mixture import GaussianMixture

if TYPE_CHECKING:
    from ..scoring.elpd import HeldOut


class BaselineFit(Fit):
    """The Gaussian mixture that BIC chose. `EMBaseline.fit` returns it.

    Attributes
    ----------
    n_components : int
    covariance : str
        The family, by mclust's name.
    weights, means, covariances : ndarray
        Of shapes (K,), (K, P) and (K, P, P), in order of falling weight.
    log_likelihood : float
        Of the Gaussian density: comparable with mclust's, but not with a latent model's. Use `loo` for that.
    n_parameters : int
    bic : float
        ``n_parameters * log(N) - 2 * log_likelihood``: lower is better. mclust reports its negative.
    bic_table : DataFrame
        A row per candidate. One that collapsed has no log-likelihood or BIC.
    collapsed : bool
        Whether every candidate collapsed, this one included. Its variances are then held at a floor.
    converged : bool
        Whether EM reached a maximum without collapsing.
    """

    def __init__(
        self,
        data: Any,
        mixture: GaussianMixture,
        log_likelihood: float,
        bic_table: pd.DataFrame,
        n_starts: int,
        tolerance: float,
    ):
        self.data, self.bic_table, self.log_likelihood = data, bic_table, log_likelihood
        self.weights, self.means, self.covariances = self._mixture = mixture
        self._n_starts, self._tolerance = n_starts, tolerance
        chosen = bic_table.iloc[int(bic_table["chosen"].to_numpy().argmax())]
        self.n_components, self.n_parameters = int(chosen["n_components"]), int(chosen["n_parameters"])
        self.covariance, self.bic = str(chosen["covariance"]), float(chosen["bic"])
        self.collapsed, self.converged = bool(chosen["collapsed"]), bool(chosen["converged"])

    def __repr__(self) -> str:
        lines = [
            f"EM baseline: {self.covariance} with K={self.n_components}, "
            f"on {self.data.n_persons} persons and {len(self.data.variables)} variables",
            f"  log-likelihood {self.log_likelihood:.2f}, {self.n_parameters} parameters, BIC {self.bic:.2f}"
            f" (candidates: {len(self.bic_table)})",
            f"  weights {', '.join(f'{weight:.3f}' for weight in self.weights)}",
            self.diagnosis and f"  {self.diagnosis}",
            "Next: .bic_table, .summary(), .predict(), .loo()",
        ]
        return "\n".join(filter(None, lines))

    @property
    def diagnosis(self) -> str:
        """What went wrong in the search, with the remedy; empty if nothing did."""
        if self.collapsed:
            return (
                "Every candidate collapsed: a component has no variance in some direction, so the Gaussian "
                f"likelihood is unbounded. This is the simplest ({self.covariance}, K={self.n_components}), "
                "with its variances held at a floor; do not trust its log-likelihood. Try fewer components "
                "or covariance='EII', and leave out any column that repeats others, or that few answered."
            )
        if not self.converged:
            return "EM did not converge: the likelihood is nearly flat. Try fewer components."
        table = self.bic_table
        collapsed = table["collapsed"].to_numpy()
        if not collapsed.any():
            return ""
        names = zip(table["covariance"][collapsed], table["n_components"][collapsed], strict=True)
        listed = ", ".join(f"{name} K={k}" for name, k in names)
        return (
            f"Left out of the choice because a component collapsed to zero variance: {listed}. "
            "Tied answers cause this; LatentGMM allows for them."
        )

    def summary(self) -> pd.DataFrame:
        """Return the estimates: a row per component and variable, with the weight, mean and SD."""
        variables = self.data.variables
        rows = pd.MultiIndex.from_product([range(self.n_components), variables], names=["component", "item"])
        columns = {
            "weight": self.weights.repeat(len(variables)),
            "mean": self.means.ravel(),
            "sd": np.sqrt(self.covariances.diagonal(axis1=1, axis2=2)).ravel(),
        }
        return pd.DataFrame(columns, rows)

    @property
    def _objection(self) -> str:
        return self.diagnosis

    def _classify(self, new: Any) -> tuple[Any, np.ndarray]:
        """By the Gaussian densities, as mclust does. This needs none of the scores' integrals."""
        data = self.data if new is None else self.data.encode(new)
        return data, self._mixture.responsibilities(data)

    def _held_out(self, kind: str) -> "HeldOut":
        return replace(self._by_refits, kind=kind)

    @cached_property
    def _by_refits(self) -> "HeldOut":
        from .validation import held_out_scores

        return held_out_scores(self.data, FAMILIES[self.covariance], self._mixture, self._in_sample[0])

    def _evaluate(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        return self._mixture.scores(data), self._mixture.responsibilities(data)

    def _refit(self, train: Any, random_seed: Any) -> "BaselineFit":
        effort = self._n_starts, self._tolerance
        found = lowest_bic(train, [self.n_components], [self.covariance], *effort, random_seed, False, 1)
        return BaselineFit(train, *found, *effort)

    def to_tree(self) -> xr.DataTree:
        """Return the estimates, the candidates and the data, as groups that netCDF can hold."""
        estimates = xr.Dataset(
            {
                "weights": ("component", self.weights),
                "means": (("component", "variable"), self.means),
                "covariances": (("component", "variable", "other_variable"), self.covariances),
            },
            {"variable": self.data.variables, "other_variable": self.data.variables},
            {"log_likelihood": self.log_likelihood, "n_starts": self._n_starts, "tolerance": self._tolerance},
        )
        candidates = {name: ("candidate", column.tolist()) for name, column in self.bic_table.items()}
        kind = "measurements" if isinstance(self.data, ContinuousData) else "data"
        return xr.DataTree.from_dict(
            {"estimates": estimates, "candidates": xr.Dataset(candidates), kind: self.data.to_dataset()}
        )

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> "BaselineFit":
        """Rebuild a fit from `to_tree`'s result."""
        data: OrdinalData | ContinuousData
        if "measurements" in tree.children:
            data = ContinuousData.from_dataset(tree.children["measurements"].to_dataset())
        else:
            data = OrdinalData.from_dataset(tree.children["data"].to_dataset())
        estimates, candidates = tree.children["estimates"], tree.children["candidates"]
        mixture = GaussianMixture(*(np.asarray(estimates[name]) for name in GaussianMixture._fields))
        table = pd.DataFrame({name: column.values for name, column in candidates.data_vars.items()})
        saved = estimates.attrs
        return cls(
            data, mixture, float(saved["log_likelihood"]), table, int(saved["n_starts"]), saved["tolerance"]
        )
