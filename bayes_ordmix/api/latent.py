"""The two-way model."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.structure import Structure
from ..limits import MAX_COMPONENTS
from ..options import check_count
from ..parts.priors import Priors
from ..selection.candidates import Candidate, Space
from .built_in import BuiltInModel, as_ordinal
from .family import one_family, read_scales, read_styles, shows_no_variance


class LatentGMM(BuiltInModel):
    """A Gaussian mixture of latent variables, each seen through its item's ordered thresholds.

    Parameters
    ----------
    data : OrdinalData or DataFrame
        Three-way data are flattened: each item on each occasion is an item of its own.
    n_components : int
        The number of classes, from 1 to 16.
    correlations : {"varying", "equal", "zero"}, optional
        The within-class correlations: pooled towards a common value, the same in all classes, or none,
        as in latent class analysis. With factors, whether their variances differ between classes.
    variances : {"varying", "equal"}, optional
        The within-class variances; with factors, the unique ones. Those of binary items are always equal.
    factors : int or dict, optional
        A number of exploratory factors, or confirmatory ones as ``{"scale name": [items]}``. The classes
        share the loadings. Without factors, correlations are free.

        If none of these three is given, the data choose the family by `select`'s rule; one class then
        has free correlations. Otherwise what is left out is "varying", except for unique variances.
    response_style : {"auto", True, False}
        Whether persons differ in their liking for extreme answers. "auto" takes a style if the data show one.
    likelihood : {"auto", "full", "pairwise"}
        "auto" takes the full likelihood, unless that is too slow and the pairwise one is sound.
    covariates : DataFrame or list of str, optional
        Predictors of class membership, aligned by index or id, or the names of other columns of the
        data's table. Text and categorical columns are compared with their first level. Gaps are
        integrated out.
    priors : Priors or dict, optional
        Prior scales to change.

    Raises
    ------
    InputError
        If an option is unknown, or the items cannot identify the model.
    """

    def __init__(
        self,
        data: Any,
        n_components: int = 3,
        *,
        correlations: str | None = None,
        variances: str | None = None,
        factors: int | Mapping[str, Sequence[str]] | None = None,
        response_style: bool | str = "auto",
        likelihood: str = "auto",
        covariates: Any = None,
        priors: Priors | Mapping[str, float] | None = None,
    ) -> None:
        data, n_components = as_ordinal(data), check_count("n_components", n_components, most=MAX_COMPONENTS)
        space = Space(
            [n_components],
            one_family(n_components, correlations, variances, factors),
            read_styles(response_style, data),
            (len(data.variables), 1),
            shows_no_variance(data),
        )
        super().__init__(
            data, space, read_scales(factors, data, flattened=True), likelihood, covariates, priors
        )

    def _shape(self, candidate: Candidate) -> Structure:
        sizes = tuple(self.data.n_categories.tolist()) * self.data.n_occasions
        return Structure(sizes, 1, candidate.n_components, *candidate.family[:2], len(sizes), 1)

    @property
    def options(self) -> dict[str, Any]:
        return self._shared_options
