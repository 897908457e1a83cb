"""What every fit can do, the baseline's too."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..data.description import blank_rows
from ..data.messages import warn
from ..errors import ConvergenceWarning

if TYPE_CHECKING:
    import xarray as xr
    from arviz_stats.utils import ELPDData

    from ..scoring.elpd import HeldOut


def likeliest(data: Any, probabilities: np.ndarray) -> np.ndarray:
    """Return each row's likeliest class, or -1 if it has no answer."""
    blank = blank_rows(data) if isinstance(data, OrdinalData) else np.isnan(data.values()).all(axis=1)
    return np.where(blank, -1, probabilities.argmax(axis=1))


class Fit(ABC):
    """A fitted mixture. Components are numbered from 0, in order of falling weight."""

    data: OrdinalData
    n_components: int
    converged: bool
    names: list[str] | None = None

    @property
    def labels(self) -> np.ndarray:
        """The components' numbers, or their names if they have been given any."""
        return np.array(self.names, dtype=object) if self.names else np.arange(self.n_components)

    def _labelled(self, classes: np.ndarray) -> Any:
        return pd.Categorical.from_codes(classes, pd.Index(self.names)) if self.names else classes

    def _index(self, name: str) -> pd.Index:
        return pd.Index(self.names, name=name) if self.names else pd.RangeIndex(self.n_components, name=name)

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Return a table of the estimates."""

    @abstractmethod
    def _held_out(self, kind: str) -> "HeldOut":
        """Return each row's score out of sample, by "loo" or "waic"."""

    @abstractmethod
    def to_tree(self) -> "xr.DataTree":
        """Return everything that `save` writes."""

    @classmethod
    @abstractmethod
    def from_tree(cls, tree: "xr.DataTree") -> Self:
        """Rebuild the fit from `to_tree`'s result."""

    @abstractmethod
    def _evaluate(self, data: OrdinalData) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's log predictive probability and class probabilities."""

    @abstractmethod
    def _refit(self, train: OrdinalData, random_seed: Any) -> "Fit":
        """Fit the same model, in the same way, to other persons."""

    @property
    @abstractmethod
    def _objection(self) -> str:
        """Why a fit that has not converged should not be trusted."""

    def _warn_if_untrusted(self) -> None:
        if not self.converged:
            warn(self._objection, ConvergenceWarning)

    @cached_property
    def _in_sample(self) -> tuple[np.ndarray, np.ndarray]:
        return self._evaluate(self.data)

    def _predict(self, new: Any) -> tuple[OrdinalData, np.ndarray, np.ndarray]:
        """Return the coded persons, their scores and their class probabilities."""
        data = self.data if new is None else self.data.encode(new)
        return data, *(self._in_sample if new is None else self._evaluate(data))

    def _classify(self, new: Any) -> tuple[OrdinalData, np.ndarray]:
        data, _, probabilities = self._predict(new)
        return data, probabilities

    def predict_proba(self, new: Any = None) -> pd.DataFrame:
        """Return each person's probability of belonging to each component.

        Parameters
        ----------
        new : DataFrame, array or OrdinalData, optional
            Other persons, matched by column name and coded with the fit's categories. If the fit has
            covariates, they are columns of the same table. By default, the fitted persons.

        Returns
        -------
        DataFrame
            A column per component, on the input's index or ids; in a transition model, and the occasion.

        Warns
        -----
        ConvergenceWarning
            If the fit failed its checks.
        """
        self._warn_if_untrusted()
        data, probabilities = self._classify(new)
        return pd.DataFrame(probabilities, data.index, self._index("component"))

    def predict(self, new: Any = None) -> pd.Series:
        """Return each person's likeliest component, or -1 (if named, NaN) with no answer.

        `new` is as in `predict_proba`.
        """
        self._warn_if_untrusted()
        data, probabilities = self._classify(new)
        return pd.Series(self._labelled(likeliest(data, probabilities)), data.index, name="component")

    def score_samples(self, new: Any = None) -> pd.Series:
        """Return the log predictive probability of each person's whole response pattern.

        `new` is as in `predict_proba`.
        """
        data, scores, _ = self._predict(new)
        return pd.Series(scores, data.index, name="log_probability")

    def loo(self) -> "ELPDData":
        """Estimate each person's score under a fit to everyone else, or with clusters, to the other clusters.

        A latent fit uses Pareto-smoothed importance sampling, and a refit for persons whose Pareto k is
        high; ``pareto_k`` and ``warning`` still show them. In large problems a subsample corrects everyone's
        in-sample score, and ``subsampling_se`` gives its error. The baseline, and a latent fit with clusters
        or unequal weights, is refitted without each of up to 40 folds. It is deterministic.

        Warns
        -----
        ConvergenceWarning
            If refits failed.
        """
        from ..scoring.elpd import as_elpd

        return as_elpd(self.data, self._held_out("loo"))

    def waic(self) -> "ELPDData":
        """Return the widely applicable information criterion, on the scale of `loo`.

        Both estimate one quantity. Where `loo` needs folds, WAIC does not hold, and this is `loo`'s estimate.
        """
        from ..scoring.elpd import as_elpd

        return as_elpd(self.data, self._held_out("waic"))

    def kfold(self, k: int = 10, *, random_seed: Any = 0) -> "ELPDData":
        """Cross-validate by brute force: refit `k` times, each time scoring the persons left out.

        Parameters
        ----------
        k : int
            The number of folds, from 2 to the number of persons. Survey clusters stay whole, and
            each stratum is spread over the folds.
        random_seed : int, optional
            Sets the folds and the refits. By default all fits of the same data get the same folds.

        Returns
        -------
        ELPDData
            Pointwise, with a value per person.

        Warns
        -----
        ConvergenceWarning
            If refits did not converge.
        """
        from ..scoring.elpd import as_elpd
        from ..scoring.kfold import kfold

        def fit_and_score(train: OrdinalData, test: OrdinalData, seed: int) -> tuple[np.ndarray, bool]:
            refit = self._refit(train, seed)
            return refit._evaluate(test)[0], refit.converged

        return as_elpd(self.data, kfold(self.data, self._in_sample[0], fit_and_score, k, random_seed))

    def save(self, path: str | Path) -> None:
        """Write the fit to one netCDF file, which `bayes_ordmix.load` and ArviZ open."""
        from .storage import save

        save(self.to_tree(), type(self).__name__, path)
