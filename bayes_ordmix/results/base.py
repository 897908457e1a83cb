"""What every fit can do, the baseline's too."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..errors import InputError

if TYPE_CHECKING:
    import xarray as xr
    from arviz_stats.utils import ELPDData


class Fit(ABC):
    """A fitted mixture. Components are numbered from 0, in order of falling weight."""

    data: OrdinalData
    n_components: int

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Return a table of the estimates."""

    @abstractmethod
    def loo(self) -> "ELPDData":
        """Estimate each person's score under a fit to everyone else."""

    @abstractmethod
    def waic(self) -> "ELPDData":
        """Return the widely applicable information criterion, on the scale of `loo`."""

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

    @cached_property
    def _in_sample(self) -> tuple[np.ndarray, np.ndarray]:
        return self._evaluate(self.data)

    def _predict(self, new: Any) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        if new is None:
            return self.data.index, *self._in_sample
        data = self.data.encode(new)
        return data.index, *self._evaluate(data)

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
            A column per component, on the input's index or ids.
        """
        index, _, probabilities = self._predict(new)
        return pd.DataFrame(probabilities, index, pd.RangeIndex(self.n_components, name="component"))

    def predict(self, new: Any = None) -> pd.Series:
        """Return each person's likeliest component; `new` is as in `predict_proba`."""
        index, _, probabilities = self._predict(new)
        return pd.Series(probabilities.argmax(axis=1), index, name="component")

    def score_samples(self, new: Any = None) -> pd.Series:
        """Return the log predictive probability of each person's whole response pattern.

        `new` is as in `predict_proba`.
        """
        index, scores, _ = self._predict(new)
        return pd.Series(scores, index, name="log_probability")

    def kfold(self, k: int = 10, *, random_seed: Any = 0) -> "ELPDData":
        """Cross-validate by brute force: refit `k` times, each time scoring the persons left out.

        Parameters
        ----------
        k : int
            The number of folds, from 2 to the number of persons. Survey clusters stay whole.
        random_seed : int, optional
            Sets the folds and the refits. By default all fits of the same data get the same folds.

        Returns
        -------
        ELPDData
            Pointwise, with a value per person.
        """
        from .elpd import make_elpd, person_rows

        rows = person_rows(self.data)
        persons = self.data.take(rows, np.ones(len(rows)))
        units = np.arange(len(rows)) if persons.cluster is None else pd.factorize(persons.cluster)[0]
        if not isinstance(k, int | np.integer) or not 2 <= k <= units.max() + 1:
            raise InputError(
                f"k={k!r} folds cannot be made. Choose a whole number from 2 to {units.max() + 1}."
            )
        rng = np.random.default_rng(random_seed)
        folds = (rng.permutation(units.max() + 1) % k)[units]
        scores = np.empty(len(rows))
        for fold in range(k):
            refit = self._refit(persons.take(folds != fold), int(rng.integers(2**31)))
            scores[folds == fold] = refit._evaluate(persons.take(folds == fold))[0]
        return make_elpd("kfold", persons, scores, self._in_sample[0][rows], k, n_folds=k)

    def save(self, path: str | Path) -> None:
        """Write the fit to one netCDF file, which `bayes_ordmix.load` and ArviZ open."""
        from ..storage import save

        save(self, path)
