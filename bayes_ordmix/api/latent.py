"""The two-way model."""

from collections.abc import Mapping
from typing import Any

from ..core.structure import Structure
from ..options import check_count
from ..parts.priors import Priors
from .built_in import BuiltInModel, as_ordinal


class LatentGMM(BuiltInModel):
    """A Gaussian mixture of latent variables, each seen through its item's ordered thresholds.

    Parameters
    ----------
    data : OrdinalData or DataFrame
        Three-way data are flattened: each item on each occasion is an item of its own.
    n_components : int
        The number of classes, from 1 to 16.
    correlations : {"varying", "equal", "zero"}
        The within-class correlations: pooled towards a common value, the same in all classes, or none,
        as in latent class analysis.
    variances : {"varying", "equal"}
        The within-class variances. Those of binary items are always equal.
    likelihood : {"auto", "full", "pairwise"}
        "auto" takes the full likelihood, unless that is too slow and the pairwise one is sound.
    covariates : DataFrame or list of str, optional
        Predictors of class membership, aligned by index or id, or the names of other columns of the
        data's table. Text and categorical columns are compared with their first level.
    priors : Priors or dict, optional
        Prior scales to change.

    Raises
    ------
    InputError
        If an option is unknown, a covariate is missing, or the items cannot identify the model.
    """

    def __init__(
        self,
        data: Any,
        n_components: int = 3,
        *,
        correlations: str = "varying",
        variances: str = "varying",
        likelihood: str = "auto",
        covariates: Any = None,
        priors: Priors | Mapping[str, float] | None = None,
    ) -> None:
        data = as_ordinal(data)
        sizes = tuple(data.n_categories.tolist()) * data.n_occasions
        structure = Structure(
            sizes, 1, check_count("n_components", n_components), correlations, variances, len(sizes), 1
        )
        super().__init__(data, structure, likelihood, covariates, priors)

    @property
    def options(self) -> dict[str, Any]:
        return self._shared_options
